/* What Nsight Systems' MPI reports share: finding a rank's MPI calls. */
#ifndef GT_GTSTATS_MPI_CALLS_H
#define GT_GTSTATS_MPI_CALLS_H

#include "analysis/gtstats/report.h"
#include "analysis/messages.h"

/* In a timeline without roles, its arguments mean nothing. */
static inline bool gt_is_mpi_call(const gt_request *request, const gt_call_row *call)
{
    bool is_mpi = gt_cause_is_mpi(call->cause);
    if (is_mpi && call->role == GT_ROLE_NONE)
        gt_add_caveat(request, "the timeline lacks the classes, peers and sizes of MPI calls; "
                               "merge the traces again");
    return is_mpi;
}

#endif
