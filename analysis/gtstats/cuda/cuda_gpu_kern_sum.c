#include "analysis/gtstats/cuda/time_sums.h"

static const gt_heading headings[] = {GT_SUMMARY_HEADINGS("Instances"), {"Name", GT_WORDS, false}};

static void run(const gt_request *request)
{
    gt_tally *tally = request->tally;
    gt_tally_finish(tally, gt_by_total_and_count);
    gt_list_time_sums(request, tally, false);
    gt_find_largest_share(request, tally, "kernels");
}

const gt_report gt_cuda_gpu_kern_sum = {
    .name = "cuda_gpu_kern_sum",
    .older_name = "gpukernsum",
    .title = "time of kernels",
    .help = "The GPU's time in each kernel. `Time` is its share of all kernels; those that ran\n"
            "side by side each count in full.\n",
    .arguments = GT_KERNEL_ARGS,
    .is_default = true,
    .subject = "CUDA kernel",
    .collectors = GT_COLLECT_CUDA,
    GT_HEADINGS(headings),
    .gatherer = &(const gt_gatherer){.operation = gt_add_operation_time, .kinds = GT_KERNELS},
    .run = run};
