#include "analysis/gtanalyze/rules/common.h"

static bool claims(gt_view *view, const gt_piece *piece, gt_claim *claim)
{
    const gt_work_row *copy = gt_transfer_of(view, piece, claim);
    return copy && gt_crosses_to_host(copy) && !gt_is_async(view, copy);
}

static char *describe(const gt_query *query, const gt_evidence *evidence)
{
    (void)query;
    char *copies = gt_count_copies(evidence, "copy", "copies");
    char *text = gt_format("in %s by %s, which blocks the host while no kernel runs.", copies,
                           evidence->name);
    free(copies);
    return text;
}

const gt_rule gt_cuda_memcpy_sync_rule = {
    "cuda_memcpy_sync",
    "a synchronous copy stops both the host and the kernels",
    .advice = "Use cudaMemcpyAsync with pinned memory on a stream of its own. If it only fetches "
              "a result to test, do that less often, or one step late.",
    .command = "gtstats -r cuda_api_sum",
    .claims = claims,
    .describe = describe};
