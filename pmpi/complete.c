/* The calls that take requests by the batch: the Start, Wait and Test families. */
#include "pmpi/await.h"
#include "pmpi/message.h"
#include "pmpi/request.h"

#include <pthread.h>
#include <stdlib.h>

enum { FEW = 16 };

/* One call's requests, and statuses for when the program wants none. */
typedef struct {
    gt_call call;
    int count;
    bool keeps; /* it only looks, and leaves the requests to the program */
    bool has_own_statuses;
    gt_claim *claims;
    MPI_Status *statuses;
    gt_claim few_claims[FEW];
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
    void *larger = realloc(scratch, (size_t)count * (sizeof(gt_claim) + sizeof(MPI_Status)));
    if (!larger)
        return false;
    scratch = larger;
    scratch_count = count;
    pthread_once(&once, create_scratch_key);
    if (has_scratch_key)
        pthread_setspecific(scratch_key, scratch);
    return true;
}

/* False if the call is to be passed on unrecorded. */
GT_INLINE bool claim(batch *wait, int count, const MPI_Request *handles)
{
    if (count > FEW && count > scratch_count && !grow_scratch(count)) {
        gt_call_leave(&wait->call, gt_clock());
        gt_lose(wait->call.start, wait->call.end);
        gt_skip_give_up(wait->call.start);
        return false;
    }
    wait->call.receives = true;
    wait->count = count;
    wait->claims = count > FEW ? scratch : wait->few_claims;
    wait->statuses = count > FEW ? (MPI_Status *)(wait->claims + count) : wait->few_statuses;
    gt_requests_claim(count, handles, wait->claims);
    return true;
}

/* False if there is nothing to wait for. */
GT_INLINE bool awaited_of(const gt_claim *claim, gt_awaited *item)
{
    if (!claim->request) {
        *item = GT_AWAITED_UNKNOWN;
        return claim->is_foreign;
    }
    const gt_posting *posting = &claim->posting;
    *item = posting->has_action ? gt_awaited_request(posting) : GT_AWAITED_UNKNOWN;
    return posting->has_action ? posting->is_active && !posting->is_buffered
                               : !posting->is_persistent;
}

GT_INLINE void await(const batch *wait, gt_call_id id)
{
    bool waits_for_all = id == GT_ID_MPI_Wait || id == GT_ID_MPI_Waitall;
    gt_awaited item;
    if (waits_for_all || id == GT_ID_MPI_Waitany || id == GT_ID_MPI_Waitsome) {
        gt_awaiting *list = gt_await_begin(waits_for_all);
        for (int i = 0; i < wait->count; i++)
            if (awaited_of(&wait->claims[i], &item))
                gt_await_add(list, item);
        gt_await_show(list, wait->call.start);
        return;
    }
    gt_awaiting *list = gt_await_polls(&wait->call, id == GT_ID_MPI_Testall ||
                                                        id == GT_ID_MPI_Request_get_status_all);
    for (int i = 0; i < wait->count; i++)
        if (awaited_of(&wait->claims[i], &item))
            gt_await_again(list, &wait->call, item);
}

/* A loop that polls several requests goes on testing those that have finished. MPI calls that a
 * success, but recording it would break the fold on every round. `found` is NULL for a Wait.
 * False after a failed poll. */
GT_INLINE bool end_call(batch *wait, int result, const int *found, size_t ops)
{
    bool has_failed =
        found && result == MPI_SUCCESS &&
        (!*found || (gt_self.folding && gt_claims_are_idle(wait->count, wait->claims)));
    for (int i = 0; has_failed && i < wait->count; i++)
        gt_request_polled(wait->claims[i].request, &wait->call);
    return gt_call_end(&wait->call, has_failed ? GT_MPI_POLLS : GT_MPI_COMPLETE, ops + 2);
}

/* At most the request at `*index` completed. */
GT_INLINE int end_one(batch *wait, const int *found, const int *index, int result)
{
    if (end_call(wait, result, found, 1) && gt_took_message(result) && *index >= 0 &&
        *index < wait->count) {
        gt_call_add_polled(&wait->call, wait->claims[*index].polled_since);
        gt_request_complete(&wait->call, &wait->claims[*index], wait->statuses, result,
                            wait->keeps);
    }
    return result;
}

/* Open MPI 4 returns the error of a persistent receive only to a caller that has no statuses. */
static int with_hidden_error(const batch *wait, int result)
{
#ifdef OPEN_MPI
    for (int i = 0; result == MPI_SUCCESS && wait->has_own_statuses && i < wait->count; i++) {
        const gt_claim *claim = &wait->claims[i];
        if (claim->request && claim->posting.is_persistent && claim->posting.is_active &&
            wait->statuses[i].MPI_ERROR == MPI_ERR_TRUNCATE)
            return MPI_ERR_IN_STATUS;
    }
#else
    (void)wait;
#endif
    return result;
}

/* `*done` requests completed: those at `indices`, or without them, all. */
GT_INLINE int end_some(batch *wait, const int *found, const int *done, const int *indices,
                       int result)
{
    bool has_outcomes = result == MPI_SUCCESS || gt_error_class(result) == MPI_ERR_IN_STATUS;
    int count = has_outcomes && *done != MPI_UNDEFINED ? *done : 0;
    if (!end_call(wait, result, found, (size_t)count))
        return result;
    int64_t polled_since = 0;
    for (int i = 0; i < count; i++) {
        int64_t since = wait->claims[indices ? indices[i] : i].polled_since;
        polled_since = since && (!polled_since || since < polled_since) ? since : polled_since;
    }
    gt_call_add_polled(&wait->call, polled_since);
    for (int i = 0; i < count; i++) {
        int code = result == MPI_SUCCESS ? MPI_SUCCESS : wait->statuses[i].MPI_ERROR;
        if (gt_error_class(code) != MPI_ERR_PENDING)
            gt_request_complete(&wait->call, &wait->claims[indices ? indices[i] : i],
                                &wait->statuses[i], code, wait->keeps);
    }
    return result;
}

static int end_start(batch *start, const MPI_Request *handles, int result)
{
    int count = result == MPI_SUCCESS ? start->count : 0;
    gt_call_end(&start->call, GT_MPI_POST, (size_t)count);
    for (int i = 0; i < count; i++)
        gt_request_start(&start->call, &start->claims[i], handles[i]);
    return result;
}

static const int first = 0;

/* NOLINTBEGIN(bugprone-macro-parentheses): these are lists, and the name of a parameter */

/* `status` names the parameter for statuses, which gets the wrapper's own if it is `ignore`. */
#define BATCH(name, parameters, count, handles, status, ignore, only_looks, ending)                \
    int gt_wrap_##name(GT_PARAMETERS parameters)                                                   \
    {                                                                                              \
        __auto_type next = GT_NEXT(name);                                                          \
        GT_UNWOUND batch wait;                                                                     \
        if (!gt_call_begin(&wait.call, GT_ID(name)) || !claim(&wait, count, handles))              \
            return next(GT_ARGUMENTS parameters);                                                  \
        await(&wait, GT_ID(name));                                                                 \
        wait.keeps = only_looks;                                                                   \
        wait.has_own_statuses = status == (ignore);                                                \
        status = wait.statuses = wait.has_own_statuses ? wait.statuses : status;                   \
        int result = next(GT_ARGUMENTS parameters);                                                \
        return ending;                                                                             \
    }
#define ONE(name, parameters, count, handles, only_looks, found, index)                            \
    BATCH(name, parameters, count, handles, status, MPI_STATUS_IGNORE, only_looks,                 \
          end_one(&wait, found, index, result))
#define MANY(name, parameters, only_looks, found, done, indices)                                   \
    BATCH(name, parameters, count, requests, statuses, MPI_STATUSES_IGNORE, only_looks,            \
          end_some(&wait, found, done, indices, result))

/* NOLINTEND(bugprone-macro-parentheses) */

/* clang-format off */
#define INDEX (int *, index)
ONE(MPI_Wait, (REQUEST, STATUS), 1, request, false, NULL, &first)
ONE(MPI_Test, (REQUEST, FLAG, STATUS), 1, request, false, flag, &first)
ONE(MPI_Request_get_status, ((MPI_Request, request), FLAG, STATUS), 1, &request, true, flag, &first)

ONE(MPI_Waitany, (REQUESTS, INDEX, STATUS), count, requests, false, NULL, index)
ONE(MPI_Testany, (REQUESTS, INDEX, FLAG, STATUS), count, requests, false, flag, index)
ONE(MPI_Request_get_status_any, (KEPT_REQUESTS, INDEX, FLAG, STATUS), count, requests, true, flag, index)

BATCH(MPI_Waitall, (REQUESTS, STATUSES), count, requests, statuses, MPI_STATUSES_IGNORE, false,
      end_some(&wait, NULL, &count, NULL, with_hidden_error(&wait, result)))
MANY(MPI_Testall, (REQUESTS, FLAG, STATUSES), false, flag, &count, NULL)
MANY(MPI_Request_get_status_all, (KEPT_REQUESTS, FLAG, STATUSES), true, flag, &count, NULL)

MANY(MPI_Waitsome, (REQUESTS, SOME), false, NULL, done, indices)
MANY(MPI_Testsome, (REQUESTS, SOME), false, done, done, indices)
MANY(MPI_Request_get_status_some, (KEPT_REQUESTS, SOME), true, done, done, indices)
/* clang-format on */

int gt_wrap_MPI_Start(MPI_Request *request)
{
    __auto_type next = GT_NEXT(MPI_Start);
    GT_UNWOUND batch start;
    if (!gt_call_begin(&start.call, GT_ID_MPI_Start) || !claim(&start, 1, request))
        return next(request);
    return end_start(&start, request, next(request));
}

int gt_wrap_MPI_Startall(int count, MPI_Request *requests)
{
    __auto_type next = GT_NEXT(MPI_Startall);
    GT_UNWOUND batch start;
    if (!gt_call_begin(&start.call, GT_ID_MPI_Startall) || !claim(&start, count, requests))
        return next(count, requests);
    return end_start(&start, requests, next(count, requests));
}
