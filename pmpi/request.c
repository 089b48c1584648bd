#include "pmpi/request.h"

#include "pmpi/message.h"

enum { FREE, WRITING, POSTED, CLAIMED, PHASES };

/* Libraries give one shared handle to much that is complete at once, such as short sends. One is
 * found at the start. Others, as with UCX, show by coming again before they were waited for. */
enum { UNSHARED, SEEN_SHARED, SHARED };

static gt_handles requests, messages;

static gt_request *add(gt_handles *table, uint64_t key)
{
    gt_request *request = gt_handles_find(table, key);
    return request ? request : gt_handles_add(table, key, sizeof *request);
}

gt_request *gt_request_find(MPI_Request handle)
{
    return gt_handles_find(&requests, GT_KEY(handle));
}

void gt_requests_start_up(void)
{
    MPI_Request handles[2];
    for (int i = 0; i < 2; i++)
        gt_mpi.Isend(NULL, 0, MPI_BYTE, MPI_PROC_NULL, 0, MPI_COMM_SELF, &handles[i]);
    gt_request *shared = handles[0] == handles[1] ? add(&requests, GT_KEY(handles[0])) : NULL;
    if (shared)
        shared->sharing = SHARED;
    for (int i = 0; i < 2; i++)
        gt_mpi.Wait(&handles[i], MPI_STATUS_IGNORE);
}

static uint64_t with_phase(uint64_t state, unsigned phase)
{
    return state / PHASES * PHASES + phase;
}

/* False if another thread changed it first. */
static bool change(gt_request *request, uint64_t from, uint64_t to)
{
    if (gt_mpi_threaded)
        return atomic_compare_exchange_strong(&request->state, &from, to);
    if (atomic_load_explicit(&request->state, memory_order_relaxed) != from)
        return false;
    atomic_store_explicit(&request->state, to, memory_order_relaxed);
    return true;
}

/* Takes the handle for a new posting, unless an earlier one has it still. */
static bool reserve(gt_request *request)
{
    for (;;) {
        uint64_t state = request->state;
        if (state % PHASES == WRITING || state % PHASES == POSTED)
            return false;
        if (change(request, state, with_phase(state + PHASES, WRITING)))
            return true;
    }
}

void gt_request_publish(gt_request *request)
{
    uint64_t state = request->state;
    atomic_store_explicit(&request->sharing, UNSHARED, memory_order_relaxed);
    atomic_store_explicit(&request->polled_since, 0, memory_order_relaxed);
    atomic_store_explicit(&request->is_cancelling, false, memory_order_relaxed);
    atomic_store_explicit(&request->state, with_phase(state + PHASES, POSTED),
                          memory_order_release);
}

/* A handle that only seems shared, because its end escaped us, is told by not being complete. */
static bool is_complete_at_once(gt_request *request, bool needs_status, MPI_Request handle)
{
    uint8_t sharing = atomic_load_explicit(&request->sharing, memory_order_relaxed);
    if (sharing == UNSHARED && reserve(request))
        return false;
    if (needs_status)
        return false;
    int is_complete = sharing == SHARED;
    if (!is_complete) {
        gt_mpi.Request_get_status(handle, &is_complete, MPI_STATUS_IGNORE);
        request->sharing = is_complete ? SEEN_SHARED : UNSHARED;
    }
    return is_complete;
}

gt_request *gt_request_take(MPI_Request handle, bool needs_status, bool *is_complete)
{
    gt_request *request = add(&requests, GT_KEY(handle));
    *is_complete = request && is_complete_at_once(request, needs_status, handle);
    return request;
}

void gt_request_continue(gt_posting posting, MPI_Request handle)
{
    bool is_complete = false;
    gt_request *request = gt_request_take(handle, gt_posting_needs_status(&posting), &is_complete);
    if (!is_complete)
        gt_request_store(request, &posting);
}

void gt_request_prepare(gt_posting posting, MPI_Request handle)
{
    posting.is_persistent = true;
    gt_posting_hold(&posting);
    gt_request_store(add(&requests, GT_KEY(handle)), &posting);
}

void gt_message_prepare(gt_call *call, gt_posting posting, int64_t room, MPI_Request handle)
{
    const gt_action *action = &posting.action;
    int64_t sent = posting.has_action && action->op == GT_OP_SEND_POST ? action->bytes : -1;
    int64_t received = posting.has_action && action->op == GT_OP_RECV_POST ? room : -1;
    gt_call_add(call, &(gt_action){(uint64_t)received, sent, action->comm, action->peer,
                                   action->tag, GT_OP_SIZES, GT_MEMORY_UNKNOWN});
    gt_request_prepare(posting, handle);
}

void gt_request_exchange(gt_call *call, gt_posting send, gt_posting receive, MPI_Request handle)
{
    send.is_exchange = receive.is_exchange = true;
    if (!receive.has_action) {
        gt_request_post(call, send, handle);
        return;
    }
    gt_posting_begin(call, &send);
    receive.send_serial = send.is_recorded ? send.action.serial : 0;
    gt_request_post(call, receive, handle);
}

GT_INLINE void claim_one(gt_request *request, gt_claim *claim)
{
    claim->state = request ? atomic_load_explicit(&request->state, memory_order_acquire) : FREE;
    bool is_shared = request && (atomic_load_explicit(&request->sharing, memory_order_relaxed) ||
                                 claim->state % PHASES == WRITING);
    claim->is_foreign = !is_shared && claim->state % PHASES == FREE;
    claim->request = is_shared || claim->is_foreign ? NULL : request;
    claim->polled_since = 0;
    if (!claim->request)
        return;
    claim->posting = request->posting;
    if (claim->posting.is_active)
        claim->polled_since = atomic_load_explicit(&request->polled_since, memory_order_relaxed);
    claim->state = with_phase(claim->state, CLAIMED);
    atomic_store_explicit(&request->state, claim->state, memory_order_release);
}

void gt_requests_claim(int count, const MPI_Request *handles, gt_claim *claims)
{
    for (int i = 0; i < count; i++) {
        bool is_null = !handles || handles[i] == MPI_REQUEST_NULL;
        claim_one(is_null ? NULL : gt_request_find(handles[i]), &claims[i]);
        claims[i].is_foreign = claims[i].is_foreign && !is_null;
    }
}

bool gt_claims_are_idle(int count, const gt_claim *claims)
{
    for (int i = 0; i < count; i++) {
        const gt_posting *posting = claims[i].request ? &claims[i].posting : NULL;
        bool is_due =
            posting && (posting->is_persistent ? posting->is_active : !posting->has_ended);
        if (is_due || claims[i].is_foreign)
            return false;
    }
    return true;
}

static void give_back(const gt_claim *claim)
{
    change(claim->request, claim->state, with_phase(claim->state, FREE));
}

void gt_message_matched(gt_call *call, const MPI_Status *status, MPI_Message handle)
{
    gt_posting posting = gt_incoming(call, status->MPI_SOURCE, status->MPI_TAG, NULL);
    gt_posting_begin(call, &posting);
    if (posting.has_action)
        gt_request_store(add(&messages, GT_KEY(handle)), &posting);
}

/* The entry is left as it is, for the program to try again if MPI refuses its arguments. */
gt_posting gt_message_take(const MPI_Message *handle, const void *buffer, const gt_call *call)
{
    gt_claim claim;
    claim_one(handle ? gt_handles_find(&messages, GT_KEY(*handle)) : NULL, &claim);
    if (!claim.request)
        return GT_NO_POSTING;
    claim.posting.action.memory = gt_locate(buffer, call->start);
    return claim.posting;
}

/* Open MPI replaces a request whose last message is still under way, as a buffered one can be. */
void gt_request_start(gt_call *call, gt_claim *claim, MPI_Request handle)
{
    gt_request *request = claim->request;
    if (!request) {
        if (claim->is_foreign)
            gt_skip_give_up(call->start);
        return;
    }
    gt_posting_begin(call, &claim->posting);
    if (GT_KEY(handle) != request->handle.key) {
        give_back(claim);
        request = add(&requests, GT_KEY(handle));
    }
    gt_request_store(request, &claim->posting);
    if (request && claim->posting.partitions)
        request->unready = claim->posting.partitions;
}

void gt_request_cancelling(const MPI_Request *handle)
{
    gt_request *request = handle ? gt_request_find(*handle) : NULL;
    gt_postings_may_be_cancelled = true;
    if (request)
        request->is_cancelling = true;
}

void gt_request_complete(gt_call *call, gt_claim *claim, const MPI_Status *status, int code,
                         bool is_kept)
{
    if (claim->is_foreign)
        gt_call_add_unknown(call);
    if (!claim->request)
        return;
    gt_posting *posting = &claim->posting;
    gt_posting_end(call, posting, status, code);
    if (!is_kept && !posting->is_persistent) {
        gt_posting_release(posting);
        give_back(claim);
    } else {
        /* This read puts us after any threads that made partitions ready. */
        (void)atomic_load(&claim->request->unready);
        gt_request_store(claim->request, posting);
    }
}

/* A receive that is freed in flight never tells what it took. If it was being cancelled, not even
 * whether it took anything, so its channel can no longer be counted on. */
int gt_wrap_MPI_Request_free(MPI_Request *handle)
{
    __auto_type next = GT_NEXT(MPI_Request_free);
    GT_UNWOUND gt_call call;
    if (!gt_call_begin(&call, GT_ID_MPI_Request_free))
        return next(handle);
    gt_claim claim;
    gt_requests_claim(1, handle, &claim);
    gt_posting *posting = &claim.posting;
    bool is_in_doubt = claim.request && posting->is_active && claim.request->is_cancelling;
    int is_done = 0;
    MPI_Status status;
    if (is_in_doubt)
        gt_mpi.Request_get_status(*handle, &is_done, &status);
    int result = next(handle);
    gt_call_end(&call, GT_MPI_POST, 1);
    if (!claim.request || result != MPI_SUCCESS)
        return result;
    if (is_done)
        gt_posting_end(&call, posting, &status, MPI_SUCCESS);
    else if (is_in_doubt)
        gt_skip_give_up(posting->began);
    else if (posting->is_active && posting->is_recorded && posting->action.op <= GT_OP_RECV_POST)
        gt_call_add_mark(&call, GT_OP_FREED, posting->action.comm, posting->action.serial);
    gt_posting_release(posting);
    give_back(&claim);
    return result;
}
