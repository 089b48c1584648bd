/* What the workers do with a job's traces. Each order ends with the job, as gt_job_put adds it. */
#ifndef GT_MERGE_PASSES_H
#define GT_MERGE_PASSES_H

#include "merge/team/crew.h"

/* The order begins with the members of gt_merge_output. The answer is a number: whether the traffic
 * fits steady clocks. */
gt_task gt_merge_task;

/* Reads every row. The answer is two texts for each damaged trace: its path, and the reason. */
gt_task gt_verify_task;

#endif
