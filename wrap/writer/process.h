/* One recorded process: its shared memory, and what the writer knows about it.
 * The memory is the program's to scribble on, so nothing read from it is trusted. */
#ifndef GT_WRITER_PROCESS_H
#define GT_WRITER_PROCESS_H

#include "wrap/writer/recording.h"
#include "wrap/writer/sieve.h"
#include "wrap/writer/stacks/code.h"
#include "wrap/writer/ticks.h"

typedef struct {
    uint64_t tail, head; /* `head` as it was when this pass began */
    uint32_t state;
    uint32_t thread;
    uint64_t call; /* the row of the last MPI call, plus 1 */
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
    pid_t pid;         /* as we see it */
    int32_t own_pid;   /* as it sees itself */
    gt_task main_task; /* taken at once: by its first CUDA records it may be gone */
    gt_recording *recording;
    uint64_t serial; /* among the recording's processes */
    gt_tick_map *ticks;
    /* Gives a second MPI process a recording of its own, off for those further reasons. */
    gt_recording *(*new_recording)(gt_identity who, unsigned reasons);
    gt_sieve *sieve;
    bool is_dead; /* and was so before the last drain */
    unsigned collectors;
    uint64_t gpu_unplaced;
    int64_t looked_ns;    /* when this pass began */
    int64_t gpu_known_ns; /* as it was then */
    bool gpu_flushed;     /* the same */
    bool owes_gpu_records;
    size_t ring_count;
    gt_ring_reader rings[GT_RING_COUNT];
    int64_t threads_changed_ns; /* when a ring was last seen to open or close */
    gt_map threads;             /* their rows, by tid */
    gt_code code;
    int64_t sampled_ns; /* since the sampler last compared it with the CPU time */
    uint32_t unloads;
    struct gt_sampler *sampler; /* or NULL */
    struct gt_bell *bell;       /* or NULL */
    gt_call_name names[GT_NAMES_END];
} gt_process;

/* Maps the memory behind `fd`, which stays the caller's; NULL if it is not one of ours. */
gt_process *gt_process_attach(int fd, pid_t pid, const gt_run *run);
void gt_process_join(gt_process *process, gt_recording *recording);

/* Its pid has attached anew, so what /proc says of that is no longer about this one. */
void gt_process_note_exec(gt_process *process);

/* A pass over the rings: note how far they are filled, read the clocks, then drain that much.
 * The definitions come first, and the capture is settled between the two. */
void gt_process_look(gt_process *process);
void gt_process_take_definitions(gt_process *process);
void gt_process_drain(gt_process *process);

/* Before a commit: adds what has been kept back and is now due. */
void gt_process_catch_up(gt_process *process, int64_t now_ns);

/* Notes the calls in progress at `now_ns`; false if there are none. A thread whose last deed was a
 * failed poll after `polled_since_ns` is taken to be polling still. */
bool gt_process_note_open_calls(gt_process *process, int64_t now_ns, int64_t polled_since_ns);

/* After the last drain: takes what is left, tells the process that nobody listens, and frees. */
void gt_process_detach(gt_process *process);

/* Numbers in the recording. */
uint32_t gt_process_thread(gt_process *process, int32_t tid);

static inline uint32_t gt_process_name(gt_process *process, uint32_t name)
{
    gt_call_name *known = &process->names[name < GT_NAMES_END ? name : 0];
    if (!known->number && known->text)
        known->number = gt_sink_string(process->recording->sink, known->text);
    return known->number;
}

/* Stacks in the recording, or 0: of a return address, and of that CUDA call. */
static inline uint32_t gt_process_site(gt_process *process, uint64_t address)
{
    return gt_code_site(&process->code, address, process->looked_ns);
}

uint32_t gt_process_take_backtrace(gt_process *process, uint32_t correlation);

#endif
