/* The event model: the rows of one rank's trace, as docs/format.md describes them.
 *
 * The numbers of the enums are stored in files: add at the end and never renumber. Times are
 * nanoseconds of the host's CLOCK_MONOTONIC_RAW. Text is a row number in the file's strings, and
 * `thread`, `comm` and `call` are row numbers in their tables. Needs libc only. */
#ifndef GT_TRACE_MODEL_H
#define GT_TRACE_MODEL_H

#include <stdbool.h>
#include <stdint.h>

enum {
    GT_COLLECT_CUDA = 1,
    GT_COLLECT_NVTX = 2,
    GT_COLLECT_MPI = 4,
    GT_COLLECT_OSRT = 8,
    GT_COLLECT_OPENMP = 16,
    GT_COLLECT_SAMPLES = 32,
    GT_COLLECT_SWITCHES = 64,
    GT_COLLECT_GPU_METRICS = 128,
    GT_COLLECT_NIC_METRICS = 256,
    GT_COLLECT_KERNEL_METRICS = 512,
    GT_COLLECT_END = 1024
};

/* The collectors' names, in the order of their bits: those that --trace takes, and then those
 * that have an option of the same name. None is part of another. */
#define GT_TRACED_NAMES "cuda", "nvtx", "mpi", "osrt", "openmp"
#define GT_COLLECTOR_NAMES                                                                         \
    GT_TRACED_NAMES, "sample", "cpuctxsw", "gpu-metrics", "nic-metrics", "kernel-metrics"

static inline const char *gt_collector_name(unsigned collector)
{
    static const char *const names[] = {GT_COLLECTOR_NAMES};
    return names[__builtin_ctz(collector)];
}

/* To stand before "not recorded". */
static inline const char *gt_collector_subject(unsigned collector)
{
    static const char *const subjects[] = {"CUDA is",
                                           "NVTX is",
                                           "MPI is",
                                           "system calls are",
                                           "OpenMP is",
                                           "CPU samples are",
                                           "context switches are",
                                           "GPU metrics are",
                                           "NIC metrics are",
                                           "kernel metrics are"};
    return subjects[__builtin_ctz(collector)];
}

typedef enum {
    GT_MPI_OTHER,
    GT_MPI_INIT,
    GT_MPI_FINALIZE,
    GT_MPI_POST,     /* starts or drops a request and returns at once */
    GT_MPI_COMPLETE, /* waits for or finds a request or message: Wait, Test, Probe, Recv */
    GT_MPI_POLLS,    /* a fold of failed polls */
    GT_MPI_IO,       /* works on a file, and returns when that is done */
} gt_mpi_kind;

typedef struct {
    int64_t start_ns, duration_ns;
    uint32_t thread, name;
    uint8_t kind;
    uint32_t stack; /* from where it was called; see trace/host.h */
} gt_mpi_call_row;

typedef struct {
    uint64_t call, count;
    int64_t pause_ns; /* the program's own work between the polls */
} gt_mpi_polls_row;

typedef enum {
    GT_OP_SEND,      /* blocking: posted and completed by one call */
    GT_OP_RECV,      /* the same */
    GT_OP_SEND_POST, /* with serial 0 if it was complete at once */
    GT_OP_RECV_POST,
    GT_OP_SEND_DONE,
    GT_OP_RECV_DONE,
    GT_OP_CANCELLED,
    GT_OP_PROBE,   /* saw a message and left it there */
    GT_OP_UNKNOWN, /* completed a request of a call that is not recorded */
    /* Collectives, told apart by whose entry must precede whose exit. */
    GT_OP_BARRIER,    /* everyone's before everyone's */
    GT_OP_TO_ALL,     /* that of each member with bytes, before everyone's */
    GT_OP_FROM_ROOT,  /* the root's, before that of each member with bytes */
    GT_OP_TO_ROOT,    /* that of each member with bytes, before the root's */
    GT_OP_SCAN,       /* waits for lower ranks only */
    GT_OP_COLLECTIVE, /* nothing is certain */
    GT_OP_NEIGHBOURS, /* the same, and it waits for its neighbours only; `tag` counts them */
    /* Ends a non-blocking collective, which is one of the above in a GT_MPI_POST call. */
    GT_OP_COLLECTIVE_DONE,
    GT_OP_PUT,
    GT_OP_GET,
    GT_OP_WRITE,
    GT_OP_READ,
    GT_OP_USE,    /* moves nothing; unless on a file, it may have waited for anyone */
    GT_OP_FREED,  /* the program let go of a request in flight */
    GT_OP_POLLED, /* the call found what the thread has been polling for since the time `serial` */
    /* Follows a collective, or the making of a persistent message: what it sends (`bytes`) and
     * receives (`serial`), counted as by Nsight Systems. */
    GT_OP_SIZES,
    GT_OP_COUNT
} gt_op;

static inline bool gt_op_is_collective(unsigned op)
{
    return op >= GT_OP_BARRIER && op <= GT_OP_NEIGHBOURS;
}

/* Where a buffer lies. Only a timeline's calls, which add up their ops, can be MIXED. */
typedef enum {
    GT_MEMORY_UNKNOWN,
    GT_MEMORY_HOST,
    GT_MEMORY_DEVICE,
    GT_MEMORY_MANAGED,
    GT_MEMORY_MIXED,
    GT_MEMORY_COUNT
} gt_memory;

enum { GT_ANY = -1, GT_NOBODY = -2 }; /* as a peer or tag */

typedef struct {
    uint64_t call;
    uint64_t serial; /* ties a request's POST to its DONE; a collective's position on `comm` */
    int64_t bytes;   /* -1 if unknown */
    uint32_t comm;
    int32_t peer; /* a world rank; a collective's root */
    int32_t tag;
    uint8_t op, memory;
} gt_mpi_op_row;

/* Messages that went unrecorded but were counted, so that later ones still pair up. SEND and RECV
 * count those posted between the two times, and RECV_POST is one that was still in flight when
 * recording resumed. RECV_DONE and CANCELLED tell how a recorded POST ended.
 * UNKNOWN says that counting failed from `first_ns` on. */
typedef struct {
    int64_t first_ns, last_ns;
    uint64_t count, serial;
    uint32_t comm;
    int32_t peer, tag;
    uint8_t op;
} gt_mpi_skip_row;

/* Whatever has an order of messages and collectives of its own counts as a communicator. */
typedef enum {
    GT_COMM_PLAIN,
    GT_COMM_WINDOW, /* its messages are the signals of MPI_Win_post and MPI_Win_complete */
    GT_COMM_FILE,
    GT_COMM_PARTITIONED, /* one partitioned send and its receive */
    GT_COMM_KINDS
} gt_comm_kind;

typedef struct {
    uint64_t id;        /* the same on all members; 0 if unknown */
    int32_t size, rank; /* an intercommunicator's size counts both groups */
    uint8_t kind;
} gt_comm_row;

typedef struct {
    uint32_t comm, name;
} gt_comm_name_row;

/* In the topology of `comm`, this rank sends to or receives from that world rank. */
typedef struct {
    uint32_t comm;
    int32_t peer;
} gt_neighbour_row;

/* World ranks first, first + stride, ...: the next `count` peers of `comm`. */
typedef struct {
    uint32_t comm;
    int32_t first, stride, count;
} gt_member_row;

/* What is recorded of CUDA beyond its work and the usual calls. */
enum {
    GT_CUDA_ALL_CALLS = 1,
    GT_CUDA_WHOLE_GRAPHS = 2, /* instead of their nodes */
    GT_CUDA_ALLOCATIONS = 4,
    GT_CUDA_MIGRATIONS = 8,
    GT_CUDA_CPU_FAULTS = 16,
    GT_CUDA_GPU_FAULTS = 32,
    GT_CUDA_DEVICE_GRAPHS = 64, /* those that kernels launch */
    GT_CUDA_BACKTRACES = 128
};

typedef enum {
    GT_CUDA_OTHER,
    GT_CUDA_LAUNCH,
    GT_CUDA_SYNC,
    GT_CUDA_COPY,
    GT_CUDA_ALLOC,
    GT_CUDA_MODULE /* loads or compiles device code */
} gt_cuda_kind;

/* A correlation has CUPTI's id in its low 32 bits, how often that has wrapped around in the next
 * 8, and the number of its process above those. */
enum { GT_PROCESS_SHIFT = 40 };

static inline bool gt_same_process(uint64_t correlation, uint64_t other)
{
    return correlation >> GT_PROCESS_SHIFT == other >> GT_PROCESS_SHIFT;
}

typedef struct {
    int64_t start_ns, duration_ns;
    uint64_t correlation;
    uint32_t thread, name;
    uint8_t kind;
    uint8_t submits; /* 1 if a GPU operation should follow */
    int32_t result;
    uint64_t polls;   /* 0, or how many failed queries are folded into this row */
    int64_t pause_ns; /* the program's own work between those */
    uint32_t stack;
} gt_cuda_call_row;

typedef enum {
    GT_GPU_KERNEL,
    GT_GPU_COPY,
    GT_GPU_MEMSET,
    GT_GPU_GRAPH,   /* a whole launch of one, from its first node to its last */
    GT_GPU_PREFETCH /* only in a timeline: a migration that the program asked for */
} gt_gpu_kind;

/* Numbered as by CUPTI. */
typedef enum {
    GT_SPACE_UNKNOWN,
    GT_SPACE_PAGEABLE,
    GT_SPACE_PINNED,
    GT_SPACE_DEVICE,
    GT_SPACE_ARRAY,
    GT_SPACE_MANAGED,
    GT_SPACE_DEVICE_STATIC,
    GT_SPACE_MANAGED_STATIC,
    GT_SPACE_COUNT
} gt_space;

static inline bool gt_space_is_on_host(unsigned space)
{
    return space == GT_SPACE_PAGEABLE || space == GT_SPACE_PINNED;
}

/* How an operation was launched. What does not apply to its kind is 0. */
typedef struct {
    int32_t grid_x, grid_y, grid_z, block_x, block_y, block_z;
    int32_t registers;                     /* per thread */
    int32_t static_shared, dynamic_shared; /* bytes per block */
    uint32_t graph;                        /* that it is, or is a node of */
    uint32_t green_context;                /* then `context` is that one's parent */
    uint8_t source, target;                /* gt_space; a memset has a target */
    int32_t shared_carveout;               /* bytes of each multiprocessor, as the driver set it */
    int32_t multiprocessors;               /* of its green context */
    int32_t clustered_blocks;              /* in clusters, how many fit on the GPU at once */
} gt_gpu_detail;

typedef struct {
    int64_t start_ns, duration_ns;
    uint64_t correlation, bytes;
    uint32_t device, context, stream;
    uint32_t name, symbol; /* demangled, and as the linker has it */
    uint8_t kind;
    gt_gpu_detail detail;
} gt_gpu_row;

typedef enum {
    GT_PAGING_TO_DEVICE,
    GT_PAGING_TO_HOST,
    GT_PAGING_BETWEEN_DEVICES,
    GT_PAGING_CPU_FAULT,
    GT_PAGING_GPU_FAULT,
    GT_PAGING_KINDS
} gt_paging_kind;

/* Why pages migrated, numbered as by CUPTI. */
typedef enum {
    GT_MOVED_UNKNOWN,
    GT_MOVED_ON_REQUEST,
    GT_MOVED_ON_FAULT,
    GT_MOVED_AHEAD, /* of a fault, by the driver's guess */
    GT_MOVED_EVICTED,
    GT_MOVED_BY_COUNTERS
} gt_paging_reason;

/* Unified memory migrated, or an access to it faulted. A CPU fault has no duration in a trace; in
 * a timeline it lasts until the migration that served it has ended. */
typedef struct {
    int64_t start_ns, duration_ns;
    uint64_t address;
    uint64_t amount; /* bytes, or the number of faults */
    uint32_t device; /* in a timeline, the CUDA ordinal; 0 for a CPU fault */
    int32_t pid;
    uint8_t kind, reason;
} gt_paging_row;

typedef struct {
    int64_t time_ns;
    uint64_t address, bytes;
    uint32_t device; /* in a timeline, the CUDA ordinal; 0 for memory of the host */
    int32_t pid;
    uint8_t space, is_free;
} gt_allocation_row;

typedef enum { GT_NVTX_PUSH, GT_NVTX_POP, GT_NVTX_START, GT_NVTX_END, GT_NVTX_MARK } gt_nvtx_action;

typedef struct {
    int64_t time_ns;
    uint64_t serial; /* ties the two ends of a range, and its fields */
    uint32_t thread, name, domain;
    uint8_t action;
    uint32_t category, colour; /* 0 for none; the colour is ARGB */
} gt_nvtx_row;

typedef enum { GT_FIELD_SIGNED, GT_FIELD_UNSIGNED, GT_FIELD_REAL, GT_FIELD_TEXT } gt_field_type;

/* A value from the payload of a range or mark. A plain payload has no name. */
typedef struct {
    uint64_t serial; /* 0 in a timeline, where a range names its rows */
    int64_t integer; /* an unsigned one has the same bits */
    double real;
    uint32_t name, text;
    uint8_t type;
} gt_field_row;

typedef struct {
    uint32_t domain, category, name;
} gt_category_row;

typedef enum { GT_STALL_PROFILER, GT_STALL_MODULE } gt_stall_kind;

/* A thread was held up by gtwrap or CUPTI, or while the driver loaded or compiled device code. */
typedef struct {
    int64_t start_ns, duration_ns;
    uint32_t thread, name;
    uint8_t kind;
} gt_stall_row;

/* `count` records were lost; they lay within this time. */
typedef struct {
    int64_t start_ns, duration_ns;
    uint64_t count;
    uint64_t correlation; /* if not 0, they have no time, and were work of that launch */
} gt_hole_row;

/* At `seen_ns` the thread was inside this MPI call. */
typedef struct {
    int64_t seen_ns, start_ns;
    uint32_t thread, name, stack;
} gt_open_call_row;

typedef enum {
    GT_AWAITS_ALL,
    GT_AWAITS_ANY,
    GT_AWAITS_BETWEEN_WORK /* any, by polls that are mostly pauses */
} gt_manner;

/* As a position among the collectives of MPI_COMM_WORLD. */
#define GT_FINALIZE_POSITION ((uint64_t)INT64_MAX)

/* Something that the thread's open call waits for, in the terms of gt_mpi_op_row. */
typedef struct {
    int64_t seen_ns;
    int64_t start_ns; /* of the call, or of the first of the failed polls that it belongs to */
    uint64_t serial;
    uint32_t thread, comm;
    int32_t peer, tag;
    uint8_t op;
    uint8_t is_request; /* an earlier call posted it */
    uint8_t manner;     /* the same in all rows of a call */
} gt_open_op_row;

typedef enum {
    GT_NCCL_COLLECTIVE,
    GT_NCCL_SEND,
    GT_NCCL_RECV,
    GT_NCCL_MEMBER,
    GT_NCCL_SPLIT
} gt_nccl_op;

/* NCCL calls that were counted while capture was off, so that later ones keep their places. */
typedef struct {
    int64_t time_ns; /* of the last of them */
    uint64_t comm;
    uint64_t count; /* for MEMBER, the communicator's size; for SPLIT, its parent */
    int32_t peer;   /* a rank in the communicator; for MEMBER, this one's own; for SPLIT, the key */
    uint8_t op;
} gt_nccl_skip_row;

typedef struct {
    int32_t pid, tid;
    uint32_t os_name; /* these two as they were when it was first seen, if it still lived */
    int32_t priority; /* 20 plus its nice value, or -1 */
} gt_thread_row;

typedef struct {
    uint32_t thread, name;
} gt_thread_name_row;

typedef struct {
    uint32_t device; /* as gt_gpu_row has it */
    int32_t ordinal;
    uint32_t uuid, name;
} gt_device_row;

typedef struct {
    int64_t time_ns, realtime_ns;
} gt_clock_row;

#endif
