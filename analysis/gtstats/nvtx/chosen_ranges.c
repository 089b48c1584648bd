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
    if ((!at->needs_work || range->launched.launches) &&
        gt_event_counts(at->parts.query, &at->window, row->start_ns, row->duration_ns))
        at->take(at->context, range, gt_range_name(&at->namer, row), thread);
}

void gt_take_ranges(const gt_request *request, const gt_rank_row *rank, gt_range_choice choice,
                    gt_range_taker *take, void *context)
{
    const gt_query *query = request->query;
    bool needs_work = choice == GT_THOSE_WITH_WORK;
    if (!rank->ranges.count || (needs_work && !gt_can_project(request, rank)))
        return;
    walk at = {needs_work,
               take,
               context,
               {.request = request},
               gt_rank_parts_load(query, rank),
               gt_rank_window(query, rank, GT_WHOLE_RUN)};
    unsigned kinds = 1U << GT_GPU_KERNEL | 1U << GT_GPU_COPY | 1U << GT_GPU_MEMSET;
    gt_project(query, rank,
               &(gt_projection){needs_work ? kinds : 0, !needs_work, &at, .leave = leave});
    free(at.window.items);
    gt_rank_parts_free(&at.parts);
    gt_range_namer_free(&at.namer);
}
