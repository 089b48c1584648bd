/* The slow paths of writing to a ring: getting one, wrapping round, waiting and dropping. */
#include "wrap/collect/ring.h"

#include "wrap/collect/collect.h"

#include <errno.h>
#include <pthread.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

GT_THREAD_LOCAL gt_thread gt_self;

static gt_ring no_ring; /* takes the open-call marks of threads that have no ring */
static gt_thread definitions;
static pthread_mutex_t definitions_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_key_t exit_key;
static bool has_exit_key;

void gt_rings_forget(void)
{
    gt_self = definitions = (gt_thread){0};
    pthread_mutex_init(&definitions_lock, NULL);
}

static void leave_ring(void *unused)
{
    (void)unused;
    if (gt_self.folding)
        gt_fold_close();
    if (gt_self.data)
        gt_self.ring->state = GT_RING_CLOSED;
    gt_self = (gt_thread){0};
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
    thread->head = thread->ring->head;
    thread->limit = 0;
}

static bool claim_ring(gt_segment *segment)
{
    int32_t tid = (int32_t)syscall(SYS_gettid);
    /* Ring 1 is kept for the main thread, which may be the last to record and yet the busiest. */
    for (uint32_t index = tid == segment->pid ? 1 : 2; index < GT_RING_COUNT; index++) {
        gt_ring *ring = &segment->rings[index];
        uint32_t expected = GT_RING_FREE;
        if (ring->state != GT_RING_FREE ||
            !atomic_compare_exchange_strong(&ring->state, &expected, GT_RING_CLAIMED))
            continue;
        ring->tid = tid;
        ring->state = GT_RING_OPEN;
        for (uint32_t used = segment->rings_used; used <= index;)
            atomic_compare_exchange_weak(&segment->rings_used, &used, index + 1);
        use_ring(&gt_self, segment, index);

        static pthread_once_t once = PTHREAD_ONCE_INIT;
        pthread_once(&once, create_exit_key);
        if (has_exit_key)
            pthread_setspecific(exit_key, ring);
        return true;
    }
    return false;
}

void gt_thread_attach(void)
{
    gt_segment *segment = gt_segment_get();
    if (!segment || !claim_ring(segment))
        gt_self.ring = &no_ring;
}

/* Makes `size` unbroken bytes available at the head, if the writer has freed them. */
static bool make_room(gt_thread *thread, gt_segment *segment, size_t size)
{
    bool is_futile = thread->dropping && (segment->unanswered || segment->closed);
    if (!thread->data && (is_futile || !claim_ring(segment)))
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
        *(gt_record *)(thread->data + capacity - padding) = (gt_record){.type = GT_RECORD_PADDING};
        thread->head += padding;
    }
    uint64_t wrap = (thread->head | thread->mask) + 1;
    thread->limit = tail + capacity < wrap ? tail + capacity : wrap;
    thread->dropping = false;
    return true;
}

static bool wait_for_room(gt_thread *thread, gt_segment *segment, size_t size)
{
    int error = errno;
    int64_t deadline = gt_now(CLOCK_MONOTONIC) + GT_PATIENCE;
    bool has_room = false;
    while (!has_room && !segment->closed && !segment->unanswered) {
        nanosleep(&(struct timespec){.tv_nsec = GT_NAP}, NULL);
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

void *gt_reserve_slowly(size_t size)
{
    gt_segment *segment = gt_segment_get();
    if (!segment)
        return NULL;
    if (!make_room(&gt_self, segment, size)) {
        if (gt_self.dropping)
            return NULL;
        gt_span_record stall = {{sizeof stall, GT_RECORD_STALL, 0, 0}, gt_clock(), 0};
        bool has_room = wait_for_room(&gt_self, segment, sizeof stall + size);
        stall.end = gt_clock();
        if (!has_room) {
            widen(&segment->lost_ticks, stall.start, stall.end);
            return NULL;
        }
        memcpy(gt_self.data + (gt_self.head & gt_self.mask), &stall, sizeof stall);
        gt_ring_publish(sizeof stall);
    }
    return gt_self.data + (gt_self.head & gt_self.mask);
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
    size_t length = text ? strnlen(text, GT_TEXT_LIMIT) : 0;
    size_t size = gt_record_size(sizeof(gt_definition_record), length);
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
        definitions.head += size;
        atomic_store_explicit(&definitions.ring->head, definitions.head, memory_order_release);
    }
    pthread_mutex_unlock(&definitions_lock);
    if (!has_room)
        gt_lose(gt_clock(), gt_clock());
    return has_room;
}
