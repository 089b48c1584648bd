/* Tells whether any of a table's spans covers a time, for times that only go forward. */
#ifndef GT_GTGAPS_COVER_H
#define GT_GTGAPS_COVER_H

#include "analysis/window.h"

enum { GT_EVERY_GPU = -1 };

typedef struct {
    gt_cursor rows;
    int64_t gpu; /* of the gt_queue_rows that count, or GT_EVERY_GPU for plain spans */
    const gt_span *next;
    int64_t until_ns;
} gt_cover;

static inline void gt_cover_advance(gt_cover *cover)
{
    do
        cover->next = gt_cursor_next(&cover->rows);
    while (cover->next && cover->gpu != GT_EVERY_GPU &&
           ((const gt_queue_row *)cover->next)->gpu != cover->gpu);
}

/* Close `rows` when done. */
static inline gt_cover gt_cover_open(gt_cursor rows, int64_t gpu)
{
    gt_cover cover = {rows, gpu, NULL, -GT_NEVER};
    gt_cover_advance(&cover);
    return cover;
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
