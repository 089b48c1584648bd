/* What a request stands for, and how its beginning and end are recorded. */
#ifndef GT_PMPI_POSTING_H
#define GT_PMPI_POSTING_H

#include "pmpi/comm.h"

typedef struct {
    /* A GT_OP_SEND_POST, GT_OP_RECV_POST, collective, GT_OP_READ or GT_OP_WRITE. */
    gt_action action;
    gt_comm *comm;        /* if the status's source has to be translated */
    uint64_t send_serial; /* of the other half of an exchange, if that was recorded */
    int64_t began;
    int32_t partitions; /* of a send, which is posted when the last of them is ready */
    bool has_action;    /* not so for MPI_PROC_NULL */
    bool is_persistent, is_active, is_recorded, has_ended;
    bool is_exchange;
    bool is_buffered;          /* a send that ends without its receiver, and travels afterwards */
    bool is_sized;             /* a receive whose `bytes` are known beforehand */
    bool is_among_collectives; /* a file access, whose `serial` is its position there */
} gt_posting;

#define GT_NO_POSTING ((gt_posting){.has_action = false})

/* Set at the first MPI_Cancel, which may come from another thread than the one that waits. */
extern atomic_bool gt_postings_may_be_cancelled;

static inline bool gt_posting_needs_status(const gt_posting *posting)
{
    return posting->has_action &&
           (posting->action.op == GT_OP_RECV_POST || posting->action.op == GT_OP_READ);
}

/* Keeps `comm` alive for as long as the request is. */
static inline void gt_posting_hold(const gt_posting *posting)
{
    if (posting->comm)
        posting->comm->holders++;
}

static inline void gt_posting_release(const gt_posting *posting)
{
    if (posting->comm)
        gt_comm_release(posting->comm);
}

static inline bool gt_posting_is_message(const gt_posting *posting)
{
    return posting->action.op == GT_OP_SEND_POST || posting->action.op == GT_OP_RECV_POST;
}

/* Records a send, or a blocking receive; or else counts it, and returns false. */
GT_INLINE bool gt_message_add(gt_call *call, const gt_action *action)
{
    if (gt_call_add(call, action))
        return true;
    if (action->op != GT_OP_PROBE)
        gt_skip_message(action->op == GT_OP_RECV ? GT_OP_RECV : GT_OP_SEND, action->comm,
                        action->peer, action->tag, (gt_interval){call->start, call->end});
    return false;
}

/* A read, like a receive, has its bytes where it ends. */
GT_INLINE void gt_posting_begin(gt_call *call, gt_posting *posting)
{
    posting->is_active = posting->has_action;
    if (!posting->is_active)
        return;
    posting->began = call->start;
    if (gt_posting_is_message(posting))
        posting->action.serial = gt_next_serial();
    else if (posting->is_persistent)
        posting->action.serial++;
    gt_action action = posting->action;
    if (gt_posting_needs_status(posting))
        action.bytes = 0;
    if (posting->is_among_collectives)
        action.serial = 0;
    if (posting->partitions)
        posting->is_recorded = true;
    else if (action.op == GT_OP_SEND_POST)
        posting->is_recorded = gt_message_add(call, &action);
    else
        posting->is_recorded = gt_call_add(call, &action);
    if (!posting->is_recorded && action.op == GT_OP_RECV_POST)
        gt_skip_receive(action.serial, action.comm, action.peer, action.tag,
                        (gt_interval){call->start, call->end});
}

/* `code` is the request's own error code. */
void gt_posting_end(gt_call *call, gt_posting *posting, const MPI_Status *status, int code);

/* Both at once, for what was complete when it was posted. */
void gt_posting_pass_slowly(gt_call *call, gt_posting posting);

GT_INLINE void gt_posting_pass(gt_call *call, const gt_posting *posting)
{
    if (posting->has_action && posting->action.op == GT_OP_SEND_POST && !posting->is_buffered)
        gt_message_add(call, &posting->action); /* with serial 0 */
    else
        gt_posting_pass_slowly(call, *posting);
}

#endif
