/* The shared memory through which one process hands its events to the writer.
 *
 * It is a header and a set of single-producer rings of records. Ring 0 carries definitions, which
 * the writer reads before any event that could refer to them. Each other ring belongs to one
 * thread. Both sides come from the same build, so this layout has no version to keep.
 *
 * The memory is a file that is sealed against shrinking, which would kill the writer.
 *
 * Times are ticks (see gt_ticks), except where CUPTI supplies them: those are nanoseconds. */
#ifndef GT_TRACE_RING_H
#define GT_TRACE_RING_H

#include "trace/model.h"
#include "util/number.h"

#include <linux/futex.h>
#include <stdatomic.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The supervisor's variables in the program's environment. */
#define GT_ENV_SOCKET "GTWRAP_SOCKET"
#define GT_ENV_COLLECTORS "GTWRAP_COLLECTORS"
#define GT_ENV_CYCLES "GTWRAP_CYCLES"
#define GT_ENV_MPI_IMPL "GTWRAP_MPI_IMPL"
#define GT_ENV_RANKS "GTWRAP_RANKS" /* --ranks, if it is for the workers of a launcher */

/* The cycle counter if the supervisor found that the kernel trusts it, else nanoseconds. */
static inline int64_t gt_ticks(bool cycles)
{
#ifdef __x86_64__
    if (cycles)
        return (int64_t)__builtin_ia32_rdtsc();
#else
    (void)cycles;
#endif
    return gt_now(CLOCK_MONOTONIC_RAW);
}

typedef struct {
    int64_t ticks, ns;
} gt_reading;

/* Both clocks at one instant: the tightest of a few tries. */
static inline gt_reading gt_read_clocks(bool cycles)
{
    gt_reading best = {0};
    int64_t tightest = GT_NEVER;
    for (int i = 0; i < 6; i++) {
        int64_t before = gt_ticks(cycles), ns = gt_now(CLOCK_MONOTONIC_RAW);
        int64_t spread = gt_ticks(cycles) - before;
        if (spread < tightest) {
            tightest = spread;
            best = (gt_reading){cycles ? before + spread / 2 : ns, ns};
        }
    }
    return best;
}

/* Why capture is off. It is on while none of these holds. The writer alone sets and clears the
 * first and the last, and a process the others. */
enum {
    GT_OFF_HELD = 1,   /* by --delay or gtctl */
    GT_OFF_RANGE = 2,  /* outside the capture range */
    GT_OFF_PAUSED = 4, /* by MPI_Pcontrol */
    GT_OFF_OVER = 8,   /* for good */
    GT_OFF_ANY = 15
};

/* Whether one process is to record. All zero is on. */
typedef struct {
    /* 0 while it is on, else the tick at which it stopped, with the reasons as its lowest bits. */
    _Atomic int64_t word;
    /* The writer's: until this tick, a capture range was open somewhere in the rank. */
    _Atomic int64_t shared_range_end;
} gt_capture_state;

static inline void gt_capture_switch(gt_capture_state *capture, unsigned reasons, bool is_off,
                                     int64_t now)
{
    _Atomic int64_t *state = &capture->word;
    for (int64_t before = *state;;) {
        int64_t after = is_off ? (before ? before : now & ~(int64_t)GT_OFF_ANY) | reasons
                               : before & ~(int64_t)reasons;
        if (atomic_compare_exchange_weak(state, &before, after & GT_OFF_ANY ? after : 0))
            return;
    }
}

typedef enum {
    GT_RECORD_PADDING, /* reaches to the end of the ring */
    GT_RECORD_MPI_CALL,
    GT_RECORD_MPI_POLLS,
    GT_RECORD_MPI_OP, /* of the ring's last MPI_CALL */
    GT_RECORD_MPI_SKIP,
    GT_RECORD_NVTX,
    GT_RECORD_NVTX_DETAILED,
    GT_RECORD_STALL,
    GT_RECORD_OS_CALL,
    GT_RECORD_OPENMP,
    /* See trace/ring_cuda.h. */
    GT_RECORD_CUDA_CALL,
    GT_RECORD_CUPTI_STALL,
    GT_RECORD_GPU,
    GT_RECORD_PAGING,
    GT_RECORD_ALLOCATION,
    GT_RECORD_DEVICE_LIMITS,
    GT_RECORD_KERNEL_METRICS,
    /* Definitions, all of type gt_definition_record. */
    GT_RECORD_NAME,        /* `name` stands for the text */
    GT_RECORD_THREAD_NAME, /* values: tid */
    GT_RECORD_CATEGORY,    /* `name` is its number; values: length of domain; text: domain, name */
    GT_RECORD_DEVICE,      /* values: ordinal; text: UUID, a space, model */
    GT_RECORD_CUDA_EXTRAS, /* values: those that are being recorded; text: CUPTI's version */
    GT_RECORD_NOTE,        /* values: the collector's bit; text: why it is not recording */
    GT_RECORD_RANK,        /* values: rank, size */
    GT_RECORD_COMM,        /* `name` is its kind; values: id, size, rank; numbered from 1 */
    GT_RECORD_MEMBERS,     /* values: first, stride, count, of the last COMM */
    GT_RECORD_COMM_NAME,   /* `name` is the communicator; text: what it is called */
    GT_RECORD_NEIGHBOUR,   /* `name` is the communicator; values: a world rank */
    GT_RECORD_SWITCH,      /* `name` is a GT_OFF reason; values: ticks, 1 if it now holds */
    GT_RECORD_MAPPING,     /* `name` is its number, from 1; text: a line of /proc/self/maps */
    GT_RECORD_BACKTRACE,   /* `name` is a CUDA call's correlation; text: sites in hex,
                              the innermost first, each followed by a space */
} gt_record_type;

/* Where each collector's numbers for call names begin. */
enum { GT_NAMES_MPI = 1, GT_NAMES_CUDA = 1024, GT_NAMES_END = 8192 };

/* Longer texts are cut and end in "...". */
enum { GT_TEXT_LIMIT = 12 << 10, GT_DOMAIN_LIMIT = 1 << 10, GT_RECORD_LIMIT = 14 << 10 };

typedef struct {
    uint16_t size; /* of the whole record, a multiple of 8 */
    uint8_t type, kind;
    uint32_t name;
} gt_record;

/* The size of a record of `fixed` bytes with a text of `length` and its NUL. */
static inline size_t gt_record_size(size_t fixed, size_t length)
{
    return (fixed + length + 8) / 8 * 8;
}

enum { GT_STALLED_BY_WRITER, GT_STALLED_BY_SITE };

/* STALL, with one of those as its kind. */
typedef struct {
    gt_record head;
    int64_t start, end;
} gt_span_record;

/* A site is a return address. Above that it may have the number of the MAPPING that held it, since
 * another library may lie there by the time that it is read. */
enum { GT_ADDRESS_BITS = 48, GT_MOST_MAPPINGS = UINT16_MAX };

static inline uint64_t gt_site_address(uint64_t site)
{
    return site & ((UINT64_C(1) << GT_ADDRESS_BITS) - 1);
}

/* MPI_CALL; and OS_CALL and OPENMP, whose names follow. */
typedef struct {
    gt_record head;
    int64_t start, end;
    uint64_t site; /* or 0 */
} gt_call_record;

/* Failed polls; `count` is 0 if there are none. */
typedef struct {
    int64_t start, end, pause;
    uint64_t count;
    uint64_t site;
    uint32_t name;
} gt_polls;

typedef struct {
    gt_record head;
    gt_polls polls;
} gt_polls_record;

enum { GT_OP_BITS = 6 };

/* `head.kind` is the gt_op with the gt_memory above it, and `head.name` the communicator. */
typedef struct {
    gt_record head;
    uint64_t serial;
    int64_t bytes;
    int32_t peer, tag;
} gt_op_record;

typedef struct {
    gt_record head;
    gt_mpi_skip_row skip;
} gt_skip_record;

/* `head.name` is the length of the domain's name, with which the text begins. */
typedef struct {
    gt_record head;
    int64_t time;
    uint64_t serial;
    char text[];
} gt_nvtx_record;

/* The parts of a detailed event, which follow each other with no NUL or padding. */
typedef struct {
    uint16_t domain, name, category_name, fields;
} gt_nvtx_lengths;

static inline size_t gt_nvtx_size(gt_nvtx_lengths lengths)
{
    return (size_t)lengths.domain + lengths.name + lengths.category_name + lengths.fields;
}

/* An NVTX event with more than a name. It refers to no definition, so it means the same after a
 * fork, in another recording, and when definitions were dropped. */
typedef struct {
    gt_record head;
    int64_t time;
    uint64_t serial;
    uint32_t category, colour;
    gt_nvtx_lengths lengths;
    char parts[];
} gt_nvtx_detailed_record;

/* How the bytes of a field are to be read. */
typedef enum {
    GT_VALUE_SIGNED,
    GT_VALUE_UNSIGNED,
    GT_VALUE_FLOAT, /* IEEE 754, of any width */
    GT_VALUE_BFLOAT,
    GT_VALUE_LONG_DOUBLE,
    GT_VALUE_BYTES,
    GT_VALUE_TEXT
} gt_value_kind;

/* Of GT_VALUE_BYTES. */
enum { GT_BYTES_SHOWN = 64 };

/* A field is this, unaligned, then its name, then its value as the program had it. */
typedef struct {
    uint8_t kind, name_length;
    uint16_t size;
} gt_field_head;

typedef struct {
    gt_record head;
    int64_t values[3];
    char text[];
} gt_definition_record;

/* A row of open_ops, less what the writer adds. */
typedef struct {
    uint64_t serial;
    uint32_t comm;
    int32_t peer, tag;
    uint8_t op, is_request;
} gt_awaited;

/* Enough for a halo exchange with 26 neighbours. */
enum { GT_MOST_AWAITED = 64 };

/* What a call waits for. It stays after the call, so the writer must compare `start`. */
typedef struct {
    uint32_t count; /* may be more than there is room for */
    uint8_t needs_all;
    /* Of the call, or of the first of the failed polls; 0 while rewritten. Were it the first
     * member, GCC 13 would take a store to `items` for an overflow of it. */
    _Atomic int64_t start;
    gt_awaited items[GT_MOST_AWAITED];
} gt_awaiting;

/* A thread claims a FREE ring and leaves it CLOSED; the writer frees it once it is empty. */
enum { GT_RING_FREE, GT_RING_CLAIMED, GT_RING_OPEN, GT_RING_CLOSED };

typedef struct {
    _Alignas(64) _Atomic uint64_t head; /* bytes ever written */
    _Atomic int64_t open_start;         /* of the MPI call in progress, or 0 */
    _Atomic uint64_t open_site;
    _Atomic uint32_t open_name;
    _Atomic uint32_t state;
    int32_t tid;
    /* The open fold: scattered polls, then the current spin. The writer takes them as rows only
     * once the process is dead. */
    gt_polls scattered, spin;
    gt_polls polling; /* all failed polls since the thread last did something else */
    gt_awaiting awaiting;
    _Alignas(64) _Atomic uint64_t tail; /* bytes ever read */
} gt_ring;

/* Dropped records, and a time that covers them. The writer resets `count` and `first`. */
typedef struct {
    _Atomic uint64_t count;
    _Atomic int64_t first, last;
} gt_loss;

/* A thread's registers, numbered as by DWARF and followed by the program counter. */
#ifdef __aarch64__
enum { GT_REGISTER_FP = 29, GT_REGISTER_RETURN = 30, GT_REGISTER_SP = 31, GT_REGISTER_PC = 32 };
#else
enum { GT_REGISTER_FP = 6, GT_REGISTER_SP = 7, GT_REGISTER_RETURN = 16, GT_REGISTER_PC = 16 };
#endif

/* A sample has this much of the stack, from its pointer up. */
enum { GT_STACK_COPY = 32 << 10, GT_SNAPSHOT_COUNT = 128 };

/* A sample that a timer's signal has taken. That may interrupt a write to the thread's ring, so
 * these have places of their own. */
typedef struct {
    int64_t time_ns, period_ns;
    int32_t tid;
    uint32_t size;
    uint64_t registers[GT_REGISTER_PC + 1];
    uint64_t stack[GT_STACK_COPY / 8];
} gt_snapshot;

enum { GT_SNAPSHOT_FREE, GT_SNAPSHOT_CLAIMED, GT_SNAPSHOT_FULL };

enum { GT_RING_COUNT = 1024, GT_SEGMENT_MAGIC = 0x67747231 };

/* It never changes, so the writer can tell if it has been overwritten. */
typedef struct {
    uint32_t magic;
    int32_t pid;
    int32_t forked_from; /* the pid whose memory it began with a copy of, or 0 */
    int32_t rank, size;  /* as this process's launcher has them, or -1 */
} gt_origin;

typedef struct {
    gt_origin origin;
    int32_t worker_rank, worker_size; /* RANK and WORLD_SIZE, as torchrun sets them, or -1 */
    _Atomic uint32_t collectors;
    _Atomic uint32_t rings_used;
    _Atomic uint32_t unloads;      /* calls of dlclose, if timers take samples */
    _Atomic uint32_t closed;       /* the writer has gone: waiting for it is pointless */
    _Atomic uint32_t unanswered;   /* a wait for the writer timed out; the writer clears this */
    _Atomic uint32_t gpu_flushed;  /* CUPTI has handed over its last record */
    _Atomic uint64_t gpu_unplaced; /* records that CUPTI dropped or left without times */
    _Atomic int64_t gpu_known_ns;  /* CUPTI may hold back work that was launched after this */
    _Atomic uint32_t is_admitted;  /* the writer has its rank, and `capture` is up to date */
    _Atomic uint32_t bell;         /* how often it has been rung */
    _Alignas(64) gt_capture_state capture;
    _Alignas(64) gt_loss lost_ticks;
    gt_loss lost_ns;
    gt_ring rings[GT_RING_COUNT];
    _Atomic uint64_t snapshots_lost;
    _Atomic uint8_t snapshot_states[GT_SNAPSHOT_COUNT];
    gt_snapshot snapshots[GT_SNAPSHOT_COUNT];
} gt_segment;

/* Wakes the writer, which otherwise looks only ten times a second. */
static inline void gt_ring_bell(gt_segment *segment)
{
    segment->bell++;
    syscall(SYS_futex, &segment->bell, FUTEX_WAKE, 1, NULL, NULL, 0);
}

/* For this long after a thread has come or gone, the writer looks ten times as often. */
#define GT_ALERTNESS (100 * GT_MS)

/* The first threads to record are nearly always the busy ones, so they get the large rings.
 * Memory is only spent on the pages that a ring has reached. */
enum { GT_LARGE_RINGS = 5, GT_MEDIUM_RINGS = 16 };

static inline size_t gt_ring_offset(size_t index)
{
    size_t large = index < GT_LARGE_RINGS ? index : GT_LARGE_RINGS;
    size_t medium = index - large < GT_MEDIUM_RINGS ? index - large : GT_MEDIUM_RINGS;
    return sizeof(gt_segment) + (large << 22) + (medium << 19) + ((index - large - medium) << 15);
}

/* A power of two. */
static inline size_t gt_ring_size(size_t index)
{
    return gt_ring_offset(index + 1) - gt_ring_offset(index);
}

#define GT_SEGMENT_SIZE gt_ring_offset(GT_RING_COUNT)

#endif
