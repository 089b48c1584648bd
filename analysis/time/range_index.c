#include "analysis/time/range_index.h"

#include "analysis/time/threads.h"

typedef struct {
    int64_t time_ns;
    uint32_t label;
} mark;

typedef struct {
    GT_VECTOR(mark) changes; /* from each time on, that label */
    GT_VECTOR(mark) open;    /* by start, with their ends */
} thread_ranges;

struct gt_range_index {
    const gt_query *query;
    const gt_rank_row *rank;
    gt_threads all;
    thread_ranges *threads; /* NULL until the first question */
};

gt_range_index *gt_range_index_open(const gt_query *query, const gt_rank_row *rank)
{
    gt_range_index *index = gt_alloc(1, sizeof *index);
    *index = (gt_range_index){.query = query, .rank = rank};
    return index;
}

void gt_range_index_close(gt_range_index *index)
{
    for (size_t i = 0; index->threads && i < index->all.count; i++)
        free(index->threads[i].changes.items);
    free(index->threads);
    free(index->all.mains);
    free(index);
}

static void close_until(thread_ranges *thread, int64_t time_ns)
{
    const mark *open = thread->open.items;
    for (size_t *count = &thread->open.count; *count && open[*count - 1].time_ns <= time_ns;) {
        int64_t end_ns = open[*count - 1].time_ns;
        while (*count && open[*count - 1].time_ns <= end_ns)
            --*count;
        gt_push(&thread->changes, (mark){end_ns, *count ? open[*count - 1].label : 0});
    }
}

static void read_ranges(gt_range_index *index)
{
    index->all = gt_rank_threads(index->query, index->rank);
    index->threads = gt_alloc(index->all.count, sizeof *index->threads);
    gt_cursor rows =
        gt_cursor_over(index->query->timeline, GT_TIMELINE_RANGES, index->rank->ranges);
    for (const gt_range_row *row; (row = gt_cursor_next(&rows));) {
        if (!row->duration_ns)
            continue;
        thread_ranges *thread = &index->threads[row->thread];
        close_until(thread, row->start_ns);
        gt_push(&thread->changes, (mark){row->start_ns, row->label});
        gt_push(&thread->open, (mark){row->start_ns + row->duration_ns, row->label});
    }
    for (size_t i = 0; i < index->all.count; i++) {
        close_until(&index->threads[i], GT_NEVER);
        free(index->threads[i].open.items);
    }
}

static uint32_t label_at(const gt_range_index *index, uint32_t thread, int64_t time_ns)
{
    if (thread == GT_NO_THREAD)
        return 0;
    const thread_ranges *ranges = &index->threads[thread];
    size_t low = 0, high = ranges->changes.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (ranges->changes.items[middle].time_ns <= time_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low ? ranges->changes.items[low - 1].label : 0;
}

uint32_t gt_range_at(gt_range_index *index, uint32_t thread, int64_t time_ns)
{
    if (!index->threads)
        read_ranges(index);
    uint32_t main = gt_main_thread(&index->all, thread), own = label_at(index, thread, time_ns);
    return own ? own : label_at(index, main, time_ns);
}
