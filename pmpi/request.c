#include "pmpi/request.h"

#include "pmpi/comm.h"
#include "pmpi/message.h"
#include "util/map.h"

#include <stdlib.h>

struct gt_request {
    MPI_Request handle;
    gt_comm *comm;
    uint64_t serial; /* 0 if the posting was dropped */
    int64_t posted, bytes;
    int32_t peer, tag;
    gt_direction direction;
    bool is_persistent, is_active, has_peer;
    atomic_bool is_cancelling;
    gt_request *next_spare;
};

static gt_map by_handle = GT_MAP_OF(gt_request *);
static gt_request *spares;

/* Stands for a request that came from a call which we do not record. */
static gt_request foreign;

/* Open MPI gives one shared handle to all that is complete at once, such as a short send. */
static MPI_Request complete_at_once;

void gt_requests_start_up(void)
{
    MPI_Request handles[2];
    for (int i = 0; i < 2; i++)
        PMPI_Isend(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_SELF, &handles[i]);
    complete_at_once = handles[0] == handles[1] ? handles[0] : MPI_REQUEST_NULL;
    for (int i = 0; i < 2; i++)
        PMPI_Wait(&handles[i], MPI_STATUS_IGNORE);
}

/* NULL when out of memory; its completion will then read as unmatched. */
static gt_request *remember(const gt_request *model)
{
    gt_mpi_lock();
    gt_request *request = spares ? spares : calloc(1, sizeof *request);
    gt_request **slot = request ? gt_map_try_put(&by_handle, (uintptr_t)model->handle) : NULL;
    if (slot) {
        spares = request->next_spare;
        *request = *model;
        request->comm->holders++;
        *slot = request;
    } else {
        spares = request;
    }
    gt_mpi_unlock();
    return slot ? request : NULL;
}

static void forget(gt_request *request)
{
    gt_mpi_lock();
    gt_request **slot = gt_map_get(&by_handle, (uintptr_t)request->handle);
    if (slot && *slot == request)
        gt_map_remove(&by_handle, (uintptr_t)request->handle);
    gt_comm_release(request->comm);
    request->next_spare = spares;
    spares = request;
    gt_mpi_unlock();
}

static gt_request describe(MPI_Request handle, gt_direction direction, MPI_Comm comm, int peer,
                           int tag, int64_t bytes)
{
    gt_comm *found = gt_comm_find(comm);
    return (gt_request){.handle = handle,
                        .comm = found,
                        .bytes = bytes,
                        .peer = gt_world_rank(found, peer),
                        .tag = tag == MPI_ANY_TAG ? GT_ANY : tag,
                        .direction = direction,
                        .has_peer = peer != MPI_PROC_NULL};
}

/* A dropped receive is counted only when it completes, as a wildcard has no channel before. */
static void activate(gt_call *call, gt_request *request, uint64_t serial)
{
    request->is_active = request->has_peer;
    if (!request->is_active)
        return;
    bool sends = request->direction == GT_SENDS;
    uint32_t comm = request->comm->number;
    bool recorded = gt_call_add(call, sends ? GT_OP_SEND_POST : GT_OP_RECV_POST, comm, serial,
                                request->peer, request->tag, request->bytes);
    request->serial = recorded ? serial : 0;
    request->posted = call->start;
    if (!recorded && sends)
        gt_skip_message(GT_OP_SEND, comm, request->peer, request->tag, call->start);
}

void gt_request_post(gt_call *call, MPI_Request handle, gt_direction direction, MPI_Comm comm,
                     int peer, int tag, int64_t bytes)
{
    gt_request request = describe(handle, direction, comm, peer, tag, bytes);
    bool is_complete = handle == complete_at_once;
    activate(call, &request, is_complete ? 0 : gt_next_serial());
    if (!is_complete)
        remember(&request);
}

void gt_request_prepare(gt_call *call, MPI_Request handle, gt_direction direction, MPI_Comm comm,
                        int peer, int tag, int64_t bytes)
{
    gt_request request = describe(handle, direction, comm, peer, tag, bytes);
    request.is_persistent = true;
    if (!remember(&request))
        gt_skip_give_up(call->start);
}

void gt_requests_find(int count, const MPI_Request *handles, gt_request **found)
{
    gt_mpi_lock();
    for (int i = 0; i < count; i++) {
        if (!handles || handles[i] == MPI_REQUEST_NULL || handles[i] == complete_at_once) {
            found[i] = NULL;
        } else {
            gt_request **slot = gt_map_get(&by_handle, (uintptr_t)handles[i]);
            found[i] = slot ? *slot : &foreign;
        }
    }
    gt_mpi_unlock();
}

static gt_request *find_own(MPI_Request handle)
{
    gt_request *request = NULL;
    gt_requests_find(1, &handle, &request);
    return request == &foreign ? NULL : request;
}

/* Open MPI replaces a request whose last message is still under way, as a buffered one can be. */
void gt_request_start(gt_call *call, gt_request *request, MPI_Request handle)
{
    if (!request || request == &foreign)
        return;
    if (handle != request->handle) {
        gt_request renamed = *request;
        renamed.handle = handle;
        gt_request *successor = remember(&renamed);
        forget(request);
        request = successor;
    }
    if (request)
        activate(call, request, gt_next_serial());
    else
        gt_skip_give_up(call->start);
}

bool gt_requests_are_idle(int count, gt_request *const *requests)
{
    for (int i = 0; i < count; i++)
        if (requests[i] && (!requests[i]->is_persistent || requests[i]->is_active))
            return false;
    return true;
}

void gt_request_cancelling(MPI_Request handle)
{
    gt_request *request = find_own(handle);
    if (request)
        request->is_cancelling = true;
}

static void add_unknown(gt_call *call)
{
    gt_call_add(call, GT_OP_UNKNOWN, 0, 0, GT_NOBODY, GT_NOBODY, -1);
}

static void record_outcome(gt_call *call, const gt_request *request, const MPI_Status *status,
                           int code)
{
    int cancelled = 0;
    if (request->is_cancelling)
        PMPI_Test_cancelled(status, &cancelled);
    bool sends = request->direction == GT_SENDS, arrived = !sends && !cancelled;
    gt_op op = cancelled ? GT_OP_CANCELLED : sends ? GT_OP_SEND_DONE : GT_OP_RECV_DONE;
    uint32_t comm = request->comm->number;
    int32_t peer = arrived ? gt_world_rank(request->comm, status->MPI_SOURCE) : request->peer;
    int32_t tag = arrived ? status->MPI_TAG : request->tag;
    if (request->serial) {
        int64_t bytes = arrived ? gt_received_bytes(status, code) : request->bytes;
        if (!gt_call_add(call, op, comm, request->serial, peer, tag, bytes) &&
            op != GT_OP_SEND_DONE)
            gt_skip_outcome(op, request->serial, peer, tag);
        return;
    }
    add_unknown(call);
    if (arrived)
        gt_skip_message(GT_OP_RECV, comm, peer, tag, request->posted);
    else if (sends && cancelled)
        gt_skip_give_up(request->posted);
}

void gt_request_complete(gt_call *call, gt_request *request, const MPI_Status *status, int code)
{
    if (!request)
        return;
    if (request == &foreign) {
        add_unknown(call);
        return;
    }
    if (request->is_active && gt_took_message(code))
        record_outcome(call, request, status, code);
    request->is_active = false;
    atomic_store_explicit(&request->is_cancelling, false, memory_order_relaxed);
    if (!request->is_persistent)
        forget(request);
}

/* A receive that is freed in flight never tells what it took. If it was being cancelled, not even
 * whether it took anything, so its channel can no longer be counted on. */
int gt_wrap_Request_free(MPI_Request *handle)
{
    GT_UNWOUND gt_call call;
    gt_request *request = handle ? find_own(*handle) : NULL;
    bool is_recorded = gt_call_begin(&call, GT_ID_Request_free);
    bool is_in_doubt =
        is_recorded && request && request->is_active &&
        (request->is_cancelling || (!request->serial && request->direction == GT_RECEIVES));
    int is_done = 0;
    MPI_Status status;
    if (is_in_doubt)
        PMPI_Request_get_status(*handle, &is_done, &status);
    int result = GT_NEXT(Request_free)(handle);
    if (is_recorded)
        gt_call_end(&call, GT_MPI_POST, 1);
    if (is_done)
        record_outcome(&call, request, &status, MPI_SUCCESS);
    else if (is_in_doubt)
        gt_skip_give_up(request->posted);
    if (request && result == MPI_SUCCESS)
        forget(request);
    return result;
}
