/* What a rank of a job with no GPU data did: there, its MPI calls stand in for the gaps. */
#ifndef GT_ANALYSIS_TIME_WITHOUT_GPU_H
#define GT_ANALYSIS_TIME_WITHOUT_GPU_H

#include "analysis/time/idle.h"

/* Gives `visit` the window in order, as idle pieces. Those of the rank's own code have the cause
 * GT_CAUSE_HOST and no call; system calls and folds with pauses are among them. */
void gt_visit_without_gpu(const gt_query *query, const gt_rank_row *rank, const gt_window *window,
                          void (*visit)(void *context, const gt_piece *piece), void *context);

#endif
