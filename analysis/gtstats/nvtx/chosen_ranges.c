#include "analysis/gtstats/nvtx/chosen_ranges.h"

#include "analysis/gtstats/nvtx/range_words.h"
#include "analysis/gtstats/report.h"

typedef struct {
    bool needs_work;
    gt_range_taker *take;
    void *context;
    gt_range_namer namer;
    gt_rank_parts parts;
    gt_window window;
} walk;

static void leave(void *context, const gt_nested_range *range)
{
    walk *at = context;
    const gt_range_row *row = &range->row;
    const gt_rank_thread_row *thread = gt_thread_at(&at->parts, row->thread);
    if (!thread)
        gt_source_reject(at->parts.query->timeline, "a range has no thread");
    if ((!at->needs_work || range->launched.launches) &&
        gt_event_counts(at->parts.query, &at->window, row->start_ns, row->duration_ns))
        at->take(at->context, range, gt_range_name(&at->namer, row), thread);
}

void gt_take_ranges(const gt_request *request, gt_range_choice choice, gt_range_taker *take,
                    void *context)
{
    const gt_query *query = request->query;
    walk at = {.needs_work = choice == GT_THOSE_WITH_WORK,
               .take = take,
               .context = context,
               .namer = {.request = request}};
    unsigned kinds = 1U << GT_GPU_KERNEL | 1U << GT_GPU_COPY | 1U << GT_GPU_MEMSET;
    gt_projection projection = {.kinds = at.needs_work ? kinds : 0,
                                .is_push_pop_only = !at.needs_work,
                                .context = &at,
                                .leave = leave};
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));) {
        if (!rank->ranges.count || (at.needs_work && !gt_can_project(request, rank)))
            continue;
        at.parts = gt_rank_parts_load(query, rank);
        at.window = gt_rank_window(query, rank, GT_WHOLE_RUN);
        gt_project(query, rank, &projection);
        free(at.window.items);
        gt_rank_parts_free(&at.parts);
    }
    gt_range_namer_free(&at.namer);
}
