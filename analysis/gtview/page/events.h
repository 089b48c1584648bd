/* Turns a rank's events into the items of its lanes. */
#ifndef GT_GTVIEW_PAGE_EVENTS_H
#define GT_GTVIEW_PAGE_EVENTS_H

#include "analysis/gtanalyze/replay/replay.h"
#include "analysis/gtview/page/frames.h"
#include "analysis/gtview/page/lanes.h"

void gt_fill_lanes(gt_lanes *lanes, gt_keyed_stacks *stacks, const gt_rank_row *rank,
                   const gt_path *path);

/* Samples, OpenMP constructs and time off the cores. These come by the thousand a second on every
 * thread, so they are reduced by themselves, and never crowd out the others. */
void gt_fill_host_lanes(gt_lanes *lanes, gt_keyed_stacks *stacks, const gt_rank_row *rank);

static inline int64_t gt_host_rows(const gt_rank_row *rank)
{
    return (int64_t)(rank->samples.count + rank->openmp.count + rank->descheduled.count);
}

#endif
