#include "pmpi/posting.h"

#include "pmpi/data.h"
#include "pmpi/message.h"

atomic_bool gt_postings_may_be_cancelled;

static void end_file_access(gt_call *call, const gt_posting *posting, const MPI_Status *status,
                            int code)
{
    gt_action action = posting->action;
    if (posting->is_among_collectives)
        gt_call_add_mark(call, GT_OP_COLLECTIVE_DONE, action.comm, action.serial);
    action.serial = 0;
    action.bytes = action.op == GT_OP_READ ? gt_bytes_read(action.bytes, status, code) : 0;
    gt_call_add(call, &action);
}

/* What a receive took. MPICH gives an exchange the status of some earlier request. */
static void read_status(const gt_posting *posting, const MPI_Status *status, int code,
                        gt_action *done)
{
#ifndef OPEN_MPI
    if (posting->is_exchange) {
        done->bytes = -1;
        return;
    }
#endif
    if (done->peer == GT_ANY)
        done->peer =
            posting->comm ? gt_world_rank(posting->comm, status->MPI_SOURCE) : status->MPI_SOURCE;
    if (done->tag == GT_ANY)
        done->tag = status->MPI_TAG;
    if (!posting->is_sized)
        done->bytes = gt_received_bytes(status, code);
}

static void end_message(gt_call *call, const gt_posting *posting, const MPI_Status *status,
                        int code)
{
    int is_cancelled = 0;
    if (gt_postings_may_be_cancelled && !posting->is_exchange && !posting->is_sized &&
        !posting->partitions)
        gt_mpi.Test_cancelled(status, &is_cancelled);
    gt_action done = posting->action;
    bool sends = done.op == GT_OP_SEND_POST, has_arrived = !sends && !is_cancelled;
    done.op = is_cancelled ? GT_OP_CANCELLED : sends ? GT_OP_SEND_DONE : GT_OP_RECV_DONE;
    if (has_arrived)
        read_status(posting, status, code, &done);
    if (posting->is_buffered && !is_cancelled) {
        done.op = GT_OP_FREED;
        done.bytes = 0;
    }
    if (!posting->is_recorded &&
        (sends || gt_skip_receive_ended(done.op, done.serial, done.peer, done.tag))) {
        gt_call_add_unknown(call);
        if (sends && is_cancelled)
            gt_skip_give_up(posting->began);
    } else if (!gt_call_add(call, &done) && (!sends || is_cancelled)) {
        gt_skip_outcome(done.op, done.serial, done.peer, done.tag);
    }
}

void gt_posting_end(gt_call *call, gt_posting *posting, const MPI_Status *status, int code)
{
    bool was_active = posting->is_active;
    posting->is_active = false;
    posting->has_ended = true;
    if (!was_active)
        return;
    if (gt_op_is_collective(posting->action.op))
        gt_call_add_mark(call, GT_OP_COLLECTIVE_DONE, posting->action.comm, posting->action.serial);
    else if (!gt_posting_is_message(posting))
        end_file_access(call, posting, status, code);
    else if (gt_took_message(code))
        end_message(call, posting, status, code);
    if (posting->send_serial)
        gt_call_add_mark(call, GT_OP_SEND_DONE, posting->action.comm, posting->send_serial);
}

void gt_posting_pass_slowly(gt_call *call, gt_posting posting)
{
    gt_posting_begin(call, &posting);
    gt_posting_end(call, &posting, &(MPI_Status){0}, MPI_SUCCESS);
}
