/* --by cause: idle time by cause and range. */
#include "analysis/gtgaps/reports.h"
#include "util/text.h"

static const gt_heading headings[] = {{"rank", GT_NUMBER, false},  {"gpu", GT_NUMBER, false},
                                      {"cause", GT_WORDS, false},  {"range", GT_WORDS, false},
                                      {"idle_ns", GT_TIME, true},  {"gaps", GT_NUMBER, false},
                                      {"detail", GT_WORDS, false}, {"file", GT_WORDS, false},
                                      {"line", GT_NUMBER, false},  {"detail_ns", GT_TIME, false}};

static void print_finding(const gt_query *query, gt_causes *all)
{
    int64_t idle_ns = 0;
    for (size_t i = 0; i < all->count; i++)
        idle_ns += all->items[i].idle_ns;
    gt_causes_tidy(all);
    gt_cause_total largest = gt_largest_cause(all);
    char *cause = gt_describe_cause(query, &largest);
    gt_print_finding("The largest cause of idle time is %s: %s of %s over all GPUs.", cause,
                     gt_label_percent(largest.idle_ns, idle_ns).text, gt_label_time(idle_ns).text);
    free(cause);
}

void gt_by_cause(const gt_request *request)
{
    const gt_query *query = &request->query;
    gt_summary summary = gt_summarise(query, request->window, GT_LEADS_OF_ALL);
    /* Titles for people drop the unit, which would leave two called `detail`. */
    gt_heading shown[GT_COUNT(headings)];
    memcpy(shown, headings, sizeof shown);
    if (query->style == GT_AS_COLUMN)
        shown[GT_COUNT(shown) - 1].name = "in_it_ns";
    gt_printer *printer = gt_printer_begin(query->style, shown, GT_COUNT(shown));
    gt_printer_spare(printer, "gaps|gpu");
    gt_causes all = {0};
    for (size_t i = 0; i < summary.lines.count; i++) {
        const gt_line *line = &summary.lines.items[i];
        for (size_t c = 0; c < line->gpu_time.causes.count; c++) {
            const gt_cause_total *total = &line->gpu_time.causes.items[c];
            const gt_lead *lead = &total->lead;
            char *detail = gt_detail_text(query, lead->detail, lead->site);
            gt_printer_row(
                printer,
                (gt_cell[]){gt_number(line->rank->rank), gt_number(line->gpu.ordinal),
                            gt_words(gt_cause_names[total->cause]),
                            gt_words(gt_query_string(query, total->range)),
                            gt_number(total->idle_ns), gt_number(total->gaps), gt_words(detail),
                            gt_file_cell(query, lead->site, query->style == GT_AS_COLUMN),
                            gt_line_cell(lead->site), gt_number_if(lead->ns, lead->ns)});
            free(detail);
            gt_push(&all, *total);
        }
    }
    if (query->style == GT_AS_COLUMN && all.count)
        print_finding(query, &all);
    else if (query->style == GT_AS_COLUMN && gt_job_has_gpu_data(query))
        gt_print_paragraph("No idle time was found.");
    gt_explain_no_gpu(query);
    gt_printer_end(printer);
    free(all.items);
    gt_summary_free(&summary);
}
