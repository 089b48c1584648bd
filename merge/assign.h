/* Gives each worker of a team some of the job's traces, in order of rank, and keeps their views of
 * the job in step. All workers call each of these but the first. */
#ifndef GT_MERGE_ASSIGN_H
#define GT_MERGE_ASSIGN_H

#include "merge/job.h"

/* Adds the job to an order, and tells how many workers it has work for. */
size_t gt_job_put(gt_parcel *order, const gt_job *job);

/* Fills an empty job. The chief, which has the order, knows all about every trace; the others know
 * their own, and of the rest the rank and the clock. */
void gt_job_assign(gt_job *job, gt_team *team, gt_parcel *order);

/* After the traces' traffic is read: all learn what it has shown of each input, and the chief what
 * CLOCK_REALTIME says of each clock. */
void gt_job_pool_findings(gt_job *job);

/* After the waits are found: all learn which inputs met or missed a partner. */
void gt_job_pool_partners(gt_job *job);

#endif
