/* The writer, from a process's shared memory to its trace. The input is a plan, and then the steps
 * of a program that writes sound records and scribbles on them. Their texts are the input's own:
 * names, NVTX payloads, lines of maps and of Python's perf map, and stacks to unwind.
 *
 * Whatever it does, the trace must keep the format's rules. If it does not scribble, no process may
 * be found damaged. */
#include "tests/fuzz/harness.h"

#include "merge/walk.h"
#include "trace/ring_cuda.h"
#include "util/file.h"
#include "util/intern.h"
#include "wrap/writer/roster.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>

enum { PROCESSES = 3, JOB_SIZE = 4, LONGEST_TEXT = 255, SHORT_INPUT = 128, IMPROVISED = 200 };

typedef enum {
    PUT,
    PUT_OFTEN,
    SET_TEXT,
    ENTER_CALL,
    TAKE_SAMPLE,
    LIST_PYTHON,
    END_THREAD,
    END_PROCESS,
    DRAIN,
    COMMIT,
    SCRIBBLE_ON_RECORD,
    SCRIBBLE_ON_RING,
    SCRIBBLE_ON_HEADER,
    VERBS
} verb;

typedef struct {
    uint8_t verb, who, what, how;
    uint32_t number;
    uint64_t value;
} step;

typedef struct {
    gt_segment *segment; /* NULL until it is first used */
    gt_process *process; /* NULL once it has ended */
    bool has_rank;
    uint32_t comms;
    uint64_t heads[GT_RING_COUNT];
    bool has_called[GT_RING_COUNT];
} program;

/* The definitions, and rings of each size. */
static const size_t used_rings[] = {0, 1, 2, GT_LARGE_RINGS, GT_LARGE_RINGS + GT_MEDIUM_RINGS};

static gt_run run;
static gt_roster roster;
static program programs[PROCESSES];
static char text[LONGEST_TEXT + 1];
static size_t text_size;
static gt_record *last_record;
static size_t last_size;
static bool has_scribbled;

static int64_t now(void)
{
    return gt_ticks(false);
}

/* The last is a launcher's worker. */
static void start(program *of)
{
    int memory = memfd_create("rings", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (ftruncate(memory, (off_t)GT_SEGMENT_SIZE) != 0 || fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK))
        abort();
    gt_segment *segment = of->segment =
        mmap(NULL, GT_SEGMENT_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    segment->origin = (gt_origin){GT_SEGMENT_MAGIC, getpid(), 0, -1, -1};
    segment->worker_rank = segment->worker_size = of == &programs[PROCESSES - 1] ? 1 : -1;
    segment->collectors = GT_COLLECT_CUDA | GT_COLLECT_NVTX | GT_COLLECT_MPI;
    segment->rings_used = 1;
    segment->gpu_known_ns = segment->lost_ticks.first = segment->lost_ns.first = GT_NEVER;
    gt_roster_add(&roster, memory, run.plan.has_backtraces ? getpid() : 0);
    of->process = roster.processes.items[roster.processes.count - 1];
    close(memory);
}

/* NULL while the writer has yet to free it. Threads share their few ids. */
static gt_ring *open_ring(program *of, size_t index, step next)
{
    gt_ring *ring = &of->segment->rings[index];
    if (index && ring->state == GT_RING_FREE) {
        ring->tid = getpid() + next.who / 128;
        ring->state = GT_RING_OPEN;
        of->segment->rings_used = (uint32_t)gt_max(of->segment->rings_used, (int64_t)index + 1);
        of->has_called[index] = false;
    }
    return ring->state == GT_RING_CLOSED ? NULL : ring;
}

/* False if the ring is full. `rest` bytes of the text follow, unless that is negative. */
static bool put(program *of, size_t index, const void *record, size_t fixed, long rest)
{
    gt_ring *ring = &of->segment->rings[index];
    char *data = (char *)of->segment + gt_ring_offset(index);
    size_t size = rest < 0 ? fixed : gt_record_size(fixed, (size_t)rest);
    uint64_t capacity = gt_ring_size(index), *head = &of->heads[index];
    uint64_t to_end = capacity - *head % capacity, padding = size > to_end ? to_end : 0;
    if (*head + padding + size - ring->tail > capacity)
        return false;
    if (padding)
        *(gt_record *)(data + *head % capacity) = (gt_record){.size = (uint16_t)padding};
    *head += padding;
    last_record = memset(data + *head % capacity, 0, last_size = size);
    memcpy(last_record, record, fixed);
    memcpy((char *)last_record + fixed, text, (size_t)gt_max(rest, 0));
    last_record->size = (uint16_t)size;
    ring->head = *head += size;
    return true;
}

static bool define(program *of, gt_record_type type, uint32_t name, int64_t a, int64_t b, int64_t c)
{
    gt_definition_record record = {{0, type, 0, name}, {a, b, c}};
    return put(of, 0, &record, sizeof record, (long)strlen(text));
}

static void start_mpi(program *of)
{
    if (!of->has_rank)
        of->has_rank = define(of, GT_RECORD_RANK, 0, of - programs, JOB_SIZE, 0);
}

static void put_definition(program *of, step next)
{
    gt_record_type type = GT_RECORD_NAME + next.what % (GT_RECORD_BACKTRACE - GT_RECORD_NAME + 1);
    uint32_t comm = next.number % (of->comms + 1);
    if (type >= GT_RECORD_RANK && type <= GT_RECORD_NEIGHBOUR)
        start_mpi(of);
    switch (type) {
    case GT_RECORD_RANK:
        break;
    case GT_RECORD_COMM:
    case GT_RECORD_MEMBERS:
        of->comms +=
            define(of, GT_RECORD_COMM, next.how % GT_COMM_KINDS, (int64_t)next.value, 2, 1);
        define(of, GT_RECORD_MEMBERS, 0, 0, 1, 2);
        break;
    case GT_RECORD_COMM_NAME:
    case GT_RECORD_NEIGHBOUR:
        define(of, type, comm, next.how % JOB_SIZE, 0, 0);
        break;
    case GT_RECORD_NOTE:
        define(of, type, 0, 1 << next.how % __builtin_ctz(GT_COLLECT_END), 0, 0);
        break;
    case GT_RECORD_SWITCH:
        define(of, type, next.how % 2 ? GT_OFF_RANGE : GT_OFF_PAUSED, now(), next.number % 2, 0);
        break;
    default:
        define(of, type, next.number % (GT_NAMES_END - 1) + 1,
               type == GT_RECORD_CATEGORY ? next.how % (int64_t)(strlen(text) + 1) : next.how, 0,
               0);
    }
}

static gt_polls some_polls(step next)
{
    return (gt_polls){now(), now(), next.how, next.how + 1U, next.value, next.number % 64};
}

#define PUT_RECORD(type, rest, ...) put(of, index, &(type){__VA_ARGS__}, sizeof(type), rest)

static void put_mpi(program *of, size_t index, gt_record head, step next)
{
    static const uint8_t skipped[] = {GT_OP_SEND,      GT_OP_RECV,      GT_OP_RECV_POST,
                                      GT_OP_RECV_DONE, GT_OP_CANCELLED, GT_OP_UNKNOWN};
    start_mpi(of);
    uint32_t comm = next.number % (of->comms + 1);
    int32_t peer = GT_NOBODY + (int32_t)(next.number >> 8) % (JOB_SIZE - GT_NOBODY);
    int32_t tag = (int32_t)(next.number >> 16) % 4 - 1;
    gt_op op = next.how % GT_OP_COUNT;
    if (head.type == GT_RECORD_MPI_CALL) {
        head.kind = next.how % 6 == GT_MPI_POLLS ? GT_MPI_IO : next.how % 6;
        of->has_called[index] = PUT_RECORD(gt_call_record, -1, head, now(), now(), next.value);
    } else if (head.type == GT_RECORD_MPI_POLLS) {
        PUT_RECORD(gt_polls_record, -1, head, some_polls(next));
        of->has_called[index] = false;
    } else if (head.type == GT_RECORD_MPI_SKIP) {
        PUT_RECORD(
            gt_skip_record, -1, head,
            {now(), now(), 1, next.value, comm, peer, tag, skipped[next.how % GT_COUNT(skipped)]});
    } else if (of->has_called[index]) {
        PUT_RECORD(gt_op_record, -1, {0, head.type, (uint8_t)op, comm},
                   op == GT_OP_POLLED ? (uint64_t)now() : next.value % 8, (int64_t)next.value, peer,
                   tag);
    }
}

static void put_event(program *of, size_t index, step next)
{
    static const uint8_t kinds[GT_RECORD_NAME] = {
        [GT_RECORD_NVTX] = 4,        [GT_RECORD_NVTX_DETAILED] = 4,
        [GT_RECORD_STALL] = 1,       [GT_RECORD_OS_CALL] = 3,
        [GT_RECORD_OPENMP] = 3,      [GT_RECORD_CUDA_CALL] = 5,
        [GT_RECORD_CUPTI_STALL] = 1, [GT_RECORD_GPU] = 3};
    uint8_t type = 1 + next.what % (GT_RECORD_NAME - 1);
    gt_record head = {0, type, next.how % (kinds[type] + 1), next.number % 64};
    long length = (long)strlen(text);
    int64_t start = now(), end = now(), duration = end - start;
    uint32_t correlation = next.number % 16;
    uint16_t domain = next.number % (length + 1), name = (next.number >> 8) % (length - domain + 1);
    switch (type) {
    case GT_RECORD_NVTX:
        PUT_RECORD(gt_nvtx_record, length, {0, type, head.kind, domain}, start, next.value);
        break;
    case GT_RECORD_NVTX_DETAILED:
        PUT_RECORD(gt_nvtx_detailed_record, (long)text_size, head, start, next.value, next.how, 0,
                   {domain, name, 0, (uint16_t)(text_size - domain - name)});
        break;
    case GT_RECORD_STALL:
        PUT_RECORD(gt_span_record, -1, head, start, end);
        break;
    case GT_RECORD_OS_CALL:
    case GT_RECORD_OPENMP:
        head.kind += type == GT_RECORD_OS_CALL;
        PUT_RECORD(gt_call_record, length, head, start, end, next.value);
        break;
    case GT_RECORD_CUDA_CALL:
    case GT_RECORD_CUPTI_STALL:
        PUT_RECORD(gt_cuda_record, type == GT_RECORD_CUDA_CALL ? -1 : length, head, start, end, 1,
                   correlation, (uint32_t)next.value, next.what / 64, 0, next.how / 128);
        break;
    case GT_RECORD_GPU:
        PUT_RECORD(gt_gpu_record, length, head, start, end, next.value, correlation,
                   .ordinal = next.how / 64);
        break;
    case GT_RECORD_PAGING:
        PUT_RECORD(gt_paging_record, -1, head,
                   {start, duration, next.number, next.value, .kind = next.how % GT_PAGING_KINDS,
                    next.how / 32});
        break;
    case GT_RECORD_ALLOCATION:
        PUT_RECORD(
            gt_allocation_record, -1, head,
            {start, next.number, next.value, .space = next.how % GT_SPACE_COUNT, next.how / 128});
        break;
    case GT_RECORD_DEVICE_LIMITS:
        PUT_RECORD(gt_device_limits_record, -1, head,
                   {0, 9, 0, (int32_t)next.number, .warps = next.how});
        break;
    case GT_RECORD_KERNEL_METRICS:
        PUT_RECORD(gt_kernel_metrics_record, -1, head,
                   {start, duration, correlation, .dram_pct = next.how});
        break;
    default:
        put_mpi(of, index, head, next);
    }
}

static void enter_call(program *of, gt_ring *ring, step next)
{
    start_mpi(of);
    ring->open_name = next.number % 64;
    ring->open_site = next.value;
    ring->awaiting.start = ring->open_start = now();
    ring->awaiting.count = next.how;
    memcpy(ring->awaiting.items, text, text_size);
    if (next.what % 2)
        ring->polling = some_polls(next);
}

/* The stack holds the text, among addresses of code and of its own. */
static void take_sample(gt_segment *segment, step next)
{
    const uintptr_t code = (uintptr_t)gt_roster_add, bottom = 1 << 20;
    gt_snapshot *snapshot = &segment->snapshots[next.what % GT_SNAPSHOT_COUNT];
    snapshot->time_ns = now();
    snapshot->period_ns = run.plan.sample_period_ns;
    snapshot->tid = getpid();
    snapshot->size = next.how * 8U;
    snapshot->registers[GT_REGISTER_PC] = next.value ? next.value : code + next.number % 65536;
    snapshot->registers[GT_REGISTER_SP] = snapshot->registers[GT_REGISTER_FP] = bottom;
    for (size_t i = 0; i < next.how; i++)
        snapshot->stack[i] = i % 2 ? code + gt_mix(next.number, i) % 65536 : bottom + 8 * i + 16;
    memcpy(snapshot->stack, text, next.what / 128 * text_size);
    segment->snapshot_states[next.what % GT_SNAPSHOT_COUNT] = GT_SNAPSHOT_FULL;
}

static void list_python(void)
{
    char *path = gt_format("/tmp/perf-%d.map", getpid());
    int fd = open(path, O_WRONLY | O_CREAT | O_APPEND | O_NOFOLLOW | O_CLOEXEC, 0600);
    if (fd < 0 || write(fd, text, text_size) < 0)
        abort();
    close(fd);
    free(path);
}

/* Replaces some bytes, or adds to them. */
static void scribble(void *place, size_t size, step next)
{
    size_t width = (size_t)1 << next.how % 4;
    char *at = (char *)place + next.number % (size / width) * width;
    uint64_t value = 0;
    memcpy(&value, at, next.how & 4 ? width : 0);
    value += next.value;
    memcpy(at, &value, width);
    has_scribbled = true;
}

static void commit(const char *ended)
{
    int64_t now_ns = now();
    gt_roster_drain(&roster);
    gt_roster_commit(&roster, now_ns, ended);
    for (program *of = programs; of < programs + PROCESSES; of++)
        if (of->segment && of->segment->closed)
            of->process = NULL;
}

/* After scribbling, nothing tells whether the writer has let go of it. */
static void end_process(program *of)
{
    for (size_t i = 0; i < roster.processes.count; i++)
        roster.processes.items[i]->is_dead |= roster.processes.items[i] == of->process;
    of->process = NULL;
}

static void act(program *of, step next)
{
    size_t index = used_rings[next.who / PROCESSES % GT_COUNT(used_rings)];
    gt_ring *ring = open_ring(of, index, next);
    if (!ring)
        return;
    if (next.verb == PUT || next.verb == PUT_OFTEN) {
        for (unsigned left = next.verb == PUT ? 1 : 200; left; left--, next.value++)
            index ? put_event(of, index, next) : put_definition(of, next);
    } else if (next.verb == ENTER_CALL && index) {
        enter_call(of, ring, next);
    } else if (next.verb == TAKE_SAMPLE) {
        take_sample(of->segment, next);
    } else if (next.verb == END_THREAD && index) {
        ring->open_start = 0;
        ring->state = GT_RING_CLOSED;
    } else if (next.verb == END_PROCESS) {
        ring->spin = index && next.what % 2 ? some_polls(next) : ring->spin;
        end_process(of);
    } else if (next.verb == SCRIBBLE_ON_RING) {
        scribble(ring, next.what % 2 ? offsetof(gt_ring, awaiting.items[2]) : sizeof *ring, next);
    } else if (next.verb == SCRIBBLE_ON_HEADER && next.what % 2) {
        scribble(of->segment, offsetof(gt_segment, rings), next);
    } else if (next.verb == SCRIBBLE_ON_HEADER) {
        scribble((void *)&of->segment->snapshots_lost,
                 offsetof(gt_segment, snapshots[0].stack) - offsetof(gt_segment, snapshots_lost),
                 next);
    }
}

static void play(const char *data, size_t size)
{
    step next;
    for (size_t at = 0; at + sizeof next <= size;) {
        memcpy(&next, data + at, sizeof next);
        at += sizeof next;
        next.verb %= VERBS;
        program *of = &programs[next.who % PROCESSES];
        if (next.verb == SET_TEXT) {
            text_size = (size_t)gt_min(next.how, (int64_t)(size - at));
            *(char *)mempcpy(text, data + at, text_size) = '\0';
            at += text_size;
        } else if (next.verb == LIST_PYTHON) {
            list_python();
        } else if (next.verb == DRAIN) {
            gt_roster_drain(&roster);
        } else if (next.verb == COMMIT) {
            commit(NULL);
        } else if (next.verb == SCRIBBLE_ON_RECORD && last_record) {
            scribble(last_record, last_size, next);
        } else if (!of->segment) {
            start(of);
            at -= sizeof next;
        } else if (of->process) {
            act(of, next);
        }
    }
}

/* A trace costs the same to begin, so a short input goes on with steps that its hash decides. */
static void improvise(uint64_t hash, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint64_t choice = gt_mix(hash, 2 * i), value = gt_mix(hash, 2 * i + 1);
        step next = {.value = value >> choice % 64};
        memcpy(&next, &choice, sizeof choice);
        next.verb = value % 4 ? PUT : next.verb % (hash % 2 ? VERBS : SCRIBBLE_ON_RECORD);
        if (next.verb != SET_TEXT)
            play((const char *)&next, sizeof next);
    }
}

static void require(bool holds)
{
    if (!holds)
        abort();
}

static void check_call(void *context, uint64_t row, const gt_mpi_call_row *call,
                       const gt_mpi_polls_row *fold)
{
    (void)row;
    int64_t *ends_ns = context;
    require(call->start_ns >= ends_ns[call->thread] && call->duration_ns >= 0);
    require(!fold || (fold->count && fold->pause_ns >= 0 && fold->pause_ns <= call->duration_ns));
    ends_ns[call->thread] = call->start_ns + call->duration_ns;
}

static void check_op(void *context, uint64_t row, const gt_mpi_op_row *op, uint32_t thread)
{
    (void)context, (void)row, (void)thread;
    require(op->op < GT_OP_COUNT && op->bytes >= -1 && op->peer >= GT_NOBODY);
}

static void check_trace(void *context)
{
    gt_source *source = context;
    gt_source_verify(source);
    int64_t *ends_ns = gt_alloc(gt_source_rows(source, GT_TRACE_THREADS), sizeof *ends_ns);
    gt_walk_mpi(source, (gt_mpi_visitor){ends_ns, check_call, check_op, 0});
    free(ends_ns);
}

static void finish(void)
{
    commit("exit 0");
    for (size_t i = 0; i < roster.recordings.count; i++) {
        gt_recording *recording = roster.recordings.items[i];
        require(recording->sink && (has_scribbled || !recording->unknown_until_ns));
        gt_source *source = gt_source_open(recording->path);
        require(source && fuzz_try(check_trace, source));
        gt_source_close(source);
        gt_recording_discard(recording);
    }
    require(roster.recordings.count <= 2 * PROCESSES + 1);
    free(roster.recordings.items);
    free(roster.processes.items);
    for (program *of = programs; of < programs + PROCESSES; of++)
        if (of->segment)
            munmap(of->segment, GT_SEGMENT_SIZE);
    gt_python_map_remove(getpid());
}

static void record(void *context)
{
    const char *const *bounds = context;
    require(gt_recording_open(&roster.recordings, &run, (gt_identity){getpid(), -1, -1}, 0)->sink);
    size_t size = (size_t)(bounds[1] - bounds[0]);
    play(bounds[0], size);
    improvise(gt_hash_text(bounds[0], size), size < SHORT_INPUT ? IMPROVISED : 0);
    finish();
}

void fuzz_one(char *data, size_t size)
{
    static char *pattern;
    if (!pattern) {
        char *folder = gt_format("%s/gtwrap-fuzz-XXXXXX", gt_temp_folder());
        require(mkdtemp(folder));
        gt_remove_on_exit(folder);
        pattern = gt_format("%s/%%r", folder);
    }
    if (!size)
        return;
    gt_reading started = gt_read_clocks(false);
    run = (gt_run){pattern,
                   "fuzz",
                   "",
                   "",
                   .collectors = GT_COLLECT_SAMPLES,
                   .start_ns = started.ns,
                   .released_ns = started.ns};
    run.plan = (gt_plan){.trigger = *data & 1 ? GT_COLLECT_NVTX : 0,
                         .ranges = *data & 1 ? *data >> 1 & 3 : 0,
                         .sample_period_ns = GT_MS,
                         .has_backtraces = *data >> 3 & 1,
                         .lacks_perf = true,
                         .skips_symbols = true};
    roster = (gt_roster){.run = &run};
    gt_ticks_add(&roster.ticks, started);
    memset(programs, 0, sizeof programs);
    *text = '\0';
    text_size = 0;
    last_record = NULL;
    has_scribbled = false;
    /* Here, to end the process is to fail. */
    require(fuzz_try(record, (const char *[]){data + 1, data + size}));
}
