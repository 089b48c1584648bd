/* Goes through all waits in order of time, and splits each among its roots. */
#ifndef GT_ANALYSIS_BLAME_SWEEP_H
#define GT_ANALYSIS_BLAME_SWEEP_H

#include "analysis/blame/events.h"

typedef struct {
    gt_root *roots; /* by id */
    /* By rank. For each wait that counts in any stretch, a pair for each part: twice the root's id,
     * plus 1 if it is the late rank's own; and its time. A time of 0 ends the wait. */
    gt_tape *parts;
    gt_map sites[GT_MOST_STRETCHES]; /* from gt_clues_judge */
} gt_splits;

gt_splits gt_sweep(const gt_events *events);
void gt_splits_free(gt_splits *splits, const gt_query *query);

#endif
