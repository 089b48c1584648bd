/* What can be replayed of a job, and how far the replay can be trusted. */
#include "analysis/caveats.h"
#include "analysis/each_rank.h"
#include "analysis/gtanalyze/replay/replay.h"

gt_interval gt_replay_span(const gt_query *query, gt_interval window)
{
    gt_interval span = {GT_NEVER, -GT_NEVER};
    for (size_t i = 0; i < query->rank_count; i++) {
        gt_window own = gt_rank_window(query, &query->ranks[i], window);
        if (own.count)
            span = (gt_interval){gt_min(span.from_ns, own.items[0].from_ns),
                                 gt_max(span.to_ns, own.items[own.count - 1].to_ns)};
        free(own.items);
    }
    return span.from_ns == GT_NEVER ? (gt_interval){0} : span;
}

bool gt_has_dependencies(const gt_query *query)
{
    return gt_facts_number(gt_source_facts(query->timeline), "dependencies", 0) > 0;
}

typedef struct {
    const gt_query *query;
    const gt_rank_row *first; /* that waits on several threads */
} search;

static void check_threads(void *context, const gt_rank_row *rank, void *has_several)
{
    const gt_query *query = ((const search *)context)->query;
    uint32_t first = GT_NO_THREAD;
    const gt_call_row *call = NULL;
    gt_cursor rows = gt_cursor_over(query->timeline, GT_TIMELINE_CALLS, rank->calls);
    while (rank->threads.count > 1 && (call = gt_cursor_next(&rows))) {
        if (call->wait_ns > 0 && first != GT_NO_THREAD && call->thread != first)
            break;
        first = call->wait_ns > 0 ? call->thread : first;
    }
    gt_cursor_close(&rows);
    *(bool *)has_several = call != NULL;
}

static void keep_first(void *context, const gt_rank_row *rank, void *has_several)
{
    search *all = context;
    all->first = !all->first && *(bool *)has_several ? rank : all->first;
}

void gt_tell_replay_caveats(const gt_query *query, gt_interval span)
{
    gt_query whole = *query;
    whole.is_captured_only = false;
    whole.chosen.count = 0;
    gt_tell_caveats(&whole, span);
    search all = {.query = query};
    gt_each_rank(&whole, &(gt_rank_job){"checking threads", check_threads, keep_first, &all,
                                        .result_size = sizeof(bool)});
    if (all.first)
        gt_tell_caveat(query,
                       "rank %d waits in MPI on several threads; the replay does not see how "
                       "they depend on each other, and keeps them in step",
                       all.first->rank);
}
