/* What Nsight Systems' MPI reports share: finding a rank's MPI calls. */
#ifndef GT_GTSTATS_MPI_CALLS_H
#define GT_GTSTATS_MPI_CALLS_H

#include "analysis/gtstats/report.h"
#include "analysis/messages.h"

/* The next MPI call of a scan of the calls; NULL after the last. One from an older timeline has
 * GT_ROLE_NONE, and its arguments mean nothing. */
const gt_call_row *gt_next_mpi_call(const gt_request *request, gt_scan *scan);

#endif
