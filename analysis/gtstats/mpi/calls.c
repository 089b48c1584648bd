#include "analysis/gtstats/mpi/calls.h"

void gt_check_role(const gt_request *request, const gt_call_row *call)
{
    if (call->role >= GT_ROLE_COUNT)
        gt_source_reject(request->query->timeline, "a call has a role that does not exist");
    if (call->role == GT_ROLE_NONE)
        gt_add_caveat(request, "the timeline lacks the classes, peers and sizes of MPI calls; "
                               "merge the traces again");
}
