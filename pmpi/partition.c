#include "pmpi/partition.h"

#include "pmpi/message.h"

static void prepare(gt_call *call, gt_posting posting, MPI_Request handle)
{
    gt_action *action = &posting.action;
    bool sends = action->op == GT_OP_SEND_POST;
    uint64_t ranks = sends ? gt_mix((uint32_t)gt_world.rank, (uint32_t)action->peer)
                           : gt_mix((uint32_t)action->peer, (uint32_t)gt_world.rank);
    uint64_t channel = gt_comm_origin(gt_on(call), gt_mix(ranks, (uint32_t)action->tag));
    if (posting.has_action)
        action->comm = gt_comm_define_pair(gt_next_id(channel, sends));
    gt_message_prepare(call, posting, action->bytes, handle);
}

void gt_partitions_prepare(gt_call *call, gt_posting send, int partitions, MPI_Request handle)
{
    send.partitions = send.has_action ? partitions : 0;
    prepare(call, send, handle);
}

void gt_partitions_expect(gt_call *call, gt_posting receive, gt_data whole, MPI_Request handle)
{
    receive.action.bytes = whole.bytes;
    receive.is_sized = true;
    prepare(call, receive, handle);
}

gt_readying gt_partitions_readying(MPI_Request handle, int64_t partitions)
{
    gt_request *request = gt_request_find(handle);
    if (!request || request->unready <= 0 || partitions <= 0)
        return (gt_readying){0};
    gt_readying ready = {request, partitions, false, request->posting.action};
    ready.is_last = atomic_fetch_sub(&request->unready, partitions) == partitions;
    return ready;
}

void gt_partitions_readied(gt_call *call, const gt_readying *ready, int code)
{
    if (ready->request && code != MPI_SUCCESS)
        ready->request->unready += ready->partitions;
    else if (ready->is_last)
        gt_message_add(call, &ready->action);
}
