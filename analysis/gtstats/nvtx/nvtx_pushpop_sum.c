#include "analysis/gtstats/nvtx/range_totals.h"

static const gt_heading headings[] = {GT_SUMMARY_HEADINGS("Instances"), {"Range", GT_WORDS, false}};

static void run(const gt_request *request)
{
    gt_list_range_totals(request, false);
}

const gt_report gt_nvtx_pushpop_sum = {.name = "nvtx_pushpop_sum",
                                       .older_name = "nvtxppsum",
                                       .title = "time in each push/pop range",
                                       .help = "The rows of nvtx_sum for ranges from nvtxRangePush "
                                               "and nvtxRangePop. The percentage is of\n"
                                               "these alone.\n",
                                       .subject = "NVTX push/pop range",
                                       .collectors = GT_COLLECT_NVTX,
                                       GT_HEADINGS(headings),
                                       .gatherer =
                                           &(const gt_gatherer){.range = gt_add_push_pop_range},
                                       .run = run};
