/* Copies what a thread's open MPI call waits for from shared memory into the trace. */
#ifndef GT_WRITER_AWAITED_H
#define GT_WRITER_AWAITED_H

#include "wrap/writer/process.h"

/* The thread polls on meanwhile, so the fields may be those of successive spins. */
gt_polls gt_glimpse_polls(const gt_polls *polls);

/* `call` has just been noted for that ring, which had its `name` and `start` as given. Adds nothing
 * if the thread has moved on since. */
void gt_note_awaited(gt_process *process, const gt_ring *ring, const gt_open_call_row *call,
                     uint32_t name, int64_t start);

#endif
