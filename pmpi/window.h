/* One-sided communication. All of this follows a call that MPI has accepted.
 *
 * MPI_Win_post tells its origins that they may begin, and MPI_Win_complete tells its targets that
 * it is done. These signals are recorded as empty messages on the window. */
#ifndef GT_PMPI_WINDOW_H
#define GT_PMPI_WINDOW_H

#include "pmpi/call.h"

/* A GT_OP_PUT or GT_OP_GET. */
void gt_window_access(gt_call *call, gt_op op, int target, const void *buffer, int64_t count,
                      MPI_Datatype type);

void gt_window_posted(gt_call *call, MPI_Group origins);
void gt_window_testing(gt_call *call); /* before the real call */
void gt_window_waited(gt_call *call);
void gt_window_started(gt_call *call, MPI_Group targets);
void gt_window_completed(gt_call *call);

#endif
