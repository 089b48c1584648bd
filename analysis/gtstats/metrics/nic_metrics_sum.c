#include "analysis/gtstats/metrics/unread.h"
#include "analysis/meters.h"

#include <math.h>

static const gt_heading headings[] = {{"host", GT_WORDS, false},
                                      {"port", GT_WORDS, false},
                                      {"read_ns", GT_TIME, false},
                                      {"received_bytes", GT_BYTES, false},
                                      {"sent_bytes", GT_BYTES, true},
                                      {"max_received_bytes_per_s", GT_BYTES, false},
                                      {"max_sent_bytes_per_s", GT_BYTES, false}};

static gt_cell bytes(bool is_known, double amount)
{
    return gt_number_if(is_known && amount >= 0, llround(fmin(amount, (double)GT_NEVER)));
}

static void add_row(const gt_request *request, const gt_metering *metering)
{
    const gt_query *query = request->query;
    gt_growth in = gt_measure_growth(metering, GT_METER_RECEIVED);
    gt_growth out = gt_measure_growth(metering, GT_METER_SENT);
    int64_t read_ns = gt_max(in.read_ns, out.read_ns);
    if (!read_ns)
        return;
    if (!in.is_known && !out.is_known)
        gt_add_caveat(request, "the window is too fine for the readings of a port; record with "
                               "--nic-metrics hf");
    /* A counter that has stuck or was reset covers less than the row says. */
    gt_add_row(request, (gt_cell[]){gt_words(gt_query_string(query, metering->device->host)),
                                    gt_words(gt_query_string(query, metering->device->name)),
                                    gt_number(read_ns),
                                    bytes(in.is_known && in.read_ns == read_ns, in.amount),
                                    bytes(out.is_known && out.read_ns == read_ns, out.amount),
                                    bytes(true, in.peak_rate), bytes(true, out.peak_rate)});
}

static void run(const gt_request *request)
{
    gt_metered_devices devices = gt_find_metered(request->query, false);
    for (size_t i = 0; i < devices.count; i++) {
        gt_metering metering = gt_metering_open(request->query, &devices.items[i], GT_WHOLE_RUN);
        add_row(request, &metering);
        gt_metering_close(&metering);
    }
    gt_mention_unread(request, &devices, GT_COLLECT_NIC_METRICS);
    gt_metered_free(&devices);
}

const gt_report gt_nic_metrics_sum = {
    .name = "nic_metrics_sum",
    .title = "bytes through each network port",
    .help =
        "A row for each port that gtwrap --nic-metrics read, with its bytes in `read_ns` and its\n"
        "highest rate between two readings. They are the whole host's, headers and other jobs\n"
        "included. IP over InfiniBand counts on both the interface and the port.\n",
    .is_default = true,
    .ranks = GT_PER_RANK,
    .subject = "reading of a port",
    .collectors = GT_COLLECT_NIC_METRICS,
    GT_HEADINGS(headings),
    .spare = "read_ns",
    .run = run};
