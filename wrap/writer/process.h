/* One recorded process: its shared memory, and what the writer knows about it.
 *
 * The memory is the program's to scribble on. So whatever is read from it is copied, then checked,
 * then used; and at the first thing that no collector could have written, the process is damaged
 * and nothing more of it is read. The writer's main thread only. */
#ifndef GT_WRITER_PROCESS_H
#define GT_WRITER_PROCESS_H

#include "trace/capacity.h"
#include "wrap/writer/recording.h"
#include "wrap/writer/sieve.h"
#include "wrap/writer/stacks/code.h"
#include "wrap/writer/ticks.h"

/* What is known of the thread that holds a ring. All zero is nothing. */
typedef struct {
    int32_t tid;
    uint32_t thread;
    bool uses_mpi;
    uint64_t call;      /* the row of its last MPI call, plus 1; 0 if no op can follow */
    int64_t call_ticks; /* when its last call or fold ended */
    int64_t call_ns;
} gt_ring_holder;

typedef struct {
    uint64_t tail, head; /* `head` as it was when this pass began */
    uint32_t state;
    gt_ring_holder holder;
} gt_ring_reader;

typedef struct {
    char *text;
    uint32_t number; /* in the recording's strings; 0 until first used */
} gt_call_name;

/* A thread as the kernel has it. */
typedef struct {
    char name[16];
    int32_t priority;
} gt_task;

typedef struct gt_process {
    gt_segment *segment;
    gt_origin origin;  /* as it was at first; its pid is the one that it sees itself */
    pid_t pid;         /* as we see it */
    gt_task main_task; /* taken at once: by its first CUDA records it may be gone */
    gt_recording *recording;
    gt_recordings *recordings; /* to which a second MPI process adds one of its own */
    uint64_t serial;           /* among the recording's processes */
    gt_tick_map *ticks;
    gt_sieve *sieve;
    bool is_dead; /* and was so before the last drain */
    bool is_damaged;
    bool is_closed; /* we have told it that nobody listens */
    bool has_rank, has_paused, was_readmitted;
    int32_t members_left; /* of the communicator that it defined last */
    unsigned collectors;
    uint64_t gpu_unplaced;
    uint64_t correlation; /* the highest so far, counted on past CUPTI's 32 bits */
    int64_t looked_ns;    /* when this pass began */
    int64_t gpu_known_ns; /* as it was then */
    bool gpu_flushed;     /* the same */
    int64_t capture_word; /* the same */
    gt_reading latest;    /* nothing that this pass takes from a ring is later */
    bool owes_gpu_records;
    size_t ring_count;
    gt_ring_reader rings[GT_RING_COUNT];
    int64_t threads_changed_ns; /* when a ring was last seen to open or close */
    gt_map threads;             /* see thread_rows.c */
    gt_code code;
    int64_t sampled_ns; /* since the sampler last compared it with the CPU time */
    uint32_t unloads;
    struct gt_sampler *sampler; /* or NULL */
    struct gt_bell *bell;       /* or NULL */
    gt_call_name names[GT_NAMES_END];
} gt_process;

/* More than any run can count of anything, and far from overflowing a sum. */
#define GT_MOST_COUNTED (UINT64_C(1) << 44)

/* Either may be -1. */
static inline bool gt_is_rank_and_size(int32_t rank, int32_t size)
{
    return rank >= -1 && rank < GT_MOST_RANKS && size >= -1 && size <= GT_MOST_RANKS;
}

/* Whether it is a process's shared memory, which is safe to map. */
bool gt_process_is_memory(int fd);

/* Maps such memory; `fd` stays the caller's. NULL with the cause in errno. */
gt_process *gt_process_attach(int fd, pid_t pid, const gt_run *run);
void gt_process_join(gt_process *process, gt_recording *recording);

/* Its pid has attached anew, so what /proc says of that is no longer about this one. */
void gt_process_note_exec(gt_process *process);

/* `what` has been overwritten, as in "a record". */
void gt_process_damaged(gt_process *process, const char *what);

/* A pass over the rings: note how far they are filled, read the clocks, then drain that much.
 * The definitions come first, and the capture is settled between the two. */
void gt_process_look(gt_process *process);
void gt_process_take_definitions(gt_process *process);
void gt_process_drain(gt_process *process);

/* Before a commit: adds what has been kept back and is now due. */
void gt_process_catch_up(gt_process *process, int64_t now_ns);

/* After the last drain: takes what is left, tells the process that nobody listens, and frees. */
void gt_process_detach(gt_process *process);

/* The compiler may not go back to the shared memory for what it has copied. */
static inline void gt_copy_shared(void *to, const void *from, size_t size)
{
    __builtin_memcpy(to, from, size);
    atomic_signal_fence(memory_order_seq_cst);
}

/* Whether a record of this pass can have that time. */
static inline bool gt_process_could_be_at(const gt_process *process, int64_t ticks)
{
    return gt_ticks_could_be(process->ticks, ticks, process->latest.ticks);
}

/* The number in the recording of a name below GT_NAMES_END. */
static inline uint32_t gt_process_name(gt_process *process, uint32_t name)
{
    gt_call_name *known = &process->names[name];
    if (!known->number && known->text)
        known->number = gt_sink_string(process->recording->sink, known->text);
    return known->number;
}

/* The stack in the recording of a return address, or 0. */
static inline uint32_t gt_process_site(gt_process *process, uint64_t address)
{
    return gt_code_site(&process->code, address, process->looked_ns);
}

#endif
