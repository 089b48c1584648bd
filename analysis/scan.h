/* Walks a rank's events for a report. An event counts, and counts whole, if any of it lies in the
 * window; without the window flags, every event does. */
#ifndef GT_ANALYSIS_SCAN_H
#define GT_ANALYSIS_SCAN_H

#include "analysis/window.h"

typedef struct {
    bool is_narrowed;
    gt_window window;
    gt_cursor rows;
} gt_scan;

/* For a table whose rows begin as a gt_span does. */
gt_scan gt_scan_begin(const gt_query *query, const gt_rank_row *rank, gt_table table,
                      gt_extent extent);

/* The next row, which lasts until the following call. After the last it ends the scan, and is
 * NULL. */
const void *gt_scan_next(gt_scan *scan);

/* Needed only for a scan that is left before its end; harmless otherwise. */
void gt_scan_end(gt_scan *scan);

/* The same rule, for events that come another way. `window` is the rank's. */
static inline bool gt_event_counts(const gt_query *query, const gt_window *window, int64_t start_ns,
                                   int64_t duration_ns)
{
    return !query->is_narrowed || gt_window_touches(window, start_ns, duration_ns);
}

/* The windows of the chosen ranks over the whole run, in order. */
typedef GT_VECTOR(gt_window) gt_windows;
gt_windows gt_rank_windows(const gt_query *query);
void gt_windows_free(gt_windows *windows);

/* The same for an allocation and its free. */
static inline uint64_t gt_allocation_key(const gt_allocation_row *row)
{
    return gt_mix(gt_mix((uint64_t)row->pid << 8 | row->space, 0), row->address);
}

/* A rank's rows of the small tables. */
typedef struct {
    const gt_query *query;
    GT_VECTOR(gt_rank_thread_row) threads;
    GT_VECTOR(gt_rank_gpu_row) gpus;
} gt_rank_parts;

gt_rank_parts gt_rank_parts_load(const gt_query *query, const gt_rank_row *rank);
void gt_rank_parts_free(gt_rank_parts *parts);

/* These reject a timeline that has no such row. GT_NO_THREAD gives NULL. */
const gt_rank_thread_row *gt_thread_at(const gt_rank_parts *parts, uint32_t thread);
const gt_rank_gpu_row *gt_gpu_at(const gt_rank_parts *parts, uint32_t gpu);

#endif
