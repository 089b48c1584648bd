/* The times of a trace in which capture was off. */
#ifndef GT_MERGE_UNCAPTURED_H
#define GT_MERGE_UNCAPTURED_H

#include "merge/job.h"

/* On the input's own clock. The caller frees `items`. */
typedef GT_VECTOR(gt_interval) gt_intervals;

/* Before its first start, in between, and after its last end. */
gt_intervals gt_read_uncaptured(const gt_input *input, gt_source *source);

#endif
