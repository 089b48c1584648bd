#include "analysis/gtanalyze/rules/common.h"

enum { BRIDGE }; /* settings */

/* The driver's own work between one migration and the next is not recorded. */
static void begin(gt_view *view)
{
    gt_window *marked = &view->marked;
    gt_cursor rows = gt_window_cursor(view->query, view->window, GT_PAGING, view->rank->paging);
    for (const gt_paging_row *row; (row = gt_cursor_next(&rows));) {
        if (row->kind <= GT_PAGING_BETWEEN_DEVICES && row->reason == GT_MOVED_ON_REQUEST)
            continue;
        int64_t last_ns = marked->count ? marked->items[marked->count - 1].to_ns : -GT_NEVER;
        bool follows = row->start_ns - last_ns <= view->settings[BRIDGE].value;
        gt_window_add(marked, follows ? last_ns : row->start_ns, row->start_ns + row->duration_ns);
    }
}

static bool claims(gt_view *view, const gt_piece *piece, gt_claim *claim)
{
    if (piece->state == GT_GPU_COMPUTES && gt_claim_marked(view, piece, claim)) {
        claim->deed = gt_deed_of_piece(piece, view->ranges);
        return true;
    }
    return gt_idles_by_itself(piece) && gt_claim_marked(view, piece, claim);
}

static char *describe(const gt_query *query, const gt_evidence *evidence)
{
    (void)query;
    if (evidence->deed.state == GT_STATE_GPU_BUSY)
        return gt_format("while unified memory moved on demand, most of all within kernel %s.",
                         evidence->name);
    return gt_strdup("while unified memory moved on demand, most of all for the host's accesses.");
}

const gt_rule gt_page_faults_rule = {
    "page_faults",
    "unified memory moves page by page, on faults",
    {[BRIDGE] = {"bridge", GT_TIME, GT_MS, "the longest pause within a run of faults"}},
    "Move the data in one go with cudaMemPrefetchAsync, keep it on one side, or say where it "
    "belongs with cudaMemAdvise.",
    "gtstats -r um_sum",
    .begin = begin,
    .claims = claims,
    .describe = describe};
