#include "analysis/gtanalyze/rules/common.h"

static bool claims(gt_view *view, const gt_piece *piece, gt_claim *claim)
{
    const gt_work_row *copy = gt_transfer_of(view, piece, claim);
    return copy && copy->kind == GT_GPU_COPY && gt_is_async(view, copy) &&
           (copy->detail.source == GT_SPACE_PAGEABLE || copy->detail.target == GT_SPACE_PAGEABLE);
}

static char *describe(const gt_query *query, const gt_evidence *evidence)
{
    (void)query;
    char *copies = gt_count_copies(evidence, "copy", "copies");
    char *text = gt_format("in %s by %s. The host's memory is pageable, so the call blocks, and no "
                           "kernel ran meanwhile.",
                           copies, evidence->name);
    free(copies);
    return text;
}

const gt_rule gt_cuda_memcpy_async_rule = {
    "cuda_memcpy_async",
    "an asynchronous copy blocks, as its host memory is pageable",
    .advice = "Pin the buffer (cudaMallocHost, cudaHostRegister; pin_memory=True in PyTorch), and "
              "copy on a stream of its own.",
    .command = "gtstats -r cuda_gpu_mem_time_sum",
    .claims = claims,
    .describe = describe};
