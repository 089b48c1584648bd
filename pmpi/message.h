/* Sends, receives and probes. All of this follows a call that MPI has accepted. */
#ifndef GT_PMPI_MESSAGE_H
#define GT_PMPI_MESSAGE_H

#include "pmpi/data.h"
#include "pmpi/posting.h"

GT_INLINE gt_posting gt_outgoing(gt_call *call, int dest, int tag, gt_data data)
{
    const gt_comm *comm = gt_on(call);
    return (gt_posting){.action = {0, data.bytes, comm->number, gt_world_rank(comm, dest), tag,
                                   GT_OP_SEND_POST, data.memory},
                        .has_action = dest != MPI_PROC_NULL};
}

GT_INLINE gt_posting gt_buffered(gt_posting send)
{
    send.is_buffered = true;
    return send;
}

GT_INLINE gt_posting gt_incoming(gt_call *call, int source, int tag, const void *buffer)
{
    gt_comm *comm = gt_on(call);
    return (gt_posting){.action = {0, 0, comm->number, gt_world_rank(comm, source),
                                   tag == MPI_ANY_TAG ? GT_ANY : tag, GT_OP_RECV_POST,
                                   gt_locate(buffer, call->end)},
                        .comm = source == MPI_ANY_SOURCE && comm != &gt_world ? comm : NULL,
                        .has_action = source != MPI_PROC_NULL};
}

/* Blocking calls. The status has the true source and tag. */
GT_INLINE void gt_sent(gt_call *call, gt_posting send)
{
    send.action.op = GT_OP_SEND;
    if (send.has_action)
        gt_message_add(call, &send.action);
}

void gt_received(gt_call *call, const void *buffer, const MPI_Status *status, int code);
void gt_probed(gt_call *call, const MPI_Status *status);

/* A probe that may fail, before the real call; and a call that found a message with these same
 * arguments, before its ops. */
void gt_probing(const gt_call *call, int source, int tag);
void gt_probes_end(gt_call *call, int source, int tag);

/* Whether a receive that ended with this code took a message: a truncated one did. */
static inline bool gt_took_message(int code)
{
    return code == MPI_SUCCESS || gt_error_class(code) == MPI_ERR_TRUNCATE;
}

#endif
