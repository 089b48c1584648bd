#include "analysis/gtanalyze/rules/common.h"

/* On the device's own memory, cudaMemset returns at once. */
static bool claims(gt_view *view, const gt_piece *piece, gt_claim *claim)
{
    const gt_work_row *fill = gt_transfer_of(view, piece, claim);
    return fill && fill->kind == GT_GPU_MEMSET && !gt_is_async(view, fill) &&
           (fill->detail.target == GT_SPACE_PINNED || fill->detail.target == GT_SPACE_MANAGED ||
            gt_work_end(fill) - fill->call_start_ns <= fill->call_duration_ns);
}

static char *describe(const gt_query *query, const gt_evidence *evidence)
{
    (void)query;
    char *fills = gt_count_copies(evidence, "memset", "memsets");
    char *text = gt_format("in %s by %s, which blocks the host on pinned or managed memory.", fills,
                           evidence->name);
    free(fills);
    return text;
}

const gt_rule gt_cuda_memset_sync_rule = {
    "cuda_memset_sync",
    "a memset of pinned or managed memory blocks the host",
    .advice = "Use cudaMemsetAsync, or plain memset for the host's memory.",
    .command = "gtstats -r cuda_api_sum",
    .claims = claims,
    .describe = describe};
