/* Turns a rank's events into the items of its lanes. */
#ifndef GT_GTVIEW_PAGE_EVENTS_H
#define GT_GTVIEW_PAGE_EVENTS_H

#include "analysis/gtview/page/lanes.h"
#include "util/sorter.h"

/* The legs of the critical path, from the first of the rank that comes next. */
typedef struct {
    gt_sorter *legs; /* NULL if there is no path */
    int64_t start_ns;
} gt_path;

/* Ranks come in order. */
void gt_fill_lanes(gt_lanes *lanes, const gt_query *query, const gt_rank_row *rank,
                   const gt_path *path);

#endif
