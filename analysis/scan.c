#include "analysis/scan.h"

#include "analysis/each_rank.h"

gt_scan gt_scan_begin(const gt_query *query, const gt_rank_row *rank, gt_table table,
                      gt_extent extent)
{
    if (!query->is_narrowed || !extent.count)
        return (gt_scan){.rows = gt_cursor_over(query->timeline, table, extent)};
    gt_window window = gt_rank_window(query, rank, GT_WHOLE_RUN);
    return (gt_scan){true, window, gt_window_cursor(query, &window, table, extent)};
}

const void *gt_scan_next(gt_scan *scan)
{
    for (const gt_span *row; (row = gt_cursor_next(&scan->rows));)
        if (!scan->is_narrowed || gt_window_touches(&scan->window, row->start_ns, row->duration_ns))
            return row;
    gt_scan_end(scan);
    return NULL;
}

void gt_scan_end(gt_scan *scan)
{
    gt_cursor_close(&scan->rows);
    free(scan->window.items);
    scan->window = (gt_window){0};
}

typedef struct {
    const gt_query *query;
    gt_windows found;
} window_job;

static void find_window(void *job, const gt_rank_row *rank, void *window)
{
    *(gt_window *)window = gt_rank_window(((window_job *)job)->query, rank, GT_WHOLE_RUN);
}

static void take_window(void *job, const gt_rank_row *rank, void *window)
{
    (void)rank;
    gt_push(&((window_job *)job)->found, *(gt_window *)window);
}

gt_windows gt_rank_windows(const gt_query *query)
{
    window_job job = {.query = query};
    /* Without --range there is next to nothing to do. */
    gt_each_rank(query,
                 &(gt_rank_job){query->range ? "finding the range" : NULL, find_window, take_window,
                                &job, sizeof(gt_window), .most_workers = query->range ? 0 : 1});
    return job.found;
}

void gt_windows_free(gt_windows *windows)
{
    for (size_t i = 0; i < windows->count; i++)
        free(windows->items[i].items);
    free(windows->items);
}

gt_rank_parts gt_rank_parts_load(const gt_query *query, const gt_rank_row *rank)
{
    gt_rank_parts parts = {.query = query};
    gt_cursor rows = gt_cursor_over(query->timeline, GT_TIMELINE_THREADS, rank->threads);
    for (const gt_rank_thread_row *thread; (thread = gt_cursor_next(&rows));)
        gt_push(&parts.threads, *thread);
    rows = gt_cursor_over(query->timeline, GT_TIMELINE_GPUS, rank->gpus);
    for (const gt_rank_gpu_row *gpu; (gpu = gt_cursor_next(&rows));)
        gt_push(&parts.gpus, *gpu);
    return parts;
}

void gt_rank_parts_free(gt_rank_parts *parts)
{
    free(parts->threads.items);
    free(parts->gpus.items);
}

const gt_rank_thread_row *gt_thread_at(const gt_rank_parts *parts, uint32_t thread)
{
    return thread == GT_NO_THREAD ? NULL : &parts->threads.items[thread];
}

const gt_rank_gpu_row *gt_gpu_at(const gt_rank_parts *parts, uint32_t gpu)
{
    return &parts->gpus.items[gpu];
}
