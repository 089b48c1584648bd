/* The operations that run on one GPU, for times that only go forward. */
#ifndef GT_ANALYSIS_TIME_RUNNING_H
#define GT_ANALYSIS_TIME_RUNNING_H

#include "analysis/time/idle.h"

/* All zero is empty. The owner frees `comm.items`. */
typedef struct {
    gt_work_row kernel, copy; /* of each sort, the one that ends last */
    GT_VECTOR(gt_work_row) comm;
} gt_running;

/* An operation that has started by `now_ns`. */
void gt_running_add(gt_running *running, const gt_work_row *work, int64_t now_ns);

/* While something runs: what counts, and the operation that it is due to. Lowers `*change_ns` to a
 * later time up to which the answer holds. */
gt_gpu_state gt_running_at(gt_running *running, int64_t now_ns, int64_t *change_ns,
                           const gt_work_row **work);

#endif
