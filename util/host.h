/* What this machine and its launcher say about where we run. Needs libc only, and never exits.
 * Texts are static, and "" if unknown. */
#ifndef GT_UTIL_HOST_H
#define GT_UTIL_HOST_H

#include <stdbool.h>

const char *gt_host_name(void);
const char *gt_host_boot_id(void);
const char *gt_host_time_namespace(void);

/* Whether the kernel keeps its own time by the cycle counter, which it then has found steady and
 * equal on all cores. */
bool gt_host_trusts_cycles(void);

/* The launcher's rank and job size for this process; -1 where it says nothing. */
int gt_launcher_rank(void);
int gt_launcher_size(void);

/* The same from RANK and WORLD_SIZE, which torchrun gives its workers. */
int gt_worker_rank(void);
int gt_worker_size(void);

/* Whether the environment variable `name` is one in which launchers put the rank on the host. */
bool gt_launcher_is_local_rank(const char *name);

/* The batch job's id, else the launch's. */
const char *gt_launcher_job(void);

/* The same for all ranks of one mpirun or srun, and different for the next. */
const char *gt_launcher_launch(void);

#endif
