/* --by device: the physical GPUs, each over all its ranks. */
#include "analysis/gtgaps/reports.h"
#include "util/text.h"

static const gt_heading headings[] = {
    {"host", GT_WORDS, false},         {"gpu_uuid", GT_WORDS, false},
    {"ranks", GT_WORDS, false},        {"window_ns", GT_TIME, false},
    {"gpu_busy_ns", GT_TIME, false},   {"gpu_idle_ns", GT_TIME, true},
    {"gpu_unknown_ns", GT_TIME, false}};

void gt_by_device(const gt_request *request)
{
    const gt_query *query = &request->query;
    gt_device_times devices = gt_measure_devices(query, request->window);
    gt_printer *printer = gt_printer_begin(query->style, headings, GT_COUNT(headings));
    int64_t window_ns = 0, idle_ns = 0;
    for (size_t i = 0; i < devices.count; i++) {
        const gt_device_time *time = &devices.items[i];
        window_ns += time->window_ns;
        idle_ns += time->idle_ns;
        gt_printer_row(printer, (gt_cell[]){gt_words(gt_query_string(query, time->device.host)),
                                            gt_words(gt_query_string(query, time->device.uuid)),
                                            gt_words(time->ranks), gt_number(time->window_ns),
                                            gt_number(time->busy_ns), gt_number(time->idle_ns),
                                            gt_number(time->unknown_ns)});
    }
    if (query->style == GT_AS_COLUMN && devices.count) {
        gt_print_finding("The %s sat idle for %s of the time.", devices.count > 1 ? "GPUs" : "GPU",
                         gt_label_percent(idle_ns, window_ns).text);
    }
    gt_explain_no_gpu(query);
    gt_printer_end(printer);
    gt_device_times_free(&devices);
}
