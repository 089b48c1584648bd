/* What Nsight Systems' MPI reports share: finding a rank's MPI calls. */
#ifndef GT_GTSTATS_MPI_CALLS_H
#define GT_GTSTATS_MPI_CALLS_H

#include "analysis/gtstats/report.h"
#include "analysis/messages.h"

/* For gt_is_mpi_call. */
void gt_check_role(const gt_request *request, const gt_call_row *call);

/* One from an older timeline has GT_ROLE_NONE, and its arguments mean nothing. */
static inline bool gt_is_mpi_call(const gt_request *request, const gt_call_row *call)
{
    bool is_mpi = gt_cause_is_mpi(call->cause);
    if (is_mpi && (call->role == GT_ROLE_NONE || call->role >= GT_ROLE_COUNT))
        gt_check_role(request, call);
    return is_mpi;
}

#endif
