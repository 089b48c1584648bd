/* Gives a process's threads their rows in the trace. The writer's main thread only, and only while
 * the recording has a sink. */
#ifndef GT_WRITER_THREAD_ROWS_H
#define GT_WRITER_THREAD_ROWS_H

#include "wrap/writer/process.h"

/* Of a process that has just attached. */
void gt_thread_rows_begin(gt_process *process);

/* For another recording, or for good. */
void gt_thread_rows_forget(gt_process *process);

uint32_t gt_thread_row_of(gt_process *process, int32_t tid);

/* Fills in the holder of an open or closed ring. False if the process is damaged. */
bool gt_thread_rows_meet(gt_process *process, size_t ring);

/* Before a holder's first MPI call, which began then; and when it has left its ring. */
void gt_thread_rows_enter_mpi(gt_process *process, gt_ring_holder *holder, int64_t start_ns);
void gt_thread_rows_leave(gt_process *process, gt_ring_holder *holder);

#endif
