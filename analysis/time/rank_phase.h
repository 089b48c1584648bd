/* The time in which one rank's kernels repeat, or in a job without GPU data its MPI calls. */
#ifndef GT_ANALYSIS_TIME_RANK_PHASE_H
#define GT_ANALYSIS_TIME_RANK_PHASE_H

#include "analysis/window.h"

/* A kernel weighs its time, and a call 1. */
typedef struct {
    bool repeats; /* else `time` means nothing */
    gt_interval time;
    double weight; /* of all its events */
} gt_rank_phase;

gt_rank_phase gt_find_rank_phase(const gt_query *query, const gt_rank_row *rank, bool on_gpu,
                                 gt_interval window);

/* Of the rank's events that lie wholly before or after `time`. */
double gt_weight_outside(const gt_query *query, const gt_rank_row *rank, bool on_gpu,
                         gt_interval time);

#endif
