#include "analysis/gtstats/cuda/blocking_copies.h"
#include "analysis/gtstats/cuda/time_sums.h"

static const gt_heading headings[] = {GT_SUMMARY_HEADINGS("Num Calls"), {"Name", GT_WORDS, false}};

static void run(const gt_request *request)
{
    gt_tally *tally = request->tally;
    gt_tally_finish(tally, gt_by_total);
    gt_list_time_sums(request, tally, false);
    gt_find_largest_share(request, tally, "CUDA calls");
    if (request->wants_finding && tally->total > 0)
        gt_find_blocking_copies(request, tally->total);
}

const gt_report gt_cuda_api_sum = {
    .name = "cuda_api_sum",
    .older_name = "cudaapisum",
    .title = "time in CUDA calls",
    .help = "The host's time in each CUDA call. `Time` is its share of all that are listed.\n"
            "Getters are recorded only with gtwrap --cuda-trace-all-apis. Failed queries are\n"
            "recorded as folds, so a call that has some has no Med, Min, Max or StdDev.\n",
    .is_default = true,
    .subject = "CUDA call",
    .collectors = GT_COLLECT_CUDA,
    GT_HEADINGS(headings),
    .gatherer = &(const gt_gatherer){.call = gt_add_cuda_call},
    .run = run};
