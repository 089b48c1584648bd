#include "analysis/gtanalyze/rules/common.h"

enum { GAP }; /* settings */

/* Work that was submitted well ahead and still has gaps is not held up by its launches. */
static bool claims(gt_view *view, const gt_piece *piece, gt_claim *claim)
{
    enum { AHEAD_NS = 20 * GT_US };
    const gt_work_row *next = piece->next;
    if (!gt_idles_by_itself(piece) || !next || !piece->last || next->detail.graph ||
        view->blocked->duration_ns || gt_length(view->gap) > view->settings[GAP].value ||
        next->call_duration_ns < 0 ||
        view->gap.from_ns - next->call_start_ns - AHEAD_NS > next->call_duration_ns)
        return false;
    claim->deed = (gt_deed){claim->deed.range, GT_CAUSE_CUDA_LAUNCH, .detail = next->name};
    return true;
}

static char *describe(const gt_query *query, const gt_evidence *evidence)
{
    (void)query;
    return gt_format("in %lld gaps of %s on average, most of all before %s: the GPU finishes its "
                     "work faster than the host launches it.",
                     (long long)evidence->events,
                     gt_label_time(evidence->ns / gt_max(evidence->events, 1)).text,
                     evidence->name);
}

const gt_rule gt_launch_bound_rule = {
    "launch_bound",
    "kernels are too short for the host to keep up",
    {[GAP] = {"gap", GT_TIME, 500 * GT_US, "the longest gap that counts"}},
    "Capture the launches in a CUDA graph, fuse the kernels, or give each more to do.",
    "gtstats -r cuda_kern_exec_sum",
    .claims = claims,
    .describe = describe};
