/* One recording that was given twice, as with its backup or as another tool has repacked it. */
#ifndef GT_MERGE_COPIES_H
#define GT_MERGE_COPIES_H

#include "merge/job.h"

/* Keeps one input of each recording, and passes over the others. A copy that was taken while the
 * job ran gives way to the longer one. */
void gt_job_drop_copies(gt_job *job);

#endif
