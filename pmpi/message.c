#include "pmpi/message.h"

#include "pmpi/comm.h"

bool gt_took_message(int code)
{
    int class = code;
    if (code != MPI_SUCCESS)
        PMPI_Error_class(code, &class);
    return class == MPI_SUCCESS || class == MPI_ERR_TRUNCATE;
}

/* We never learn the error, and a receive that was too small has taken its message. */
void gt_call_thrown(gt_call *call)
{
    gt_call_end(call, GT_MPI_OTHER, 0);
    switch (call->name - GT_NAMES_MPI) {
    case GT_ID_Recv:
    case GT_ID_Sendrecv:
    case GT_ID_Sendrecv_replace:
    case GT_ID_Wait:
    case GT_ID_Waitall:
    case GT_ID_Waitany:
    case GT_ID_Waitsome:
    case GT_ID_Test:
    case GT_ID_Testall:
    case GT_ID_Testany:
    case GT_ID_Testsome:
        gt_skip_give_up(call->start);
        break;
    default:
        break;
    }
}

int64_t gt_received_bytes(const MPI_Status *status, int code)
{
    MPI_Count bytes = -1;
    if (code == MPI_SUCCESS)
        PMPI_Get_elements_x(status, MPI_BYTE, &bytes);
    return bytes < 0 ? -1 : bytes;
}

static void add(gt_call *call, gt_op op, MPI_Comm handle, int peer, int tag, int64_t bytes)
{
    if (peer == MPI_PROC_NULL)
        return;
    const gt_comm *comm = gt_comm_find(handle);
    peer = gt_world_rank(comm, peer);
    if (!gt_call_add(call, op, comm->number, 0, peer, tag, bytes) && op != GT_OP_PROBE)
        gt_skip_message(op, comm->number, peer, tag, call->start);
}

void gt_sent(gt_call *call, MPI_Comm handle, int dest, int tag, int64_t bytes)
{
    add(call, GT_OP_SEND, handle, dest, tag, bytes);
}

/* Ends a call that receives or probes. The status has the true source and tag. */
static int end_receive(gt_call *call, gt_op op, MPI_Comm comm, const MPI_Status *status, int result)
{
    gt_call_end(call, GT_MPI_COMPLETE, 2);
    if (gt_took_message(result))
        add(call, op, comm, status->MPI_SOURCE, status->MPI_TAG, gt_received_bytes(status, result));
    return result;
}

static int end_poll(gt_call *call, gt_op op, MPI_Comm comm, const int *flag,
                    const MPI_Status *status, int result)
{
    if (result != MPI_SUCCESS || *flag)
        return end_receive(call, op, comm, status, result);
    gt_call_fold(call);
    return result;
}

/* A status of the wrapper's own where the program wants none. */
#define OR_OWN(status) ((status) == MPI_STATUS_IGNORE ? &own : (status))

int gt_wrap_Recv(void *buf, int count, MPI_Datatype type, int source, int tag, MPI_Comm comm,
                 MPI_Status *status)
{
    GT_UNWOUND gt_call call;
    MPI_Status own;
    bool is_recorded = gt_call_begin(&call, GT_ID_Recv);
    int result = GT_NEXT(Recv)(buf, count, type, source, tag, comm, OR_OWN(status));
    return is_recorded ? end_receive(&call, GT_OP_RECV, comm, OR_OWN(status), result) : result;
}

int gt_wrap_Sendrecv(const void *sbuf, int scount, MPI_Datatype stype, int dest, int stag,
                     void *rbuf, int rcount, MPI_Datatype rtype, int source, int rtag,
                     MPI_Comm comm, MPI_Status *status)
{
    GT_UNWOUND gt_call call;
    MPI_Status own;
    bool is_recorded = gt_call_begin(&call, GT_ID_Sendrecv);
    int result = GT_NEXT(Sendrecv)(sbuf, scount, stype, dest, stag, rbuf, rcount, rtype, source,
                                   rtag, comm, OR_OWN(status));
    if (is_recorded &&
        gt_took_message(end_receive(&call, GT_OP_RECV, comm, OR_OWN(status), result)))
        gt_sent(&call, comm, dest, stag, gt_bytes(scount, stype));
    return result;
}

int gt_wrap_Sendrecv_replace(void *buf, int count, MPI_Datatype type, int dest, int stag,
                             int source, int rtag, MPI_Comm comm, MPI_Status *status)
{
    GT_UNWOUND gt_call call;
    MPI_Status own;
    bool is_recorded = gt_call_begin(&call, GT_ID_Sendrecv_replace);
    int result =
        GT_NEXT(Sendrecv_replace)(buf, count, type, dest, stag, source, rtag, comm, OR_OWN(status));
    if (is_recorded &&
        gt_took_message(end_receive(&call, GT_OP_RECV, comm, OR_OWN(status), result)))
        gt_sent(&call, comm, dest, stag, gt_bytes(count, type));
    return result;
}

int gt_wrap_Probe(int source, int tag, MPI_Comm comm, MPI_Status *status)
{
    GT_UNWOUND gt_call call;
    MPI_Status own;
    bool is_recorded = gt_call_begin(&call, GT_ID_Probe);
    int result = GT_NEXT(Probe)(source, tag, comm, OR_OWN(status));
    return is_recorded ? end_receive(&call, GT_OP_PROBE, comm, OR_OWN(status), result) : result;
}

int gt_wrap_Iprobe(int source, int tag, MPI_Comm comm, int *flag, MPI_Status *status)
{
    GT_UNWOUND gt_call call;
    MPI_Status own;
    bool is_recorded = gt_call_begin(&call, GT_ID_Iprobe);
    int result = GT_NEXT(Iprobe)(source, tag, comm, flag, OR_OWN(status));
    return is_recorded ? end_poll(&call, GT_OP_PROBE, comm, flag, OR_OWN(status), result) : result;
}

int gt_wrap_Mprobe(int source, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status)
{
    GT_UNWOUND gt_call call;
    MPI_Status own;
    bool is_recorded = gt_call_begin(&call, GT_ID_Mprobe);
    int result = GT_NEXT(Mprobe)(source, tag, comm, message, OR_OWN(status));
    return is_recorded ? end_receive(&call, GT_OP_RECV, comm, OR_OWN(status), result) : result;
}

int gt_wrap_Improbe(int source, int tag, MPI_Comm comm, int *flag, MPI_Message *message,
                    MPI_Status *status)
{
    GT_UNWOUND gt_call call;
    MPI_Status own;
    bool is_recorded = gt_call_begin(&call, GT_ID_Improbe);
    int result = GT_NEXT(Improbe)(source, tag, comm, flag, message, OR_OWN(status));
    return is_recorded ? end_poll(&call, GT_OP_RECV, comm, flag, OR_OWN(status), result) : result;
}
