#include "wrap/writer/process.h"

#include "util/memory.h"
#include "wrap/writer/awaited.h"
#include "wrap/writer/bells.h"
#include "wrap/writer/decode.h"
#include "wrap/writer/decode_mpi.h"
#include "wrap/writer/intrusion.h"
#include "wrap/writer/samples/sampler.h"

#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>

/* Lets a waiting producer go on before a long drain is over. */
enum { TAIL_STEP = 64 << 10 };

enum { LATEST_THREADS = 1 << 15 };

typedef struct {
    uint32_t row;
    int32_t tid;
} known_thread;

/* As we see it, or 0. In another PID namespace, only the main thread can be found. */
static pid_t find_task(const gt_process *process, int32_t tid)
{
    return tid == process->own_pid ? process->pid : process->pid == process->own_pid ? tid : 0;
}

static gt_task look_at_task(const gt_process *process, int32_t own_tid)
{
    gt_task task = {.priority = -1};
    pid_t tid = find_task(process, own_tid);
    char *path = gt_format("/proc/%d/task/%d/comm", process->pid, tid);
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return task;
    size_t length = fread(task.name, 1, sizeof task.name, file);
    fclose(file);
    task.name[length ? length - 1 : 0] = '\0';
    errno = 0;
    int niceness = getpriority(PRIO_PROCESS, (id_t)tid);
    task.priority = errno ? -1 : 20 + niceness;
    return task;
}

gt_process *gt_process_attach(int fd, pid_t pid, const gt_run *run)
{
    struct stat status;
    if (fstat(fd, &status) != 0 || (size_t)status.st_size != GT_SEGMENT_SIZE)
        return NULL;
    gt_segment *segment = mmap(NULL, GT_SEGMENT_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (segment == MAP_FAILED)
        return NULL;
    if (segment->magic != GT_SEGMENT_MAGIC) {
        munmap(segment, GT_SEGMENT_SIZE);
        return NULL;
    }
    gt_process *process = gt_alloc(1, sizeof *process);
    process->segment = segment;
    process->pid = pid;
    process->own_pid = segment->pid;
    process->main_task = look_at_task(process, process->own_pid);
    process->threads = (gt_map)GT_MAP_OF(known_thread);
    process->code = gt_code_begin(pid, segment);
    process->sampler = gt_sampler_start(process, run);
    return process;
}

static void leave_recording(gt_process *process)
{
    if (!process->recording)
        return;
    gt_capture_leave(&process->recording->capture, process->segment);
    gt_sieve_free(process->sieve);
    gt_intrusion_forget(process);
}

void gt_process_join(gt_process *process, gt_recording *recording)
{
    leave_recording(process);
    process->recording = recording;
    process->sieve = gt_sieve_create(&recording->capture, &recording->sink);
    gt_capture_join(&recording->capture, process->segment);
    recording->has_worker = recording->has_worker || process->segment->worker_rank >= 0;
    process->owes_gpu_records = false;
    process->serial = recording->processes++;
    process->collectors = 0;
    gt_code_join(&process->code, recording);
    gt_map_clear(&process->threads);
    for (size_t i = 0; i < GT_NAMES_END; i++)
        if (process->names[i].number)
            process->names[i].number = 0;
}

void gt_process_note_exec(gt_process *process)
{
    process->code.mappings.pid = 0;
    gt_intrusion_forget(process);
}

/* A program may start a thread for every task. The latest stay in any case, since records of theirs
 * may be yet to come. */
static void forget_ended_threads(gt_process *process)
{
    uint64_t rows = gt_sink_rows(process->recording->sink, GT_TRACE_THREADS);
    gt_map kept = GT_MAP_OF(known_thread);
    size_t position = 0;
    for (const known_thread *one; (one = gt_map_next(&process->threads, &position));) {
        pid_t tid = find_task(process, one->tid);
        if (rows - one->row <= LATEST_THREADS || tid <= 0 || tid == process->pid ||
            syscall(SYS_tgkill, process->pid, tid, 0) == 0 || errno != ESRCH)
            *(known_thread *)gt_map_put(&kept, (uint32_t)one->tid) = *one;
    }
    gt_map_clear(&process->threads);
    process->threads = kept;
}

uint32_t gt_process_thread(gt_process *process, int32_t tid)
{
    const known_thread *known = gt_map_get(&process->threads, (uint32_t)tid);
    if (known)
        return known->row;
    if (process->threads.count % (2 * (size_t)LATEST_THREADS) == 2 * LATEST_THREADS - 1)
        forget_ended_threads(process);
    gt_sink *sink = process->recording->sink;
    gt_task task = tid == process->own_pid ? process->main_task : look_at_task(process, tid);
    gt_thread_row added = {process->own_pid, tid, gt_sink_string(sink, task.name), task.priority};
    uint32_t row = (uint32_t)gt_sink_add(sink, GT_TRACE_THREADS, &added);
    *(known_thread *)gt_map_put(&process->threads, (uint32_t)tid) = (known_thread){row, tid};
    if (process->code.mappings.pid)
        gt_intrusion_watch(process, find_task(process, tid), row);
    return row;
}

uint32_t gt_process_take_backtrace(gt_process *process, uint32_t correlation)
{
    return gt_code_take_backtrace(&process->code, correlation);
}

/* The definitions come last, so that they cover all that the other rings were seen to hold. */
void gt_process_look(gt_process *process)
{
    process->looked_ns = gt_now(CLOCK_MONOTONIC_RAW);
    process->gpu_flushed = process->segment->gpu_flushed;
    process->gpu_known_ns = gt_max(process->segment->gpu_known_ns, 0);
    uint32_t used = process->segment->rings_used;
    process->ring_count = (size_t)gt_clamp(used, 1, GT_RING_COUNT);
    for (size_t i = process->ring_count; i-- > 0;) {
        const gt_ring *ring = &process->segment->rings[i];
        gt_ring_reader *reader = &process->rings[i];
        uint32_t state = ring->state;
        if (state != reader->state)
            process->threads_changed_ns = process->looked_ns;
        reader->state = state;
        bool is_owned = i == 0 || reader->state == GT_RING_OPEN || reader->state == GT_RING_CLOSED;
        reader->head = is_owned ? ring->head : reader->tail;
    }
}

static void add_hole(gt_process *process, int64_t start_ns, int64_t end_ns, uint64_t count)
{
    process->recording->lost += count;
    gt_sink_add(process->recording->sink, GT_TRACE_HOLES,
                &(gt_hole_row){start_ns, gt_max(end_ns - start_ns, 0), count, 0});
}

/* Of the records that lie unbroken in `size` bytes, takes at least one, and returns what it took; 0
 * if that is no record. Padding reaches to the end of the ring. */
static uint64_t decode_some(gt_process *process, gt_ring_reader *reader, const char *records,
                            uint64_t size, uint64_t to_end)
{
    gt_record head = *(const gt_record *)records;
    if (head.type == GT_RECORD_PADDING)
        return size == to_end ? size : 0;
    if (gt_is_mpi_record(head) && process->recording->sink)
        return gt_decode_mpi(process, reader, records, size < TAIL_STEP ? size : TAIL_STEP);
    bool fits = head.size % 8 == 0 && head.size <= size;
    return fits && gt_decode(process, reader, head, records) ? head.size : 0;
}

/* False if the ring does not hold records. */
static bool decode_ring(gt_process *process, size_t index)
{
    gt_ring *ring = &process->segment->rings[index];
    gt_ring_reader *reader = &process->rings[index];
    const char *data = (const char *)process->segment + gt_ring_offset(index);
    const uint64_t capacity = gt_ring_size(index);
    if (reader->head - reader->tail > capacity || (reader->head | reader->tail) % 8)
        return false;
    if (index && reader->tail != reader->head)
        reader->thread = gt_process_thread(process, ring->tid);
    for (uint64_t told = reader->tail; reader->tail < reader->head;) {
        uint64_t offset = reader->tail & (capacity - 1), to_end = capacity - offset;
        uint64_t unread = reader->head - reader->tail;
        uint64_t size =
            decode_some(process, reader, data + offset, unread < to_end ? unread : to_end, to_end);
        if (!size)
            return false;
        reader->tail += size;
        if (reader->tail - told >= TAIL_STEP) {
            told = reader->tail;
            atomic_store_explicit(&ring->tail, told, memory_order_release);
            gt_intrusion_go_on();
        }
    }
    return true;
}

static void drain_ring(gt_process *process, size_t index)
{
    gt_ring *ring = &process->segment->rings[index];
    gt_ring_reader *reader = &process->rings[index];
    if ((process->recording->sink || !index) && !decode_ring(process, index) &&
        process->recording->sink) {
        /* How many messages were in there is anyone's guess, and so is their time. */
        int64_t start_ns = process->recording->run->start_ns;
        add_hole(process, start_ns, gt_now(CLOCK_MONOTONIC_RAW), 1);
        gt_sink_add(process->recording->sink, GT_TRACE_MPI_SKIPS,
                    &(gt_mpi_skip_row){start_ns, start_ns, 1, .op = GT_OP_UNKNOWN});
    }
    reader->tail = reader->head;
    atomic_store_explicit(&ring->tail, reader->tail, memory_order_release);
    if (reader->state == GT_RING_CLOSED) {
        reader->call = 0;
        ring->state = reader->state = GT_RING_FREE;
    }
}

/* Takes the count last: a loss that races with us is then in this hole or the next. */
static void take_loss(gt_process *process, gt_loss *loss, bool in_ticks)
{
    if (!loss->count)
        return;
    int64_t first = atomic_exchange(&loss->first, GT_NEVER);
    uint64_t count = atomic_exchange(&loss->count, 0);
    int64_t last = gt_clamp(loss->last, 0, GT_NEVER / 8);
    first = gt_clamp(first, 0, last);
    /* Unlike the rings' records, a loss can be newer than this pass's reading of the clocks. */
    gt_ticks_add(process->ticks, gt_read_clocks(process->recording->run->cycles));
    if (in_ticks)
        add_hole(process, gt_ticks_to_ns(process->ticks, first),
                 gt_ticks_to_ns(process->ticks, last), count);
    else
        add_hole(process, first, last, count);
}

static void take_state(gt_process *process)
{
    gt_recording *recording = process->recording;
    gt_segment *segment = process->segment;
    unsigned started = segment->collectors & ~process->collectors;
    if (started) {
        process->collectors |= started;
        gt_recording_add_collectors(recording, started);
    }
    bool owes = process->collectors & GT_COLLECT_CUDA && !process->gpu_flushed;
    recording->gpu_unflushed += (uint32_t)owes - process->owes_gpu_records;
    process->owes_gpu_records = owes;
    take_loss(process, &segment->lost_ticks, true);
    take_loss(process, &segment->lost_ns, false);
    uint64_t unplaced = segment->gpu_unplaced;
    if (unplaced > process->gpu_unplaced) {
        /* They have no time of their own; the launches that they leave unanswered show it. */
        add_hole(process, recording->run->start_ns, 0, unplaced - process->gpu_unplaced);
        process->gpu_unplaced = unplaced;
        recording->gpu_records_missing = true;
    }
}

void gt_process_take_definitions(gt_process *process)
{
    drain_ring(process, 0);
}

/* No bell rings when a thread's first call returns, and it may have ended by our next look. */
static void meet_thread_in_call(gt_process *process, size_t index)
{
    const gt_ring *ring = &process->segment->rings[index];
    if (process->rings[index].state == GT_RING_OPEN && ring->open_start &&
        ring->tid != process->own_pid && process->recording->sink &&
        !process->recording->capture.reasons)
        gt_process_thread(process, ring->tid);
}

void gt_process_drain(gt_process *process)
{
    for (size_t i = 1; i < process->ring_count; i++) {
        drain_ring(process, i);
        meet_thread_in_call(process, i);
    }
    process->segment->unanswered = 0;
    gt_sampler_drain(process->sampler);
    if (process->recording->sink)
        take_state(process);
    else
        process->segment->closed = 1;
}

void gt_process_catch_up(gt_process *process, int64_t now_ns)
{
    gt_recording *recording = process->recording;
    gt_sieve_release(process->sieve, now_ns);
    if (process->owes_gpu_records || process->gpu_unplaced)
        recording->gpu_known_ns = gt_min(recording->gpu_known_ns, process->gpu_known_ns);
}

bool gt_process_note_open_calls(gt_process *process, int64_t now_ns, int64_t polled_since_ns)
{
    bool found = false;
    for (size_t i = 1; i < process->ring_count && process->recording->sink; i++) {
        const gt_ring *ring = &process->segment->rings[i];
        if (process->rings[i].state != GT_RING_OPEN)
            continue;
        int64_t start = ring->open_start;
        uint32_t name = ring->open_name;
        uint64_t site = ring->open_site;
        gt_polls spin = gt_glimpse_polls(&ring->spin);
        if (spin.count && gt_ticks_to_ns(process->ticks, spin.end) > polled_since_ns &&
            (!start || name == spin.name)) {
            start = spin.start;
            name = spin.name;
            site = spin.site;
        }
        if (!start)
            continue;
        found = true;
        gt_open_call_row call = {now_ns, gt_ticks_to_ns(process->ticks, start),
                                 gt_process_thread(process, ring->tid),
                                 gt_process_name(process, name), gt_process_site(process, site)};
        gt_sink_add(process->recording->sink, GT_TRACE_OPEN_CALLS, &call);
        gt_note_awaited(process, ring, &call, name, start);
    }
    return found;
}

static void take_open_folds(gt_process *process)
{
    for (size_t i = 1; i < process->ring_count; i++) {
        const gt_ring *ring = &process->segment->rings[i];
        const gt_polls folds[] = {ring->scattered, ring->spin};
        for (size_t f = 0; f < GT_COUNT(folds); f++)
            if (folds[f].count && process->rings[i].state == GT_RING_OPEN)
                gt_decode_polls(process, gt_process_thread(process, ring->tid), &folds[f]);
    }
}

void gt_process_detach(gt_process *process)
{
    process->segment->closed = 1;
    if (process->is_dead && process->recording->sink)
        take_open_folds(process);
    if (process->owes_gpu_records || process->gpu_unplaced)
        process->recording->gpu_lost_ns =
            gt_min(process->recording->gpu_lost_ns, process->gpu_known_ns);
    gt_sampler_stop(process->sampler);
    gt_code_free(&process->code);
    leave_recording(process);
    gt_bell_detach(process->bell);
    munmap(process->segment, GT_SEGMENT_SIZE);
    for (size_t i = 0; i < GT_NAMES_END; i++)
        free(process->names[i].text);
    gt_map_clear(&process->threads);
    free(process);
}
