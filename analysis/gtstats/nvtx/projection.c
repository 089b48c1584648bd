#include "analysis/gtstats/nvtx/projection.h"

#include "analysis/gtstats/nvtx/open_ranges.h"
#include "util/sorter.h"

typedef struct {
    int64_t thread, start_ns, longest_first;
    uint64_t number;
    gt_range_row row;
} sorted_range;

typedef struct {
    int64_t thread, call_start_ns, correlation;
    gt_work_row row;
} sorted_work;

typedef struct {
    const gt_projection *projection;
    gt_sorter *ranges;
    gt_open_ranges open;
    int64_t thread; /* of the open ranges */
} sweep;

static gt_sorter *sort_ranges(const gt_query *query, const gt_rank_row *rank, bool is_push_pop_only)
{
    gt_sorter *sorter = gt_sorter_create(sizeof(sorted_range), 3, GT_SORTER_MEMORY);
    gt_cursor rows = gt_cursor_over(query->timeline, GT_TIMELINE_RANGES, rank->ranges);
    for (const gt_range_row *row; (row = gt_cursor_next(&rows));)
        if (row->style == GT_RANGE_PUSH_POP ||
            (row->style == GT_RANGE_START_END && !is_push_pop_only &&
             row->ending != GT_ENDED_ON_OTHER_THREAD))
            gt_sorter_add(sorter, &(sorted_range){row->thread, row->start_ns, -row->duration_ns,
                                                  rows.next - 1, *row});
    gt_sorter_rewind(sorter);
    return sorter;
}

static gt_sorter *sort_work(const gt_query *query, const gt_rank_row *rank, unsigned kinds)
{
    gt_sorter *sorter = gt_sorter_create(sizeof(sorted_work), 3, GT_SORTER_MEMORY);
    gt_cursor rows =
        gt_cursor_over(query->timeline, GT_TIMELINE_WORK, kinds ? rank->work : (gt_extent){0, 0});
    for (const gt_work_row *row; (row = gt_cursor_next(&rows));) {
        int64_t thread = row->call_duration_ns < 0 ? -1 : (int64_t)row->thread;
        if (row->kind <= GT_GPU_PREFETCH && kinds >> row->kind & 1)
            gt_sorter_add(sorter, &(sorted_work){thread, row->call_start_ns,
                                                 (int64_t)row->correlation, *row});
    }
    gt_sorter_rewind(sorter);
    return sorter;
}

static void leave_ranges(sweep *at, int64_t before_ns)
{
    for (gt_nested_range *range; (range = gt_open_ranges_take(&at->open, before_ns)); free(range)) {
        if (range->parent) {
            range->parent->children++;
            range->parent->launching_children += range->launched.launches > 0;
            range->parent->children_ns += range->row.duration_ns;
        }
        if (at->projection->leave)
            at->projection->leave(at->projection->context, range);
    }
}

static void move_to(sweep *at, int64_t thread, int64_t time_ns)
{
    leave_ranges(at, thread == at->thread ? time_ns : INT64_MAX);
    at->thread = thread;
}

/* Up to that thread, and on it up to that time. */
static void enter_ranges(sweep *at, int64_t thread, int64_t time_ns)
{
    for (const sorted_range *next = gt_sorter_peek(at->ranges);
         next && (next->thread < thread || (next->thread == thread && next->start_ns <= time_ns));
         next = gt_sorter_next(at->ranges)) {
        move_to(at, next->thread, next->start_ns);
        const gt_nested_range *range = gt_open_ranges_add(&at->open, &next->row, next->number);
        if (at->projection->enter)
            at->projection->enter(at->projection->context, range);
    }
}

/* Takes all the operations of the next call. */
static void take_launch(sweep *at, gt_sorter *work)
{
    const sorted_work *next = gt_sorter_peek(work), first = *next;
    enter_ranges(at, first.thread, first.call_start_ns);
    move_to(at, first.thread, first.call_start_ns + first.row.call_duration_ns);
    gt_launched all = {0};
    for (; next && next->thread == first.thread && next->correlation == first.correlation;
         next = gt_sorter_next(work)) {
        const gt_work_row *row = &next->row;
        gt_launched_add(
            &all, &(gt_launched){!all.launches, row->start_ns, row->start_ns + row->duration_ns});
        if (at->projection->work)
            at->projection->work(at->projection->context, row, gt_open_ranges_innermost(&at->open));
    }
    gt_open_ranges_launch(&at->open, &all);
}

void gt_project(const gt_query *query, const gt_rank_row *rank, const gt_projection *projection)
{
    sweep at = {projection, sort_ranges(query, rank, projection->is_push_pop_only), {0}, 0};
    gt_sorter *work = sort_work(query, rank, projection->kinds);
    while (gt_sorter_peek(work))
        take_launch(&at, work);
    enter_ranges(&at, INT64_MAX, 0);
    leave_ranges(&at, INT64_MAX);
    gt_sorter_free(work);
    gt_sorter_free(at.ranges);
}
