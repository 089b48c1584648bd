#include "pmpi/message.h"

bool gt_message_add(gt_call *call, const gt_action *action)
{
    if (gt_call_add(call, action))
        return true;
    if (action->op != GT_OP_PROBE)
        gt_skip_message(action->op == GT_OP_RECV ? GT_OP_RECV : GT_OP_SEND, action->comm,
                        action->peer, action->tag, call->start);
    return false;
}

void gt_sent(gt_call *call, gt_posting send)
{
    send.action.op = GT_OP_SEND;
    if (send.has_action)
        gt_message_add(call, &send.action);
}

static void add_found(gt_call *call, gt_op op, const void *buffer, const MPI_Status *status,
                      int code)
{
    gt_posting found = gt_incoming(call, status->MPI_SOURCE, status->MPI_TAG, buffer);
    if (!found.has_action)
        return;
    found.action.op = op;
    found.action.bytes = gt_received_bytes(status, code);
    gt_message_add(call, &found.action);
}

void gt_received(gt_call *call, const void *buffer, const MPI_Status *status, int code)
{
    add_found(call, GT_OP_RECV, buffer, status, code);
}

void gt_probed(gt_call *call, const MPI_Status *status)
{
    add_found(call, GT_OP_PROBE, NULL, status, MPI_SUCCESS);
}
