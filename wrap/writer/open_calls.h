/* Copies into the trace what a process's threads are in the midst of: their open MPI calls, what
 * those wait for, and their open folds of polls. The writer's main thread only. */
#ifndef GT_WRITER_OPEN_CALLS_H
#define GT_WRITER_OPEN_CALLS_H

#include "wrap/writer/process.h"

/* Notes the calls in progress at `now_ns`; false if there are none. A thread whose last deed was a
 * failed poll after `polled_since_ns` is taken to be polling still. */
bool gt_open_calls_note(gt_process *process, int64_t now_ns, int64_t polled_since_ns);

/* Once the process is dead. */
void gt_open_folds_take(gt_process *process);

#endif
