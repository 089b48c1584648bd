#include "analysis/gtstats/nvtx/range_totals.h"

static const gt_heading headings[] = {GT_SUMMARY_HEADINGS("Instances"), {"Range", GT_WORDS, false}};

static void run(const gt_request *request)
{
    gt_list_range_totals(request, false);
}

const gt_report gt_nvtx_startend_sum = {
    .name = "nvtx_startend_sum",
    .older_name = "nvtxsesum",
    .title = "time in each start/end range",
    .help = "The rows of nvtx_sum for ranges from nvtxRangeStart "
            "and nvtxRangeEnd, on whichever thread they\n"
            "ended. The percentage is of these alone.\n",
    .subject = "NVTX start/end range",
    .collectors = GT_COLLECT_NVTX,
    GT_HEADINGS(headings),
    .gatherer = &(const gt_gatherer){.range = gt_add_start_end_range},
    .run = run};
