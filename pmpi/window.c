#include "pmpi/window.h"

#include "pmpi/message.h"

#include <stdlib.h>

enum { POSTED_TAG, COMPLETED_TAG };

void gt_window_access(gt_call *call, gt_op op, int target, const void *buffer, int64_t count,
                      MPI_Datatype type)
{
    if (target == MPI_PROC_NULL)
        return;
    const gt_comm *window = gt_on(call);
    gt_data data = gt_data_of(call, buffer, count, type);
    gt_call_add(call, &(gt_action){0, data.bytes, window->number, gt_world_rank(window, target),
                                   GT_NOBODY, op, data.memory});
}

static void signal_all(gt_call *call, gt_op op, int tag, gt_ranks peers)
{
    if (!peers.ranks)
        gt_call_add_unknown(call);
    for (int i = 0; peers.ranks && i < peers.count; i++)
        gt_message_add(
            call, &(gt_action){
                      .comm = gt_on(call)->number, .peer = peers.ranks[i], .tag = tag, .op = op});
}

/* Unknown windows share one stand-in, which must stay as it is. */
static void open_epoch(gt_call *call, gt_ranks *peers, MPI_Group group)
{
    if (gt_on(call)->is_blind)
        return;
    free(peers->ranks);
    *peers = gt_world_ranks(group);
    if (!peers->ranks)
        gt_skip_give_up(call->start);
}

void gt_window_posted(gt_call *call, MPI_Group origins)
{
    open_epoch(call, &gt_on(call)->origins, origins);
    signal_all(call, GT_OP_SEND_POST, POSTED_TAG, gt_on(call)->origins);
}

void gt_window_testing(gt_call *call)
{
    if (call->on && !call->on->tested_since)
        call->on->tested_since = call->start;
}

void gt_window_waited(gt_call *call)
{
    gt_call_add_polled(call, gt_on(call)->tested_since);
    gt_on(call)->tested_since = 0;
    signal_all(call, GT_OP_RECV, COMPLETED_TAG, gt_on(call)->origins);
}

/* MPI may wait for the targets here, or put that off until MPI_Win_complete. */
void gt_window_started(gt_call *call, MPI_Group targets)
{
    open_epoch(call, &gt_on(call)->targets, targets);
    signal_all(call, GT_OP_PROBE, POSTED_TAG, gt_on(call)->targets);
}

void gt_window_completed(gt_call *call)
{
    signal_all(call, GT_OP_RECV, POSTED_TAG, gt_on(call)->targets);
    signal_all(call, GT_OP_SEND_POST, COMPLETED_TAG, gt_on(call)->targets);
}
