#include "analysis/gtstats/cuda/time_sums.h"

static const gt_heading headings[] = {GT_SUMMARY_HEADINGS("Instances"),
                                      {"Category", GT_WORDS, false},
                                      {"Operation", GT_WORDS, false}};

static void run(const gt_request *request)
{
    gt_tally *tally = request->tally;
    gt_tally_finish(tally, gt_by_total);
    gt_list_time_sums(request, tally, true);
    gt_find_largest_share(request, tally, "CUDA calls and GPU operations together");
}

const gt_report gt_cuda_api_gpu_sum = {
    .name = "cuda_api_gpu_sum",
    .older_name = "apigpusum",
    .title = "time of CUDA calls and GPU operations",
    .help = "cuda_api_sum and cuda_gpu_sum in one table; calls have the category CUDA_API.\n"
            "`Time` is a share of the host's and the GPU's time added up, although the two\n"
            "overlap.\n",
    .arguments = GT_KERNEL_ARGS,
    .subject = "CUDA call or GPU operation",
    .collectors = GT_COLLECT_CUDA,
    .spare = "StdDev|Min|Med",
    GT_HEADINGS(headings),
    .gatherer = &(const gt_gatherer){.call = gt_add_cuda_call,
                                     .operation = gt_add_operation_time,
                                     .kinds = GT_KERNELS | GT_MEMORY_WORK},
    .run = run};
