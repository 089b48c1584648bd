/* What /proc says of a process or thread. */
#ifndef GT_WRITER_TASK_H
#define GT_WRITER_TASK_H

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

/* In its own PID namespace. */
int32_t gt_task_own_tid(pid_t pid, pid_t tid);

bool gt_task_is_asleep(pid_t pid, pid_t tid);

/* In the kernel's ticks, inside it and outside; 0 once it has gone. */
int64_t gt_task_cpu_ticks(pid_t pid, pid_t tid);

/* Of all its threads, outside the kernel; -1 once it has gone. */
int64_t gt_task_user_ns(pid_t pid);

/* A thread's files, kept open to be read often. */
typedef struct {
    int stat, schedstat;
} gt_task_files;

bool gt_task_open(gt_task_files *files, pid_t pid, pid_t tid);
void gt_task_close(const gt_task_files *files);

/* The CPU on which it runs or is ready to, or else -1. False once it has gone. */
bool gt_task_find_queue(const gt_task_files *files, int *cpu);

/* Grows whenever it gets a CPU; 0 if the kernel does not tell, or it has gone. */
uint64_t gt_task_progress(const gt_task_files *files);

#endif
