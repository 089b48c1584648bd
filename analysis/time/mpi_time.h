/* How long any of a rank's threads was in MPI, and in what state. */
#ifndef GT_ANALYSIS_TIME_MPI_TIME_H
#define GT_ANALYSIS_TIME_MPI_TIME_H

#include "analysis/window.h"

typedef struct {
    int64_t total_ns, wait_ns, unmatched_ns;
    int64_t unrecorded_ns; /* in no known call, while records are missing */
    int64_t error_ns;      /* or GT_UNKNOWN */
} gt_mpi_time;

typedef struct {
    int32_t rank;
    int64_t wait_ns;
} gt_awaited;

/* Also adds the wait to `awaited`, a map from the late rank to its gt_awaited. */
gt_mpi_time gt_measure_mpi(const gt_query *query, const gt_rank_row *rank, const gt_window *window,
                           gt_map *awaited);

#endif
