#include "analysis/gtanalyze/rules/common.h"

enum { COUNT }; /* settings */

static void see_call(gt_view *view, const gt_call_row *call)
{
    if (call->cause == GT_CAUSE_CUDA_ALLOC)
        ++*(int64_t *)gt_map_put(&view->map, call->name);
}

static bool claims(gt_view *view, const gt_piece *piece, gt_claim *claim)
{
    const int64_t *calls = piece->state == GT_GPU_IDLES && piece->cause == GT_CAUSE_CUDA_ALLOC
                               ? gt_map_get(&view->map, piece->call->name)
                               : NULL;
    claim->event_ns = calls ? piece->call->start_ns : 0;
    return calls && *calls >= view->settings[COUNT].value;
}

static char *describe(const gt_query *query, const gt_evidence *evidence)
{
    (void)query;
    return gt_format("in %lld calls that allocate or free memory, mainly %s, with the GPU idle.",
                     (long long)evidence->events, evidence->name);
}

const gt_rule gt_alloc_in_loop_rule = {
    "alloc_in_loop",
    "memory is allocated and freed again and again",
    {[COUNT] = {"count", GT_NUMBER, 4, "how often a call has to come"}},
    "Allocate once before the loop and reuse the memory, or take it from a pool "
    "(cudaMallocAsync).",
    "gtstats -r cuda_api_sum",
    .map_value_size = sizeof(int64_t),
    .see_call = see_call,
    .claims = claims,
    .describe = describe};
