/* What the supervisor and the writer agree on.
 *
 * The writer is run as `gtwriter PID TICKS NS FORCE PROGRAM...`: the program's pid, a reading of
 * both clocks from before it started, and 1 if files may be replaced. */
#ifndef GT_WRAP_PROTOCOL_H
#define GT_WRAP_PROTOCOL_H

#include "trace/ring.h"
#include "util/host.h"
#include "wrap/pattern.h"

/* In the writer's environment: --ranks, the -o pattern, and why CUDA, MPI or perf events cannot be
 * recorded, if so. */
#define GT_ENV_SUBSET "GTWRAP_SUBSET"
#define GT_ENV_OUTPUT "GTWRAP_OUTPUT"
#define GT_ENV_CUDA_NOTE "GTWRAP_CUDA_NOTE"
#define GT_ENV_MPI_NOTE "GTWRAP_MPI_NOTE"
#define GT_ENV_PERF_NOTE "GTWRAP_PERF_NOTE"

enum {
    GT_FD_LISTEN = 3,
    /* The supervisor sends ints: GT_NEWS_SIGTERM, or the program's wait status. While finishing,
     * the writer sends a byte now and then to show that it is getting on. */
    GT_FD_CONTROL,
    GT_FD_WITNESS,
    GT_FD_END
};

enum { GT_NEWS_SIGTERM = -1 };

/* Who the program is, as far as the environment tells before MPI does. */
static inline gt_identity gt_guess_identity(int pid)
{
    if (gt_launcher_rank() >= 0)
        return (gt_identity){pid, gt_launcher_rank(), gt_launcher_size()};
    return (gt_identity){pid, gt_worker_rank(), gt_worker_size()};
}

#endif
