/* What this machine and its launcher say about where we run. Needs libc only, and never exits.
 * Texts are static, and "" if unknown. */
#ifndef GT_UTIL_HOST_H
#define GT_UTIL_HOST_H

#include <stdbool.h>

const char *gt_host_name(void);
const char *gt_host_boot_id(void);
const char *gt_host_time_namespace(void);
const char *gt_host_clock_source(void);

/* Whether the kernel keeps its own time by the cycle counter, which it then has found steady and
 * equal on all cores. */
bool gt_host_trusts_cycles(void);

/* The innermost launcher, and what it says of this process: -1 where it says nothing. A batch
 * script has no launcher. "Local" is on this host. */
const char *gt_launcher_name(void);
int gt_launcher_rank(void);
int gt_launcher_size(void);
int gt_launcher_local_rank(void);
int gt_launcher_local_size(void);

/* The same from RANK, WORLD_SIZE and LOCAL_RANK, which torchrun gives its workers. */
int gt_worker_rank(void);
int gt_worker_size(void);
int gt_worker_local_rank(void);

/* Whether the environment variable `name` is one in which launchers put the rank on the host. */
bool gt_launcher_is_local_rank(const char *name);

/* The id of the SLURM, PBS or LSF job. */
const char *gt_batch_job(void);

/* The batch job's id, else the launch's. */
const char *gt_launcher_job(void);

/* The same for all ranks of one mpirun or srun, and different for the next: JOB.STEP under srun. */
const char *gt_launcher_launch(void);

#endif
