/* Adds up each rank's MPI calls, for the reports that list them by name. A call counts if any of it
 * is in the window, with the time that is. */
#ifndef GT_GTSTATS_JOB_CALL_TOTALS_H
#define GT_GTSTATS_JOB_CALL_TOTALS_H

#include "analysis/gtstats/gather.h"

/* By what sets the calls of one name apart. */
extern const gt_gatherer gt_calls_by_pattern, gt_calls_by_comm_and_memory, gt_calls_by_stack;

typedef struct {
    const gt_rank_row *rank;
    uint32_t name, comm, stack;
    uint8_t pattern, memory; /* like `comm` and `stack`, 0 unless grouped by */
    uint64_t calls;
    int64_t bytes; /* GT_UNKNOWN if any part is */
    int64_t mpi_ns, wait_ns, unmatched_ns;
} gt_call_total;

typedef GT_VECTOR(gt_call_total) gt_call_totals;

/* What one of those has gathered: by rank, and then the longest wait first. The caller frees
 * `items`. */
gt_call_totals gt_list_calls(const gt_request *request);

#endif
