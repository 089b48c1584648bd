/* How long any of a rank's threads was in MPI, and in what state. */
#ifndef GT_ANALYSIS_TIME_MPI_TIME_H
#define GT_ANALYSIS_TIME_MPI_TIME_H

#include "analysis/window.h"

typedef struct {
    int64_t total_ns, wait_ns, unmatched_ns;
    int64_t unrecorded_ns; /* in no known call, while records are missing */
    int64_t polling_ns;    /* in the pauses between polls for a partner that has not come */
    int64_t error_ns;      /* or GT_UNKNOWN */
} gt_mpi_time;

/* Either function may be NULL. */
typedef struct {
    /* Each part of `wait_ns`, and the call that it counts for. */
    void (*wait)(void *context, const gt_call_row *call, int64_t wait_ns);
    void *context;
    /* Each stretch in which nothing changes, and the totals up to its end. */
    void (*stretch)(void *context, gt_interval stretch, const gt_mpi_time *so_far);
} gt_mpi_visitor;

/* `visitor` may be NULL. */
gt_mpi_time gt_measure_mpi(const gt_query *query, const gt_rank_row *rank, const gt_window *window,
                           const gt_mpi_visitor *visitor);

/* The same for one thread, or with GT_NO_THREAD for all. */
gt_mpi_time gt_measure_mpi_of(const gt_query *query, const gt_rank_row *rank, uint32_t thread,
                              const gt_window *window, const gt_mpi_visitor *visitor);

/* The same for a caller that reads the calls anyway. It adds those of MPI, in order of start, at
 * least until that is false because the window has ended. `window` has to last. */
typedef struct gt_mpi_sweep gt_mpi_sweep;
gt_mpi_sweep *gt_mpi_sweep_begin(const gt_query *query, const gt_rank_row *rank,
                                 const gt_window *window, const gt_mpi_visitor *visitor);
bool gt_mpi_sweep_add(gt_mpi_sweep *state, const gt_call_row *call);
gt_mpi_time gt_mpi_sweep_end(gt_mpi_sweep *state);

#endif
