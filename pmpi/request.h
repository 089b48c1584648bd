/* What is in flight, by request handle, with no lock. Any thread may call.
 *
 * Once MPI has completed a request, it may give the handle to another thread before we have looked
 * at it. So a call that may complete requests claims them first, which copies what they stand for.
 */
#ifndef GT_PMPI_REQUEST_H
#define GT_PMPI_REQUEST_H

#include "pmpi/handles.h"
#include "pmpi/posting.h"

typedef struct {
    gt_handle handle;
    _Atomic uint64_t state; /* a phase, and above it the number of postings with this handle */
    _Atomic uint8_t sharing;
    atomic_bool is_cancelling;
    _Atomic int64_t unready; /* partitions */
    _Atomic int64_t polled_since;
    gt_posting posting;
} gt_request;

/* After MPI_Init. */
void gt_requests_start_up(void);

/* Takes the handle for a new posting, unless that `*is_complete` at once. NULL without memory. */
gt_request *gt_request_take(MPI_Request handle, bool needs_status, bool *is_complete);
void gt_request_publish(gt_request *request);

/* Without memory the request stays unknown, and so does what a receive will take. */
GT_INLINE void gt_request_store(gt_request *request, const gt_posting *posting)
{
    if (request) {
        request->posting = *posting;
        gt_request_publish(request);
    } else if (posting->is_persistent || (posting->has_action && !posting->is_recorded)) {
        gt_skip_give_up(gt_clock());
    }
}

/* A request that is now active. It is inline so that the posting is never copied in memory. */
GT_INLINE void gt_request_post(gt_call *call, gt_posting posting, MPI_Request handle)
{
    bool is_complete = false;
    gt_request *request = gt_request_take(handle, gt_posting_needs_status(&posting), &is_complete);
    if (is_complete) {
        gt_posting_pass(call, &posting);
        return;
    }
    gt_posting_hold(&posting);
    gt_posting_begin(call, &posting);
    gt_request_store(request, &posting);
}

/* A persistent one that is not yet active. */
void gt_request_prepare(gt_posting posting, MPI_Request handle);

/* Prepares a send, or a receive of at most `room` bytes, and records its arguments. */
void gt_message_prepare(gt_call *call, gt_posting posting, int64_t room, MPI_Request handle);

/* One request for both. */
void gt_request_exchange(gt_call *call, gt_posting send, gt_posting receive, MPI_Request handle);

/* A request for something whose posting is recorded already. */
void gt_request_continue(gt_posting posting, MPI_Request handle);

/* A matched probe takes its message out of MPI's order, and so counts as posting the receive. */
void gt_message_matched(gt_call *call, const MPI_Status *status, MPI_Message handle);

/* Before the call that receives such a message into `buffer`. */
gt_posting gt_message_take(const MPI_Message *handle, const void *buffer, const gt_call *call);

/* NULL if we never saw that handle. */
gt_request *gt_request_find(MPI_Request handle);

/* `call` polls for it, and it is still the program's. `request` may be NULL. */
static inline void gt_request_polled(gt_request *request, const gt_call *call)
{
    if (request && !atomic_load_explicit(&request->polled_since, memory_order_relaxed))
        atomic_store_explicit(&request->polled_since, call->start, memory_order_relaxed);
}

/* Before the real MPI_Cancel. */
void gt_request_cancelling(const MPI_Request *handle);

typedef struct {
    gt_request *request; /* NULL if there is nothing of ours to end */
    bool is_foreign;     /* it came from a call that we do not record */
    uint64_t state;
    int64_t polled_since; /* 0 if no poll for it has failed */
    gt_posting posting;
} gt_claim;

void gt_requests_claim(int count, const MPI_Request *handles, gt_claim *claims);

/* Whether all of these are null or inactive, so that there is nothing to complete. */
bool gt_claims_are_idle(int count, const gt_claim *claims);

/* `handle` is what the request is called now that it has been started. */
void gt_request_start(gt_call *call, gt_claim *claim, MPI_Request handle);

/* `code` is the request's own error code. With `is_kept`, the handle is still the program's. */
void gt_request_complete(gt_call *call, gt_claim *claim, const MPI_Status *status, int code,
                         bool is_kept);

#endif
