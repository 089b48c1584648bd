#include "pmpi/file.h"

#include "pmpi/collective.h"
#include "pmpi/request.h"

static gt_action action_of(gt_call *call, gt_op op, gt_data data)
{
    return (gt_action){0, data.bytes, gt_on(call)->number, GT_NOBODY, GT_NOBODY, op, data.memory};
}

void gt_file_access(gt_call *call, gt_op op, gt_data data, const MPI_Status *status)
{
    gt_action action = action_of(call, op, data);
    if (op == GT_OP_READ)
        action.bytes = gt_bytes_read(data.bytes, status, MPI_SUCCESS);
    gt_call_add(call, &action);
}

void gt_file_post(gt_call *call, gt_op op, gt_data data, MPI_Request request)
{
    gt_posting posting = {.action = action_of(call, op, data),
                          .has_action = true,
                          .is_among_collectives = call->is_collective};
    if (call->is_collective)
        posting.action.serial = gt_collective_join(call, GT_MEETING);
    gt_request_post(call, posting, request);
}
