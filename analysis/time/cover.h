/* Tells whether any of a table's spans covers a time, for times that only go forward. */
#ifndef GT_ANALYSIS_TIME_COVER_H
#define GT_ANALYSIS_TIME_COVER_H

#include "analysis/window.h"

/* Whether a row counts, for the key that was given with this. */
typedef bool gt_row_filter(const void *row, uint32_t key);

typedef struct {
    gt_cursor rows;
    gt_row_filter *counts; /* NULL if all do */
    uint32_t key;
    const gt_span *next;
    int64_t until_ns;
} gt_cover;

static inline void gt_cover_advance(gt_cover *cover)
{
    do
        cover->next = gt_cursor_next(&cover->rows);
    while (cover->next && cover->counts && !cover->counts(cover->next, cover->key));
}

/* Close `rows` when done. */
static inline gt_cover gt_cover_open_some(gt_cursor rows, gt_row_filter *counts, uint32_t key)
{
    gt_cover cover = {rows, counts, key, NULL, -GT_NEVER};
    gt_cover_advance(&cover);
    return cover;
}

static inline gt_cover gt_cover_open(gt_cursor rows)
{
    return gt_cover_open_some(rows, NULL, 0);
}

static inline bool gt_is_paging_of_kind(const void *paging, uint32_t kind)
{
    return ((const gt_paging_row *)paging)->kind == kind;
}

static inline gt_cover gt_cover_cpu_faults(const gt_query *query, const gt_rank_row *rank,
                                           const gt_window *window)
{
    return gt_cover_open_some(gt_window_cursor(query, window, GT_PAGING, rank->paging),
                              gt_is_paging_of_kind, GT_PAGING_CPU_FAULT);
}

/* Lowers `*change_ns` to a later time up to which the answer holds. */
static inline bool gt_covers(gt_cover *cover, int64_t now_ns, int64_t *change_ns)
{
    for (; cover->next && cover->next->start_ns <= now_ns; gt_cover_advance(cover))
        cover->until_ns = gt_max(cover->until_ns, cover->next->start_ns + cover->next->duration_ns);
    bool covers = cover->until_ns > now_ns;
    if (covers || cover->next)
        *change_ns = gt_min(*change_ns, covers ? cover->until_ns : cover->next->start_ns);
    return covers;
}

#endif
