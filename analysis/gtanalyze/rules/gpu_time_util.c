#include "analysis/gtanalyze/rules/common.h"

enum { THRESHOLD, CHUNKS }; /* settings */

static void see_work(gt_view *view, const gt_work_row *work)
{
    gt_window_add(&view->marked, work->start_ns, gt_work_end(work));
}

typedef struct {
    gt_interval time;
    bool is_low;
} chunk;

static chunk chunk_at(const gt_view *view, int64_t now_ns)
{
    const gt_window *window = view->window;
    int64_t first_ns = window->items[0].from_ns, end_ns = window->items[window->count - 1].to_ns;
    int64_t length_ns = (end_ns - first_ns) / gt_max(view->settings[CHUNKS].value, 1) + 1;
    int64_t from_ns = now_ns - (now_ns - first_ns) % length_ns;
    int64_t to_ns = gt_min(from_ns + length_ns, end_ns);
    return (chunk){{from_ns, to_ns},
                   gt_scale(gt_window_overlap(&view->marked, from_ns, to_ns), 100,
                            to_ns - from_ns) < view->settings[THRESHOLD].value};
}

static bool claims(gt_view *view, const gt_piece *piece, gt_claim *claim)
{
    if (piece->state != GT_GPU_IDLES)
        return false;
    chunk *last = view->memo;
    int64_t low_ns = 0;
    for (int64_t now_ns = piece->from_ns; now_ns < piece->to_ns; now_ns = last->time.to_ns) {
        if (now_ns < last->time.from_ns || now_ns >= last->time.to_ns)
            *last = chunk_at(view, now_ns);
        low_ns += last->is_low ? gt_min(last->time.to_ns, piece->to_ns) - now_ns : 0;
    }
    claim->ns = gt_min(claim->ns, low_ns);
    return claim->ns > 0;
}

static char *describe(const gt_query *query, const gt_evidence *evidence)
{
    char *deed = gt_name_main_deed(query, evidence);
    char *text = gt_format("in %lld gap%s during which the GPU was little used, mainly for %s.",
                           (long long)evidence->events, evidence->events == 1 ? "" : "s", deed);
    free(deed);
    return text;
}

const gt_rule gt_gpu_time_util_rule = {
    "gpu_time_util",
    "the GPU is little used in parts of the run",
    {[THRESHOLD] = {"threshold", GT_NUMBER, 50, "the percentage of busy time below which that is"},
     [CHUNKS] = {"chunks", GT_NUMBER, 30, "into how many parts the window is cut"}},
    "Give the GPU more work at a time, or let the host run ahead of it.",
    "gtgaps --by cause",
    sizeof(chunk),
    .see_work = see_work,
    .claims = claims,
    .describe = describe};
