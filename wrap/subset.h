/* --ranks: which of a job's gtwraps record. Each decides alone, from what its launcher says. */
#ifndef GT_WRAP_SUBSET_H
#define GT_WRAP_SUBSET_H

#include "wrap/launch.h"

/* Whether this process is recorded, going by `subset`. Sets `worker_ranks` and `is_first`, and
 * exits with GT_EXIT_USAGE after one line on a bad list. */
bool gt_subset_choose(gt_launch *launch, gt_identity who);

#endif
