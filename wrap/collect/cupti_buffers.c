#include "wrap/collect/cupti_buffers.h"

#include "wrap/collect/collect.h"
#include "wrap/collect/cupti_calls.h"
#include "wrap/collect/cupti_records.h"

#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

enum { BUFFER_SIZE = 512 << 10 };

/* Kept apart from the memory, which a client that takes our place may free. */
typedef struct loan {
    struct loan *next;
    uint8_t *buffer;
    CUpti_Activity *last; /* that was taken, or NULL */
    int64_t lent_ns;
    int64_t known_ns; /* what was launched before this time has been taken */
} loan;

/* Oldest first. A launch may wait for this lock, so records are translated under the other. */
static loan *loans;
static pthread_mutex_t loans_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t translate_lock = PTHREAD_MUTEX_INITIALIZER;

static pid_t owner;
static atomic_bool is_closed, probe_came;
static _Atomic int64_t probe_since_ns = GT_NEVER, stale_before_ns, progress_ns;

/* Under loans_lock. Nothing that was launched before `whole_until_ns` has been dropped. */
static int64_t whole_until_ns;
static bool has_dropped;

/* Under loans_lock. */
static int64_t publish_known(void)
{
    int64_t known_ns = has_dropped ? whole_until_ns : GT_NEVER;
    for (const loan *out = loans; out; out = out->next)
        known_ns = gt_min(known_ns, out->known_ns);
    gt_segment_get()->gpu_known_ns = known_ns;
    return known_ns;
}

/* Without a buffer CUPTI drops records, and counts them. Zeros mark where the records end. */
static void CUPTIAPI lend_buffer(uint8_t **buffer, size_t *size, size_t *max_records)
{
    loan *added = getpid() == owner ? malloc(sizeof *added) : NULL;
    *buffer = added ? calloc(1, BUFFER_SIZE) : NULL;
    *size = *buffer ? BUFFER_SIZE : 0;
    *max_records = 0;
    if (!*buffer) {
        free(added);
        return;
    }
    int64_t now_ns = gt_now(CLOCK_MONOTONIC_RAW);
    *added = (loan){.buffer = *buffer, .lent_ns = now_ns, .known_ns = now_ns};
    pthread_mutex_lock(&loans_lock);
    loan **end = &loans;
    while (*end)
        end = &(*end)->next;
    *end = added;
    publish_known();
    pthread_mutex_unlock(&loans_lock);
}

/* A dropped node of a graph leaves no launch unanswered, so its time is bounded here. */
static void count_dropped(size_t unreadable)
{
    int64_t now_ns = gt_now(CLOCK_MONOTONIC_RAW);
    size_t dropped = 0;
    gt_cupti.cuptiActivityGetNumDroppedRecords(NULL, 0, &dropped);
    pthread_mutex_lock(&loans_lock);
    has_dropped = has_dropped || dropped || unreadable;
    whole_until_ns = gt_min(publish_known(), now_ns);
    pthread_mutex_unlock(&loans_lock);
    gt_segment_get()->gpu_unplaced += dropped + unreadable;
}

/* Takes the finished records that follow the last one taken; false if others follow those. */
static bool take_records(loan *from, size_t used)
{
    int64_t known_ns = from->known_ns;
    CUptiResult result = CUPTI_ERROR_MAX_LIMIT_REACHED;
    for (CUpti_Activity *next = from->last;
         used &&
         (result = gt_cupti.cuptiActivityGetNextRecord(from->buffer, used, &next)) == CUPTI_SUCCESS;
         from->last = next) {
        const CUpti_ActivityAPI *call = (const void *)next;
        bool is_driver = next->kind == CUPTI_ACTIVITY_KIND_DRIVER;
        if (is_driver || next->kind == CUPTI_ACTIVITY_KIND_RUNTIME)
            known_ns = gt_max(known_ns, (int64_t)call->end);
        if (is_driver && call->cbid == GT_PROBE_CALL && (int64_t)call->end >= probe_since_ns)
            probe_came = true;
        gt_cupti_translate(next);
        gt_cupti_release(next);
    }
    gt_calls_close_folds();
    pthread_mutex_lock(&loans_lock);
    from->known_ns = known_ns;
    publish_known();
    pthread_mutex_unlock(&loans_lock);
    return result == CUPTI_ERROR_MAX_LIMIT_REACHED;
}

static void discard_records(const loan *from, size_t used)
{
    for (CUpti_Activity *next = from->last;
         used && gt_cupti.cuptiActivityGetNextRecord(from->buffer, used, &next) == CUPTI_SUCCESS;)
        gt_cupti_release(next);
}

/* Only translate_lock lets a loan be removed, so under that one stays valid. */
static loan *loan_after(const loan *before)
{
    pthread_mutex_lock(&loans_lock);
    loan *next = before ? before->next : loans;
    pthread_mutex_unlock(&loans_lock);
    return next;
}

static void read_stale_buffers(void)
{
    for (loan *out = NULL; (out = loan_after(out)) && out->lent_ns < stale_before_ns;) {
        const CUpti_Activity *last = out->last;
        take_records(out, BUFFER_SIZE);
        if (out->last != last && out == loan_after(NULL))
            progress_ns = gt_now(CLOCK_MONOTONIC_RAW);
    }
}

static void end_loan(loan *ended)
{
    pthread_mutex_lock(&loans_lock);
    if (ended == loans)
        progress_ns = gt_now(CLOCK_MONOTONIC_RAW);
    loan **link = &loans;
    while (*link != ended)
        link = &(*link)->next;
    *link = ended->next;
    publish_known();
    pthread_mutex_unlock(&loans_lock);
    free(ended);
}

static void CUPTIAPI take_buffer(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                                 size_t used)
{
    (void)context, (void)stream, (void)size;
    if (getpid() != owner)
        return;
    pthread_mutex_lock(&translate_lock);
    loan *returned = loan_after(NULL);
    while (returned && returned->buffer != buffer)
        returned = loan_after(returned);
    bool awaits_probe = !probe_came;
    if (returned) {
        if (is_closed)
            discard_records(returned, used);
        else
            count_dropped(!take_records(returned, used));
        end_loan(returned);
        free(buffer);
    }
    /* Just now the others are sure to be ours still. */
    if (awaits_probe && probe_came)
        read_stale_buffers();
    pthread_mutex_unlock(&translate_lock);
}

CUptiResult gt_buffers_register(void)
{
    owner = getpid();
    return gt_cupti.cuptiActivityRegisterCallbacks(lend_buffer, take_buffer);
}

bool gt_buffers_are_out_since(int64_t ns)
{
    pthread_mutex_lock(&loans_lock);
    bool found = loans && loans->lent_ns < ns;
    pthread_mutex_unlock(&loans_lock);
    return found;
}

void gt_buffers_expect_probe(int64_t stale_ns)
{
    stale_before_ns = stale_ns;
    probe_since_ns = gt_now(CLOCK_MONOTONIC_RAW);
    probe_came = false;
}

bool gt_buffers_probe_came(void)
{
    return probe_came;
}

size_t gt_buffers_pile(void)
{
    size_t count = 0;
    pthread_mutex_lock(&loans_lock);
    for (const loan *out = loans; out; out = out->next)
        count += out->lent_ns > progress_ns;
    pthread_mutex_unlock(&loans_lock);
    return count;
}

void gt_buffers_close(void)
{
    count_dropped(0);
    pthread_mutex_lock(&translate_lock);
    is_closed = true;
    pthread_mutex_unlock(&translate_lock);
}
