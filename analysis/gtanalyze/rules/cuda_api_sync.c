#include "analysis/gtanalyze/rules/common.h"

/* The host could have done this while it sat in the call, if the gap is no longer than that. */
static bool claims(gt_view *view, const gt_piece *piece, gt_claim *claim)
{
    const gt_call_row *call = view->blocked;
    int64_t blocked_ns = gt_max(view->gap.from_ns - call->start_ns, GT_LONGEST_ROUND_TRIP);
    if (!gt_idles_by_itself(piece) || !call->duration_ns || gt_length(view->gap) > blocked_ns)
        return false;
    claim->deed = (gt_deed){claim->deed.range, GT_CAUSE_CUDA_SYNC, .detail = call->name};
    return true;
}

static char *describe(const gt_query *query, const gt_evidence *evidence)
{
    (void)query;
    return gt_format("in %lld gap%s after %s: the host waited until the GPU had run dry, and only "
                     "then prepared more work.",
                     (long long)evidence->events, evidence->events == 1 ? "" : "s", evidence->name);
}

const gt_rule gt_cuda_api_sync_rule = {
    "cuda_api_sync",
    "the host waits for the GPU, and then the GPU for the host",
    .advice = "Drop the synchronisation, or move it after the host's work. Order streams with "
              "events, so that the host can run ahead.",
    .command = "gtstats -r cuda_api_sum",
    .claims = claims,
    .describe = describe};
