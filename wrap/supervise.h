/* The supervisor: stands in for the program towards its launcher, and outlives the writer's faults.
 * A launcher aborts the job when this process dies, so it does as little as it can. */
#ifndef GT_WRAP_SUPERVISE_H
#define GT_WRAP_SUPERVISE_H

#include "wrap/launch.h"

/* Runs the program and the writer, then ends as the program did. */
_Noreturn void gt_supervise(gt_launch *launch);

#endif
