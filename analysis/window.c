#include "analysis/window.h"

bool gt_job_has_gpu_data(const gt_query *query)
{
    for (size_t i = 0; i < query->rank_count; i++)
        if (query->ranks[i].work.count)
            return true;
    return false;
}

bool gt_job_shares_gpus(const gt_query *query)
{
    return gt_source_rows(query->timeline, GT_TIMELINE_GPUS) >
           gt_source_rows(query->timeline, GT_TIMELINE_DEVICES);
}

bool gt_has_capture_gaps(const gt_query *query)
{
    for (size_t i = 0; i < query->rank_count; i++)
        if (query->ranks[i].capture_note)
            return true;
    return false;
}

gt_interval gt_find_job_window(const gt_query *query)
{
    bool has_gpu_data = gt_job_has_gpu_data(query), has_mpi = false;
    for (size_t i = 0; i < query->rank_count; i++)
        has_mpi = has_mpi || query->ranks[i].init_ns != GT_UNKNOWN;
    gt_interval all = {GT_NEVER, -GT_NEVER};
    for (size_t i = 0; i < query->rank_count; i++) {
        const gt_rank_row *rank = &query->ranks[i];
        if (has_gpu_data ? !rank->work.count : has_mpi && rank->init_ns == GT_UNKNOWN)
            continue;
        int64_t end_ns = rank->finalize_ns == GT_UNKNOWN ? rank->end_ns : rank->finalize_ns;
        gt_interval own = has_gpu_data ? (gt_interval){rank->gpu_start_ns, rank->gpu_end_ns}
                                       : (gt_interval){rank->init_ns, end_ns};
        if (rank->start_ns == rank->end_ns)
            continue;
        all.from_ns = gt_min(all.from_ns, gt_clamp(own.from_ns, rank->start_ns, rank->end_ns));
        all.to_ns = gt_max(all.to_ns, gt_clamp(own.to_ns, rank->start_ns, rank->end_ns));
    }
    return all.from_ns == GT_NEVER ? (gt_interval){0} : all;
}

bool gt_limits_miss(const gt_query *query, gt_interval window)
{
    return window.from_ns < window.to_ns &&
           (query->limits.from_ns >= window.to_ns || query->limits.to_ns <= window.from_ns);
}

gt_interval gt_job_window(const gt_query *query)
{
    gt_interval window = query->job_window;
    if (gt_limits_miss(query, window))
        gt_die("--from and --to leave nothing of the window, which is from %s to %s after the "
               "job's start",
               gt_label_time(window.from_ns).text, gt_label_time(window.to_ns).text);
    return window;
}

void gt_window_add(gt_window *window, int64_t from_ns, int64_t to_ns)
{
    gt_interval *last = window->count ? &window->items[window->count - 1] : NULL;
    if (from_ns >= to_ns)
        return;
    if (last && from_ns <= last->to_ns)
        last->to_ns = gt_max(last->to_ns, to_ns);
    else
        gt_push(window, (gt_interval){from_ns, to_ns});
}

gt_window gt_range_window(const gt_query *query, const gt_rank_row *rank, uint32_t name,
                          gt_interval outer)
{
    gt_window window = {0};
    gt_cursor ranges = gt_cursor_within(query->timeline, GT_TIMELINE_RANGES, rank->ranges,
                                        outer.from_ns, outer.to_ns);
    for (const gt_range_row *range; (range = gt_cursor_next(&ranges));)
        if (gt_range_is_named(range, name))
            gt_window_add(&window, gt_max(range->start_ns, outer.from_ns),
                          gt_min(range->start_ns + range->duration_ns, outer.to_ns));
    return window;
}

static gt_window chosen_time(const gt_query *query, const gt_rank_row *rank, gt_interval outer)
{
    int64_t from_ns = gt_max(gt_max(outer.from_ns, query->limits.from_ns), rank->start_ns);
    int64_t to_ns = gt_min(gt_min(outer.to_ns, query->limits.to_ns), rank->end_ns);
    if (query->range)
        return gt_range_window(query, rank, query->range, (gt_interval){from_ns, to_ns});
    gt_window window = {0};
    gt_window_add(&window, from_ns, to_ns);
    return window;
}

gt_window gt_window_captured(const gt_query *query, const gt_rank_row *rank,
                             const gt_window *window)
{
    gt_window rest = {0};
    gt_cursor rows = gt_window_cursor(query, window, GT_TIMELINE_UNKNOWN, rank->unknown);
    const gt_unknown_row *off = gt_cursor_next(&rows);
    for (size_t i = 0; i < window->count; i++) {
        gt_interval part = window->items[i];
        for (; off && off->start_ns < part.to_ns; off = gt_cursor_next(&rows)) {
            if (!off->is_capture_off)
                continue;
            gt_window_add(&rest, part.from_ns, off->start_ns);
            part.from_ns = gt_max(part.from_ns, off->start_ns + off->duration_ns);
            if (part.from_ns > part.to_ns)
                break;
        }
        gt_window_add(&rest, part.from_ns, part.to_ns);
    }
    gt_cursor_close(&rows);
    return rest;
}

gt_window gt_rank_window(const gt_query *query, const gt_rank_row *rank, gt_interval outer)
{
    gt_window window = chosen_time(query, rank, outer);
    if (!query->is_captured_only)
        return window;
    gt_window captured = gt_window_captured(query, rank, &window);
    free(window.items);
    return captured;
}

void gt_add_unknown_time(const gt_query *query, const gt_rank_row *rank, gt_window *unknown)
{
    gt_cursor holes = gt_cursor_over(query->timeline, GT_TIMELINE_UNKNOWN, rank->unknown);
    for (const gt_span *hole; (hole = gt_cursor_next(&holes));)
        gt_push(unknown, (gt_interval){hole->start_ns, hole->start_ns + hole->duration_ns});
    if (!gt_rank_has_ended(query, rank))
        gt_push(unknown, (gt_interval){rank->end_ns, GT_NEVER});
}

static int by_start(const void *a, const void *b)
{
    return GT_ORDER(((const gt_interval *)a)->from_ns, ((const gt_interval *)b)->from_ns);
}

static void join_overlaps(gt_window *window)
{
    size_t count = window->count;
    window->count = 0;
    for (size_t i = 0; i < count; i++)
        gt_window_add(window, window->items[i].from_ns, window->items[i].to_ns);
}

void gt_window_tidy(gt_window *window)
{
    gt_sort(window, by_start);
    join_overlaps(window);
}

/* With --range a window has millions of parts, so they are merged in place, from the back. */
void gt_window_absorb(gt_window *window, gt_window other)
{
    if (window->count < other.count) {
        gt_window shorter = *window;
        *window = other;
        other = shorter;
    }
    size_t own = window->count;
    window->count += other.count;
    gt_reserve(window, window->count);
    while (other.count) {
        gt_interval *to = &window->items[own + other.count - 1];
        bool own_is_later =
            own && by_start(&window->items[own - 1], &other.items[other.count - 1]) > 0;
        *to = own_is_later ? window->items[--own] : other.items[--other.count];
    }
    free(other.items);
    join_overlaps(window);
}

int64_t gt_window_length(const gt_window *window)
{
    int64_t length_ns = 0;
    for (size_t i = 0; i < window->count; i++)
        length_ns += window->items[i].to_ns - window->items[i].from_ns;
    return length_ns;
}

int64_t gt_window_overlap(const gt_window *window, int64_t from_ns, int64_t to_ns)
{
    int64_t ns = 0;
    for (size_t i = gt_window_find(window, from_ns);
         i < window->count && window->items[i].from_ns < to_ns; i++)
        ns += gt_min(window->items[i].to_ns, to_ns) - gt_max(window->items[i].from_ns, from_ns);
    return ns;
}

gt_cursor gt_window_cursor(const gt_query *query, const gt_window *window, gt_table table,
                           gt_extent extent)
{
    if (!window->count)
        return gt_cursor_over(query->timeline, table, (gt_extent){0, 0});
    return gt_cursor_within(query->timeline, table, extent, window->items[0].from_ns,
                            window->items[window->count - 1].to_ns);
}

void gt_need_some_time(const gt_query *query)
{
    int64_t end_ns = 0;
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));) {
        gt_window window = gt_rank_window(query, rank, GT_WHOLE_RUN);
        free(window.items);
        if (window.count)
            return;
        end_ns = gt_max(end_ns, rank->end_ns);
    }
    gt_die("--from, --to and --range leave nothing of the chosen ranks, which end %s after the "
           "job's start",
           gt_label_time(end_ns).text);
}
