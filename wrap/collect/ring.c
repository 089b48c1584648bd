/* The slow paths of writing to a ring: getting one, wrapping round, waiting and dropping. */
#include "wrap/collect/ring.h"

#include "wrap/collect/collect.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

GT_THREAD_LOCAL gt_thread gt_self;

/* Side rings begin small, and move to one of these medium ones if they fill. The rings outside the
 * two spans are kept for MPI, CUDA and NVTX. */
enum {
    FIRST_SIDE_MEDIUM = GT_LARGE_RINGS + 4,
    FIRST_SMALL = GT_LARGE_RINGS + GT_MEDIUM_RINGS,
    SIDE_END = GT_RING_COUNT - 128
};

enum { LARGEST_BATCH = 512 << 10 };

/* A signal handler that interrupts the writing of one side ring takes the next. */
typedef struct {
    gt_thread thread;
    volatile uintptr_t frame; /* of the call that is writing to it, or 0 */
} side_ring;

static GT_THREAD_LOCAL side_ring sides[3];
static _Atomic int32_t side_owners[SIDE_END]; /* by ring: a thread's id, or 0 */

static gt_ring no_ring; /* takes the open-call marks of threads that have no ring */
static gt_thread definitions;
static pthread_mutex_t definitions_lock = PTHREAD_MUTEX_INITIALIZER;
static GT_THREAD_LOCAL volatile bool is_defining;
static pthread_key_t exit_key;
static bool has_exit_key;

void gt_rings_forget(void)
{
    gt_self = definitions = (gt_thread){0};
    pthread_mutex_init(&definitions_lock, NULL);
    memset(sides, 0, sizeof sides);
    memset(side_owners, 0, sizeof side_owners);
}

static void leave_ring(void *unused)
{
    (void)unused;
    if (gt_self.folding)
        gt_fold_close();
    if (gt_self.after_polls)
        gt_self.after_polls();
    if (gt_self.data)
        gt_self.ring->state = GT_RING_CLOSED;
    gt_self = (gt_thread){.is_ours = gt_self.is_ours};
}

static void create_exit_key(void)
{
    has_exit_key = pthread_key_create(&exit_key, leave_ring) == 0;
}

static void use_ring(gt_thread *thread, gt_segment *segment, size_t index)
{
    thread->ring = &segment->rings[index];
    thread->data = (char *)segment + gt_ring_offset(index);
    thread->mask = gt_ring_size(index) - 1;
    thread->head = thread->ring->head / 8 * 8; /* whatever the program has done to it */
    thread->limit = 0;
}

/* The writer asks for a new thread's name, and frees the rings of those that have ended. */
static void tell_of_thread(gt_segment *segment)
{
    static _Atomic int64_t told_ns;
    int64_t now_ns = gt_now(CLOCK_MONOTONIC);
    if (now_ns - told_ns < GT_ALERTNESS / 2)
        return;
    told_ns = now_ns;
    gt_ring_bell(segment);
}

/* The first free ring from `index` to before `end`, or 0. */
static uint32_t take_ring(gt_thread *thread, gt_segment *segment, int32_t tid, uint32_t index,
                          uint32_t end)
{
    for (; index < end; index++) {
        gt_ring *ring = &segment->rings[index];
        uint32_t expected = GT_RING_FREE;
        if (ring->state != GT_RING_FREE ||
            !atomic_compare_exchange_strong(&ring->state, &expected, GT_RING_CLAIMED))
            continue;
        ring->tid = tid;
        ring->state = GT_RING_OPEN;
        for (uint32_t used = segment->rings_used; used <= index;)
            atomic_compare_exchange_weak(&segment->rings_used, &used, index + 1);
        use_ring(thread, segment, index);
        tell_of_thread(segment);
        return index;
    }
    return 0;
}

static bool claim_ring(gt_segment *segment)
{
    int32_t tid = (int32_t)syscall(SYS_gettid);
    /* Ring 1 is kept for the main thread, which may be the last to record and yet the busiest. */
    if (!take_ring(&gt_self, segment, tid, tid == segment->origin.pid ? 1 : 2, GT_RING_COUNT))
        return false;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, create_exit_key);
    if (has_exit_key)
        pthread_setspecific(exit_key, gt_self.ring);
    return true;
}

/* A thread makes calls after its last destructor, and registering one may allocate. So its side
 * rings are closed by the threads that come after it, each of which looks at a few. */
static void close_orphans(gt_segment *segment, uint32_t looks)
{
    static _Atomic uint32_t turn;
    uint32_t used = (uint32_t)gt_clamp(segment->rings_used, 1, SIDE_END);
    for (uint32_t step = 0; looks && step < used; step++) {
        uint32_t index = turn++ % used;
        int32_t tid = side_owners[index];
        looks -= tid != 0;
        if (tid && syscall(SYS_tgkill, getpid(), tid, 0) != 0 && errno == ESRCH &&
            atomic_compare_exchange_strong(&side_owners[index], &tid, 0))
            segment->rings[index].state = GT_RING_CLOSED;
    }
}

/* A first one, or a medium one in place of a small one. Signals wait, because a handler that jumps
 * away would leave it half done. */
static bool claim_side_ring(gt_thread *thread, gt_segment *segment)
{
    sigset_t all, before;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    close_orphans(segment, 4);
    int32_t tid = (int32_t)syscall(SYS_gettid);
    gt_ring *old = thread->ring;
    bool is_busy = old || (tid == segment->origin.pid && thread == &sides[0].thread);
    uint32_t index = take_ring(thread, segment, tid, is_busy ? FIRST_SIDE_MEDIUM : FIRST_SMALL,
                               old ? FIRST_SMALL : SIDE_END);
    if (index)
        side_owners[index] = tid;
    if (index && old) {
        side_owners[old - segment->rings] = 0;
        old->state = GT_RING_CLOSED;
    }
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return index != 0;
}

void gt_thread_attach(void)
{
    gt_segment *segment = gt_segment_get();
    if (!segment || !claim_ring(segment))
        gt_self.ring = &no_ring;
}

/* Older kernels refuse, and older headers lack the name. */
void gt_ring_warm_up(void)
{
    enum { POPULATE_WRITE = 23 };
    int error = errno;
    size_t before = (uintptr_t)gt_self.data % (size_t)sysconf(_SC_PAGESIZE);
    if (gt_self.data)
        madvise(gt_self.data - before, before + gt_self.mask + 1, POPULATE_WRITE);
    errno = error;
}

/* After so many bytes a thread sees whether to wake the writer. That keeps each of the writer's
 * spells short, which matters where the two share a core. */
static uint64_t batch_size(const gt_thread *thread)
{
    return (uint64_t)gt_min(LARGEST_BATCH, (int64_t)(thread->mask + 1) / 4);
}

/* Makes `size` unbroken bytes available at the head, if the writer has freed them. */
static bool make_room(gt_thread *thread, gt_segment *segment, size_t size)
{
    bool is_futile = thread->dropping && (segment->unanswered || segment->closed);
    if (!thread->data && (is_futile || !(thread == &gt_self ? claim_ring(segment)
                                                            : claim_side_ring(thread, segment))))
        return false;
    uint64_t capacity = thread->mask + 1;
    uint64_t tail = atomic_load_explicit(&thread->ring->tail, memory_order_acquire);
    /* One long hole is worth more than many short ones. */
    if (thread->dropping && thread->head - tail > capacity / 2)
        return false;
    uint64_t to_end = capacity - (thread->head & thread->mask);
    uint64_t padding = size > to_end ? to_end : 0;
    if (thread->head + padding + size - tail > capacity)
        return false;
    if (padding) {
        *(gt_record *)(thread->data + capacity - padding) =
            (gt_record){(uint16_t)padding, GT_RECORD_PADDING, 0, 0};
        thread->head += padding;
    }
    uint64_t wrap = (thread->head | thread->mask) + 1;
    uint64_t end = tail + capacity < wrap ? tail + capacity : wrap;
    uint64_t batch_end = thread->head + size + batch_size(thread);
    thread->limit = end < batch_end ? end : batch_end;
    thread->dropping = false;
    return true;
}

static bool wait_for_room(gt_thread *thread, gt_segment *segment, size_t size)
{
    int error = errno;
    int64_t deadline = gt_now(CLOCK_MONOTONIC) + GT_PATIENCE;
    bool has_room = false;
    /* A large ring keeps the writer busy for long, and on a shared core each waking disturbs it. */
    int64_t nap_ns = GT_NAP * (1 + (int64_t)(thread->mask >> 20));
    gt_ring_bell(segment);
    while (!has_room && !segment->closed && !segment->unanswered) {
        /* libc's nanosleep would be a cancellation point where the program has none. */
        syscall(SYS_nanosleep, &(struct timespec){.tv_nsec = nap_ns}, NULL);
        has_room = make_room(thread, segment, size);
        /* One thread's wait stands for all: a program may start a thread for every task. */
        if (!has_room && gt_now(CLOCK_MONOTONIC) >= deadline) {
            segment->unanswered = 1;
            break;
        }
    }
    if (!has_room) {
        thread->dropping = true;
        thread->limit = 0;
    }
    errno = error;
    return has_room;
}

static void widen(gt_loss *loss, int64_t start, int64_t end)
{
    for (int64_t first = loss->first; start < first;)
        if (atomic_compare_exchange_weak(&loss->first, &first, start))
            break;
    for (int64_t last = loss->last; end > last;)
        if (atomic_compare_exchange_weak(&loss->last, &last, end))
            break;
}

static void publish(gt_thread *thread, size_t size)
{
    thread->head += size;
    atomic_store_explicit(&thread->ring->head, thread->head, memory_order_release);
}

static void *reserve(gt_thread *thread, gt_segment *segment, size_t size)
{
    if (!make_room(thread, segment, size)) {
        if (thread->dropping)
            return NULL;
        gt_span_record stall = {{sizeof stall, GT_RECORD_STALL, 0, 0}, gt_clock(), 0};
        bool has_room = wait_for_room(thread, segment, sizeof stall + size);
        stall.end = gt_clock();
        if (!has_room) {
            widen(&segment->lost_ticks, stall.start, stall.end);
            return NULL;
        }
        memcpy(thread->data + (thread->head & thread->mask), &stall, sizeof stall);
        publish(thread, sizeof stall);
    } else if (thread->head - thread->ring->tail >= batch_size(thread) / 2) {
        gt_ring_bell(segment);
    }
    return thread->data + (thread->head & thread->mask);
}

void *gt_reserve_slowly(size_t size)
{
    gt_segment *segment = gt_segment_get();
    return segment ? reserve(&gt_self, segment, size) : NULL;
}

static bool will_be_freed(const gt_segment *segment)
{
    for (size_t i = FIRST_SMALL; i < SIDE_END; i++)
        if (segment->rings[i].state == GT_RING_CLOSED || segment->rings[i].state == GT_RING_FREE)
            return true;
    return false;
}

static void *reserve_side(gt_thread *thread, size_t size)
{
    if (thread->head + size <= thread->limit)
        return thread->data + (thread->head & thread->mask);
    int error = errno, cancellation = 0;
    pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancellation); /* for attaching after a fork */
    gt_segment *segment = gt_segment_get();
    if (segment && !thread->dropping && !make_room(thread, segment, size)) {
        /* With more living threads than rings, waiting for one would be in vain. */
        if (!thread->data)
            thread->dropping = !will_be_freed(segment);
        else if (thread->ring >= &segment->rings[FIRST_SMALL])
            claim_side_ring(thread, segment);
    }
    void *room = segment ? reserve(thread, segment, size) : NULL;
    pthread_setcancelstate(cancellation, NULL);
    errno = error;
    return room;
}

/* Whether a signal handler has jumped out of the call that was writing. Stacks grow downwards. */
static bool is_abandoned(const side_ring *side, uintptr_t frame)
{
    stack_t stack;
    return frame >= side->frame && sigaltstack(NULL, &stack) == 0 && !(stack.ss_flags & SS_ONSTACK);
}

void gt_side_put(const gt_call_record *call, const char *name)
{
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    side_ring *side = sides, *end = sides + sizeof sides / sizeof *sides;
    while (side < end && side->frame && !is_abandoned(side, frame))
        side++;
    if (side == end) {
        gt_lose(call->start, call->end);
        return;
    }
    bool was_abandoned = side->frame != 0;
    side->frame = frame;
    atomic_signal_fence(memory_order_seq_cst);
    gt_thread *thread = &side->thread;
    if (GT_UNLIKELY(was_abandoned) && thread->data)
        use_ring(thread, gt_segment_get(), (size_t)(thread->ring - gt_segment_get()->rings));
    size_t length = strlen(name), size = gt_record_size(sizeof *call, length);
    gt_call_record *slot = reserve_side(thread, size);
    if (slot) {
        *slot = *call;
        slot->head.size = (uint16_t)size;
        memcpy(slot + 1, name, length + 1);
        publish(thread, size);
    } else {
        gt_lose(call->start, call->end);
    }
    atomic_signal_fence(memory_order_seq_cst);
    side->frame = 0;
}

void gt_lose(int64_t start, int64_t end)
{
    gt_segment *segment = gt_segment_get();
    if (segment) {
        widen(&segment->lost_ticks, start, end);
        segment->lost_ticks.count++;
    }
}

void gt_lose_ns(int64_t start_ns, int64_t end_ns)
{
    gt_segment *segment = gt_segment_get();
    if (segment) {
        widen(&segment->lost_ns, start_ns, end_ns);
        segment->lost_ns.count++;
    }
}

void gt_serial_refill(void)
{
    static _Atomic uint64_t batches;
    gt_self.serial = batches++ * GT_SERIAL_BATCH + 1;
}

bool gt_define(gt_record_type type, uint32_t name, const int64_t values[3], const char *text)
{
    gt_segment *segment = gt_segment_get();
    if (!segment)
        return false;
    if (is_defining) {
        /* A mapping is no event, and can be sent again. */
        if (type != GT_RECORD_MAPPING)
            gt_lose(gt_clock(), gt_clock());
        return false;
    }
    size_t length = text ? strnlen(text, GT_TEXT_LIMIT) : 0;
    size_t size = gt_record_size(sizeof(gt_definition_record), length);
    is_defining = true;
    pthread_mutex_lock(&definitions_lock);
    if (!definitions.data)
        use_ring(&definitions, segment, 0);
    bool has_room = make_room(&definitions, segment, size) ||
                    (!definitions.dropping && wait_for_room(&definitions, segment, size));
    if (has_room) {
        gt_definition_record *record =
            (gt_definition_record *)(definitions.data + (definitions.head & definitions.mask));
        record->head = (gt_record){(uint16_t)size, type, 0, name};
        memcpy(record->values, values, sizeof record->values);
        gt_copy_text(record->text, text ? text : "", length);
        publish(&definitions, size);
    }
    pthread_mutex_unlock(&definitions_lock);
    is_defining = false;
    if (!has_room)
        gt_lose(gt_clock(), gt_clock());
    return has_room;
}
