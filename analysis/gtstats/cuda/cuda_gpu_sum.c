#include "analysis/gtstats/cuda/time_sums.h"

static const gt_heading headings[] = {GT_SUMMARY_HEADINGS("Instances"),
                                      {"Category", GT_WORDS, false},
                                      {"Operation", GT_WORDS, false}};

static void run(const gt_request *request)
{
    gt_tally *tally = request->tally;
    gt_tally_finish(tally, gt_by_total);
    gt_list_time_sums(request, tally, true);
    gt_find_largest_share(request, tally, "GPU operations");
}

const gt_report gt_cuda_gpu_sum = {
    .name = "cuda_gpu_sum",
    .older_name = "gpusum",
    .title = "time of kernels, copies and memsets",
    .help = "cuda_gpu_kern_sum and cuda_gpu_mem_time_sum in one table. `Category` is\n"
            "CUDA_KERNEL or MEMORY_OPER.\n",
    .arguments = GT_KERNEL_ARGS,
    .subject = "GPU operation",
    .collectors = GT_COLLECT_CUDA,
    .spare = "StdDev|Min|Med",
    GT_HEADINGS(headings),
    .gatherer = &(const gt_gatherer){.operation = gt_add_operation_time,
                                     .kinds = GT_KERNELS | GT_MEMORY_WORK},
    .run = run};
