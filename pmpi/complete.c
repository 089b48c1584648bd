/* The calls that take requests by the batch: the Start, Wait and Test families. */
#include "pmpi/message.h"
#include "pmpi/request.h"

#include <pthread.h>
#include <stdlib.h>

enum { FEW = 32 };

/* One call's requests, and statuses for when the program wants none. */
typedef struct {
    gt_call call;
    int count;
    gt_request **requests;
    MPI_Status *statuses;
    gt_request *few_requests[FEW];
    MPI_Status few_statuses[FEW];
} batch;

/* Room for larger batches. It grows a few times in a thread's life, and is then reused. */
static GT_THREAD_LOCAL void *scratch;
static GT_THREAD_LOCAL int scratch_count;
static pthread_key_t scratch_key;
static bool has_scratch_key;

static void free_scratch(void *unused)
{
    (void)unused;
    free(scratch);
    scratch = NULL;
    scratch_count = 0;
}

static void create_scratch_key(void)
{
    has_scratch_key = pthread_key_create(&scratch_key, free_scratch) == 0;
}

static bool grow_scratch(int count)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    void *larger = realloc(scratch, (size_t)count * (sizeof(void *) + sizeof(MPI_Status)));
    if (!larger)
        return false;
    scratch = larger;
    scratch_count = count;
    pthread_once(&once, create_scratch_key);
    if (has_scratch_key)
        pthread_setspecific(scratch_key, scratch);
    return true;
}

/* False if the call is to be passed on unrecorded. `statuses` is NULL if the program has none. */
static bool begin(batch *wait, gt_call_id id, int count, const MPI_Request *handles,
                  MPI_Status *statuses)
{
    if (!gt_call_begin(&wait->call, id))
        return false;
    if (count > FEW && count > scratch_count && !grow_scratch(count)) {
        gt_call_leave(&wait->call);
        gt_lose(wait->call.start, wait->call.end);
        gt_skip_give_up(wait->call.start);
        return false;
    }
    wait->count = count;
    wait->requests = count > FEW ? scratch : wait->few_requests;
    wait->statuses = statuses      ? statuses
                     : count > FEW ? (MPI_Status *)(wait->requests + count)
                                   : wait->few_statuses;
    gt_requests_find(count, handles, wait->requests);
    return true;
}

static MPI_Status *one(MPI_Status *status)
{
    return status == MPI_STATUS_IGNORE ? NULL : status;
}

static MPI_Status *many(MPI_Status *statuses)
{
    return statuses == MPI_STATUSES_IGNORE ? NULL : statuses;
}

/* A loop that polls several requests goes on testing those that have finished. MPI calls that a
 * success, but recording it would break the fold on every round. */
static bool has_failed(const batch *wait, int result, const int *found)
{
    return result == MPI_SUCCESS &&
           (!*found || (gt_self.folding && gt_requests_are_idle(wait->count, wait->requests)));
}

static int end_failed_poll(batch *wait)
{
    gt_call_fold(&wait->call);
    return MPI_SUCCESS;
}

/* At most the request at `*index` completed. */
static int end_one(batch *wait, const int *index, int result)
{
    gt_call_end(&wait->call, GT_MPI_COMPLETE, 1);
    if (gt_took_message(result) && *index >= 0 && *index < wait->count)
        gt_request_complete(&wait->call, wait->requests[*index], wait->statuses, result);
    return result;
}

/* `*done` requests completed: those at `indices`, or without them, all. */
static int end_some(batch *wait, const int *done, const int *indices, int result)
{
    bool has_outcomes = result == MPI_SUCCESS || result == MPI_ERR_IN_STATUS;
    int count = has_outcomes && *done != MPI_UNDEFINED ? *done : 0;
    gt_call_end(&wait->call, GT_MPI_COMPLETE, (size_t)count);
    for (int i = 0; i < count; i++) {
        int code = result == MPI_SUCCESS ? MPI_SUCCESS : wait->statuses[i].MPI_ERROR;
        if (code != MPI_ERR_PENDING)
            gt_request_complete(&wait->call, wait->requests[indices ? indices[i] : i],
                                &wait->statuses[i], code);
    }
    return result;
}

static int end_start(batch *start, const MPI_Request *handles, int result)
{
    int count = result == MPI_SUCCESS ? start->count : 0;
    gt_call_end(&start->call, GT_MPI_POST, (size_t)count);
    for (int i = 0; i < count; i++)
        gt_request_start(&start->call, start->requests[i], handles[i]);
    return result;
}

int gt_wrap_Start(MPI_Request *request)
{
    GT_UNWOUND batch start;
    if (!begin(&start, GT_ID_Start, 1, request, NULL))
        return GT_NEXT(Start)(request);
    return end_start(&start, request, GT_NEXT(Start)(request));
}

int gt_wrap_Startall(int count, MPI_Request *requests)
{
    GT_UNWOUND batch start;
    if (!begin(&start, GT_ID_Startall, count, requests, NULL))
        return GT_NEXT(Startall)(count, requests);
    return end_start(&start, requests, GT_NEXT(Startall)(count, requests));
}

static const int first = 0;

int gt_wrap_Wait(MPI_Request *request, MPI_Status *status)
{
    GT_UNWOUND batch wait;
    if (!begin(&wait, GT_ID_Wait, 1, request, one(status)))
        return GT_NEXT(Wait)(request, status);
    return end_one(&wait, &first, GT_NEXT(Wait)(request, wait.statuses));
}

int gt_wrap_Test(MPI_Request *request, int *flag, MPI_Status *status)
{
    GT_UNWOUND batch wait;
    if (!begin(&wait, GT_ID_Test, 1, request, one(status)))
        return GT_NEXT(Test)(request, flag, status);
    int result = GT_NEXT(Test)(request, flag, wait.statuses);
    return has_failed(&wait, result, flag) ? end_failed_poll(&wait)
                                           : end_one(&wait, &first, result);
}

int gt_wrap_Waitany(int count, MPI_Request *requests, int *index, MPI_Status *status)
{
    GT_UNWOUND batch wait;
    if (!begin(&wait, GT_ID_Waitany, count, requests, one(status)))
        return GT_NEXT(Waitany)(count, requests, index, status);
    return end_one(&wait, index, GT_NEXT(Waitany)(count, requests, index, wait.statuses));
}

int gt_wrap_Testany(int count, MPI_Request *requests, int *index, int *flag, MPI_Status *status)
{
    GT_UNWOUND batch wait;
    if (!begin(&wait, GT_ID_Testany, count, requests, one(status)))
        return GT_NEXT(Testany)(count, requests, index, flag, status);
    int result = GT_NEXT(Testany)(count, requests, index, flag, wait.statuses);
    return has_failed(&wait, result, flag) ? end_failed_poll(&wait) : end_one(&wait, index, result);
}

int gt_wrap_Waitall(int count, MPI_Request *requests, MPI_Status *statuses)
{
    GT_UNWOUND batch wait;
    if (!begin(&wait, GT_ID_Waitall, count, requests, many(statuses)))
        return GT_NEXT(Waitall)(count, requests, statuses);
    return end_some(&wait, &count, NULL, GT_NEXT(Waitall)(count, requests, wait.statuses));
}

int gt_wrap_Testall(int count, MPI_Request *requests, int *flag, MPI_Status *statuses)
{
    GT_UNWOUND batch wait;
    if (!begin(&wait, GT_ID_Testall, count, requests, many(statuses)))
        return GT_NEXT(Testall)(count, requests, flag, statuses);
    int result = GT_NEXT(Testall)(count, requests, flag, wait.statuses);
    return has_failed(&wait, result, flag) ? end_failed_poll(&wait)
                                           : end_some(&wait, &count, NULL, result);
}

int gt_wrap_Waitsome(int count, MPI_Request *requests, int *done, int *indices,
                     MPI_Status *statuses)
{
    GT_UNWOUND batch wait;
    if (!begin(&wait, GT_ID_Waitsome, count, requests, many(statuses)))
        return GT_NEXT(Waitsome)(count, requests, done, indices, statuses);
    int result = GT_NEXT(Waitsome)(count, requests, done, indices, wait.statuses);
    return end_some(&wait, done, indices, result);
}

int gt_wrap_Testsome(int count, MPI_Request *requests, int *done, int *indices,
                     MPI_Status *statuses)
{
    GT_UNWOUND batch wait;
    if (!begin(&wait, GT_ID_Testsome, count, requests, many(statuses)))
        return GT_NEXT(Testsome)(count, requests, done, indices, statuses);
    int result = GT_NEXT(Testsome)(count, requests, done, indices, wait.statuses);
    return has_failed(&wait, result, done) ? end_failed_poll(&wait)
                                           : end_some(&wait, done, indices, result);
}
