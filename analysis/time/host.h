/* What a rank's threads were doing, for times that only go forward. */
#ifndef GT_ANALYSIS_TIME_HOST_H
#define GT_ANALYSIS_TIME_HOST_H

#include "analysis/time/mpi_time.h"

typedef struct gt_host gt_host;

/* It fits in two registers, which matters to the sweeps. */
typedef struct {
    const gt_call_row *call; /* NULL in its own code; lasts until the next question */
    uint32_t range;          /* the label of the innermost, or 0 */
    uint32_t thread;         /* whose activity it is */
} gt_activity;

gt_host *gt_host_open(const gt_query *query, const gt_rank_row *rank, const gt_window *window);
void gt_host_close(gt_host *host);

/* Before the first question. By the time the host is closed, it has added all calls to `mpi`. */
void gt_host_feed(gt_host *host, gt_mpi_sweep *mpi);

/* What counts for `thread`: its own activity, or the main thread's if it is parked or unknown.
 * Lowers `*change_ns` to a later time up to which the answer holds. */
gt_activity gt_host_at(gt_host *host, uint32_t thread, int64_t now_ns, int64_t *change_ns);

/* The same for the thread that began the latest MPI call. */
gt_activity gt_host_in_mpi_at(gt_host *host, int64_t now_ns, int64_t *change_ns);

#endif
