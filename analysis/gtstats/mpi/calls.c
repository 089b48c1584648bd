#include "analysis/gtstats/mpi/calls.h"

const gt_call_row *gt_next_mpi_call(const gt_request *request, gt_scan *scan)
{
    const gt_call_row *call = gt_scan_next(scan);
    while (call && !gt_cause_is_mpi(call->cause))
        call = gt_scan_next(scan);
    if (call && call->role >= GT_ROLE_COUNT)
        gt_source_reject(request->query->timeline, "a call has a role that does not exist");
    if (call && call->role == GT_ROLE_NONE)
        gt_add_caveat(request, "the timeline lacks the classes, peers and sizes of MPI calls; "
                               "merge the traces again");
    return call;
}
