#include "analysis/gtstats/nvtx/range_totals.h"

static const gt_heading headings[] = {
    GT_SUMMARY_HEADINGS("Instances"), {"Style", GT_WORDS, false}, {"Range", GT_WORDS, false}};

static void run(const gt_request *request)
{
    gt_list_range_totals(request, true);
}

const gt_report gt_nvtx_sum = {.name = "nvtx_sum",
                               .older_name = "nvtxsum",
                               .title = "time in each NVTX range",
                               .help = "The host's time in the ranges of each name and style, "
                                       "largest total first. A range is named\n"
                                       "domain:name, or :name in the default domain. Its time "
                                       "includes the ranges within it, and the\n"
                                       "percentage is of the sum of all rows. One that never ended "
                                       "lasts as long as records went on.\n",
                               .is_default = true,
                               .subject = "NVTX range",
                               .collectors = GT_COLLECT_NVTX,
                               GT_HEADINGS(headings),
                               .gatherer = &(const gt_gatherer){.range = gt_add_either_range},
                               .run = run};
