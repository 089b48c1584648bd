#include "analysis/gtanalyze/rules/common.h"

enum { MPI_CALL, GPU_OPERATION }; /* settings */

typedef struct {
    int64_t calls, operations;
} counts;

static void see_work(gt_view *view, const gt_work_row *work)
{
    ((counts *)view->memo)->operations += !work->detail.graph;
}

static void see_call(gt_view *view, const gt_call_row *call)
{
    ((counts *)view->memo)->calls += gt_cause_is_mpi(call->cause) && !call->is_fold;
}

/* All in one finding, whatever the range. */
static bool claims(gt_view *view, const gt_piece *piece, gt_claim *claim)
{
    (void)view;
    claim->deed.range = 0;
    return piece->state == GT_GPU_IDLES && piece->cause == GT_CAUSE_PROFILER;
}

static bool end(gt_view *view, gt_claim *claim)
{
    const counts *seen = view->memo;
    double ns = (double)seen->calls * (double)view->settings[MPI_CALL].value +
                (double)seen->operations * (double)view->settings[GPU_OPERATION].value;
    int64_t window_ns = gt_window_length(view->window);
    *claim = (gt_claim){ns < (double)window_ns ? (int64_t)ns : window_ns,
                        .deed.state = GT_CAUSE_PROFILER};
    return true;
}

static char *describe(const gt_query *query, const gt_evidence *evidence)
{
    (void)query;
    if (evidence->deed.detail)
        return gt_format("to gtwrap itself, mainly in recorded stalls (%s). The other findings "
                         "may be distorted by as much.",
                         evidence->name);
    return gt_strdup("to gtwrap itself, by an estimate from the number of calls and launches. "
                     "Short gaps are longer here than without it.");
}

const gt_rule gt_profiler_cost_rule = {
    "profiler_cost",
    "gtwrap's own overhead distorts this run",
    {[MPI_CALL] = {"call", GT_TIME, 100, "what recording an MPI call is taken to cost"},
     [GPU_OPERATION] = {"launch", GT_TIME, 1800, "the same for a launch or copy"}},
    "Record less (-t, --capture-range), give the writer a core of its own, or write to a local "
    "disk with --tmpdir.",
    "gtgaps --by cause",
    sizeof(counts),
    .see_work = see_work,
    .see_call = see_call,
    .claims = claims,
    .end = end,
    .describe = describe,
    .sees_mpi_alone = true};
