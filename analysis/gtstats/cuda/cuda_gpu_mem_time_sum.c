#include "analysis/gtstats/cuda/time_sums.h"

static const gt_heading headings[] = {GT_SUMMARY_HEADINGS("Count"), {"Operation", GT_WORDS, false}};

static void run(const gt_request *request)
{
    gt_tally *tally = request->tally;
    gt_tally_finish(tally, gt_by_total);
    gt_list_time_sums(request, tally, false);
    gt_find_largest_share(request, tally, "copies and memsets");
}

const gt_report gt_cuda_gpu_mem_time_sum = {
    .name = "cuda_gpu_mem_time_sum",
    .older_name = "gpumemtimesum",
    .title = "time of copies and memsets",
    .help = "The GPU's time in copies, by direction, and in memsets. Migrations of unified\n"
            "memory are listed as Unified copies. A call that waits for a copy takes longer:\n"
            "see cuda_api_sum.\n",
    .is_default = true,
    .subject = "copy or memset on a GPU",
    .collectors = GT_COLLECT_CUDA,
    GT_HEADINGS(headings),
    .gatherer = &(const gt_gatherer){.operation = gt_add_operation_time, .kinds = GT_MEMORY_WORK},
    .run = run};
