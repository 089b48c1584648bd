/* What a timeline lacks: ranks with no trace, and files that were of no use. It keeps that in its
 * attributes, so that it is said alike after the merge and whenever the timeline is read. */
#ifndef GT_MERGE_ABSENT_H
#define GT_MERGE_ABSENT_H

#include "merge/job.h"
#include "trace/sink.h"

void gt_absent_describe(const gt_job *job, gt_sink *sink);

/* Says what the search for `job` has passed over, and what its timeline, if any, lacks. */
void gt_absent_tell(const gt_job *job, gt_source *timeline);

#endif
