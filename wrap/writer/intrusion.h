/* Records as stalls the time for which the writer keeps a thread of the program from its core.
 *
 * Only what is certain counts: the kernel had the thread ready to run on that core, the writer ran
 * there without a break, and the thread ran nowhere. The writer's main thread only. */
#ifndef GT_WRITER_INTRUSION_H
#define GT_WRITER_INTRUSION_H

#include "wrap/writer/process.h"

/* `tid` is as the writer sees it, and `thread` its row. Each look costs some microseconds, so only
 * the first few threads of a process are watched. */
void gt_intrusion_watch(gt_process *process, pid_t tid, uint32_t thread);
void gt_intrusion_forget(const gt_process *process);

/* Around each spell of work, and often within it: a break voids the time since the last of these.
 */
void gt_intrusion_begin(void);
void gt_intrusion_go_on(void);
void gt_intrusion_end(void);

#endif
