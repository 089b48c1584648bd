/* What the collectors inside the program share: the clock and each thread's ring.
 *
 * Nothing here may end, block for long or otherwise disturb the program: a failure drops the event
 * and counts it. errno is kept. Any thread may call, for itself. */
#ifndef GT_COLLECT_COLLECT_H
#define GT_COLLECT_COLLECT_H

#include "wrap/collect/plan.h"

#include <string.h>

/* libgtwrap.so comes first in every symbol lookup of the program, so the few names that it shares
 * with our other libraries carry a prefix that no program uses. */
#define GT_SHARED(name) __asm__("gtwrap_" #name) __attribute__((visibility("default")))
#define GT_EXPORT __attribute__((visibility("default")))
#define GT_THREAD_LOCAL __thread __attribute__((tls_model("initial-exec")))
#define GT_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* All zero is a thread that has recorded nothing yet. */
typedef struct {
    uint64_t head, limit; /* the thread may write up to `limit` without looking at the writer */
    char *data;           /* NULL without a ring */
    uint64_t mask;
    gt_ring *ring;
    uint64_t serial;
    uintptr_t mpi_frame; /* the stack frame of the MPI call in progress, or 0 */
    /* Where the latest MPI call returns to, and the stack pointer after that. */
    uintptr_t caller, caller_frame;
    uint8_t door; /* by which it came in */
    bool dropping, folding;
    bool is_ours; /* gtwrap started the thread: its calls to the system are not the program's */
    void (*after_polls)(void); /* if set, records what was held back while the thread polled */
} gt_thread;

extern GT_THREAD_LOCAL gt_thread gt_self GT_SHARED(self);

typedef struct {
    unsigned collectors; /* those asked for */
    bool cycles;
    int64_t ticks_per_us;      /* set by gt_collector_start(GT_COLLECT_MPI) */
    char mpi_impl[16];         /* from --mpi-impl, or empty */
    gt_capture_state *capture; /* the segment's, once there is one; see wrap/collect/capture.h */
    gt_plan plan;
    /* Asks CUDA where an address lies; NULL until the process has started CUDA. */
    gt_memory (*_Atomic locate)(const void *address);
    /* See cupti_handover.c: ends CUDA's recording, if that runs; and whether the program has
     * registered buffers of its own. */
    void (*_Atomic leave_cupti)(void);
    atomic_bool has_other_client;
    /* Where each of our libraries has its code; see osrt/own_code.c. */
    struct {
        _Atomic uintptr_t start, end;
    } own_code[12];
} gt_settings;

extern gt_settings gt_config GT_SHARED(config);

/* Whether this collector should run; if so, the process is now attached to the writer. Each
 * collector calls it before anything else. */
bool gt_collector_start(unsigned collector) GT_SHARED(collector_start);

/* The collector is recording; or cannot, which is noted in the trace and said on stderr: for CUDA
 * by every rank, and else by the first alone. */
void gt_collector_running(unsigned collector) GT_SHARED(collector_running);
void gt_collector_failed(unsigned collector, const char *format, ...) GT_SHARED(collector_failed)
    __attribute__((format(printf, 2, 3)));

/* This process's shared memory, attached on first use; NULL if that failed. */
gt_segment *gt_segment_get(void) GT_SHARED(segment_get);

/* Sends a definition, under a lock; false if it was dropped, as it is in a signal handler that has
 * interrupted another. `text` may be NULL. */
bool gt_define(gt_record_type type, uint32_t name, const int64_t values[3], const char *text)
    GT_SHARED(define);

/* Counts a dropped event, whose times are ticks or nanoseconds. */
void gt_lose(int64_t start, int64_t end) GT_SHARED(lose);
void gt_lose_ns(int64_t start_ns, int64_t end_ns) GT_SHARED(lose_ns);

/* Records a call to the system or a construct of OpenMP, or counts it as lost. These go to a second
 * ring of the thread, so they close no fold, leave the large rings to MPI and CUDA, and cannot
 * crowd those out. It allocates nothing and is no cancellation point. It may be called from a
 * signal handler and at any stage of a thread's exit, but not in the child of a vfork. */
void gt_side_put(const gt_call_record *call, const char *name) GT_SHARED(side_put);

/* For the inline functions below. */
void *gt_reserve_slowly(size_t size) GT_SHARED(reserve_slowly);
void gt_serial_refill(void) GT_SHARED(serial_refill);

/* Leaves gt_self.ring pointing somewhere, even if no ring can be had. */
void gt_thread_attach(void) GT_SHARED(thread_attach);

/* Maps all pages of the thread's ring now, so that its first records do not fault one by one. */
void gt_ring_warm_up(void) GT_SHARED(ring_warm_up);

/* From this length on, a pause between failed polls is the program's own work. */
enum { GT_PAUSE_US = 2 };

/* Adds a failed poll to the thread's fold. Close the fold before recording anything else. */
void gt_fold_add(uint32_t name, uintptr_t site, int64_t start, int64_t end) GT_SHARED(fold_add);
void gt_fold_close(void) GT_SHARED(fold_close);

/* gt_config.locate behind a cache; `now` is in ticks. */
gt_memory gt_locate_slowly(const void *buffer, int64_t now) GT_SHARED(locate_slowly);

static inline gt_memory gt_locate(const void *buffer, int64_t now)
{
    return gt_config.locate && buffer ? gt_locate_slowly(buffer, now) : GT_MEMORY_UNKNOWN;
}

static inline int64_t gt_clock(void)
{
    return gt_ticks(gt_config.cycles);
}

static inline bool gt_ring_has_room(size_t size)
{
    return gt_self.head + size <= gt_self.limit;
}

/* Where the next record goes. The writer was the last to touch the lines ahead, so they are sent
 * for early. */
static inline void *gt_ring_slot(void)
{
    char *slot = gt_self.data + (gt_self.head & gt_self.mask);
    __builtin_prefetch(slot + 512, 1);
    return slot;
}

/* Room for `size` bytes of records, up to GT_RECORD_LIMIT, or NULL: then call gt_lose. */
static inline void *gt_ring_reserve(size_t size)
{
    return GT_UNLIKELY(!gt_ring_has_room(size)) ? gt_reserve_slowly(size) : gt_ring_slot();
}

static inline void gt_ring_publish(size_t size)
{
    gt_self.head += size;
    atomic_store_explicit(&gt_self.ring->head, gt_self.head, memory_order_release);
}

enum { GT_SERIAL_BATCH = 1 << 16 };

/* Never 0, and never the same twice in a process. */
static inline uint64_t gt_next_serial(void)
{
    if (GT_UNLIKELY(gt_self.serial % GT_SERIAL_BATCH == 0))
        gt_serial_refill();
    return gt_self.serial++;
}

/* Copies the first `length` bytes and a NUL, marking the end if the text was longer. */
static inline void gt_copy_text(char *to, const char *text, size_t length)
{
    __builtin_memcpy(to, text, length);
    to[length] = '\0';
    if (GT_UNLIKELY(text[length]) && length >= 3)
        __builtin_memcpy(to + length - 3, "...", 3);
}

/* Copies a record of `fixed` bytes to the ring, with `text` after it unless that is NULL, and sets
 * its size there. False if there is no room: then call gt_lose. */
static inline bool gt_ring_put(const void *record, size_t fixed, const char *text)
{
    size_t length = text ? strnlen(text, GT_TEXT_LIMIT) : 0;
    size_t size = text ? gt_record_size(fixed, length) : fixed;
    gt_record *slot = gt_ring_reserve(size);
    if (!slot)
        return false;
    memcpy(slot, record, fixed);
    slot->size = (uint16_t)size;
    if (text)
        gt_copy_text((char *)slot + fixed, text, length);
    gt_ring_publish(size);
    return true;
}

#endif
