#include "wrap/writer/process.h"

#include "wrap/writer/bells.h"
#include "wrap/writer/decode.h"
#include "wrap/writer/decode_mpi.h"
#include "wrap/writer/intrusion.h"
#include "wrap/writer/open_calls.h"
#include "wrap/writer/samples/sampler.h"
#include "wrap/writer/thread_rows.h"

#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>

/* Lets a waiting producer go on before a long drain is over. */
enum { TAIL_STEP = 64 << 10 };

bool gt_process_is_memory(int fd)
{
    struct stat status;
    int seals = fcntl(fd, F_GET_SEALS);
    return seals > 0 && seals & F_SEAL_SHRINK && fstat(fd, &status) == 0 &&
           (size_t)status.st_size == GT_SEGMENT_SIZE;
}

/* One that is impossible is replaced, so that the first look finds it overwritten. */
static gt_origin read_origin(const gt_segment *segment, pid_t pid)
{
    gt_origin found;
    gt_copy_shared(&found, &segment->origin, sizeof found);
    bool is_possible = found.magic == GT_SEGMENT_MAGIC && found.pid > 0 &&
                       gt_is_rank_and_size(found.rank, found.size);
    return is_possible ? found : (gt_origin){GT_SEGMENT_MAGIC, pid, 0, -1, -1};
}

gt_process *gt_process_attach(int fd, pid_t pid, const gt_run *run)
{
    gt_segment *segment = mmap(NULL, GT_SEGMENT_SIZE, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    if (segment == MAP_FAILED)
        return NULL;
    gt_process *process = gt_alloc(1, sizeof *process);
    process->segment = segment;
    process->origin = read_origin(segment, pid);
    process->pid = pid;
    gt_thread_rows_begin(process);
    process->code = gt_code_begin(pid, &process->origin);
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
    gt_thread_rows_forget(process);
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
    process->members_left = 0;
    gt_code_join(&process->code, recording);
    for (size_t i = 0; i < GT_NAMES_END; i++)
        if (process->names[i].number)
            process->names[i].number = 0;
}

void gt_process_note_exec(gt_process *process)
{
    process->code.mappings.pid = 0;
    gt_intrusion_forget(process);
}

static void stop_listening(gt_process *process)
{
    process->is_closed = true;
    process->segment->closed = 1;
}

void gt_process_damaged(gt_process *process, const char *what)
{
    if (process->is_damaged)
        return;
    process->is_damaged = true;
    stop_listening(process);
    char *why = gt_format("process %d has overwritten %s in gtwrap's buffers (by a stray "
                          "pointer, or NVTX in a signal handler) and runs on unrecorded",
                          process->origin.pid, what);
    gt_recording_lose_track(process->recording, why);
    free(why);
}

/* Only we free a ring, and move its tail. Ring 0 is never claimed. */
static bool look_at_ring(gt_process *process, size_t index)
{
    const gt_ring *ring = &process->segment->rings[index];
    gt_ring_reader *reader = &process->rings[index];
    uint32_t state = ring->state;
    if (state < reader->state || state > (index ? GT_RING_CLOSED : GT_RING_FREE))
        return false;
    if (state != reader->state)
        process->threads_changed_ns = process->looked_ns;
    reader->state = state;
    reader->head = !index || state >= GT_RING_OPEN ? ring->head : reader->tail;
    return ring->tail == reader->tail && reader->head % 8 == 0 &&
           reader->head - reader->tail <= gt_ring_size(index);
}

/* The definitions come last, so that they cover all that the other rings were seen to hold. */
void gt_process_look(gt_process *process)
{
    if (process->is_damaged)
        return;
    const gt_segment *segment = process->segment;
    process->looked_ns = gt_now(CLOCK_MONOTONIC_RAW);
    uint32_t flushed = segment->gpu_flushed, used = segment->rings_used;
    if (memcmp(&segment->origin, &process->origin, sizeof process->origin) != 0 || flushed > 1 ||
        !used || used < process->ring_count || used > GT_RING_COUNT ||
        (segment->closed && !process->is_closed)) {
        gt_process_damaged(process, "the header");
        return;
    }
    process->gpu_flushed = flushed;
    process->gpu_known_ns = gt_clamp(segment->gpu_known_ns, 0, GT_NEVER);
    process->capture_word = segment->capture.word;
    process->ring_count = used;
    for (size_t i = process->ring_count; i-- > 0;)
        if (!look_at_ring(process, i))
            gt_process_damaged(process, "the state of a ring");
    process->latest =
        (gt_reading){gt_ticks(process->recording->run->cycles), gt_now(CLOCK_MONOTONIC_RAW)};
}

/* Of the records that lie unbroken in `size` bytes, takes at least one, and returns what it took; 0
 * if it has met something that is no record. */
static uint64_t decode_some(gt_process *process, size_t index, const char *records, uint64_t size,
                            uint64_t to_end)
{
    gt_ring_holder *holder = &process->rings[index].holder;
    gt_record head;
    gt_copy_shared(&head, records, sizeof head);
    if (head.size > size || head.size % 8)
        return 0;
    if (head.type == GT_RECORD_PADDING)
        return head.size == to_end ? to_end : 0;
    if (gt_is_definition(head) != (index == 0))
        return 0;
    if (gt_is_mpi_record(head))
        return gt_decode_mpi(process, holder, records, size < TAIL_STEP ? size : TAIL_STEP);
    return gt_decode(process, holder, head, records) ? head.size : 0;
}

static void decode_ring(gt_process *process, size_t index)
{
    gt_ring_reader *reader = &process->rings[index];
    const char *data = (const char *)process->segment + gt_ring_offset(index);
    const uint64_t capacity = gt_ring_size(index);
    for (uint64_t told = reader->tail; reader->tail < reader->head;) {
        uint64_t offset = reader->tail & (capacity - 1), to_end = capacity - offset;
        uint64_t unread = reader->head - reader->tail;
        uint64_t size =
            decode_some(process, index, data + offset, unread < to_end ? unread : to_end, to_end);
        if (!size) {
            gt_process_damaged(process, "a record");
            return;
        }
        reader->tail += size;
        if (reader->tail - told >= TAIL_STEP) {
            told = reader->tail;
            atomic_store_explicit(&process->segment->rings[index].tail, told, memory_order_release);
            gt_intrusion_go_on();
        }
    }
}

static void drain_ring(gt_process *process, size_t index)
{
    gt_ring *ring = &process->segment->rings[index];
    gt_ring_reader *reader = &process->rings[index];
    if (!process->is_damaged && reader->tail != reader->head &&
        (!index || (process->recording->sink && gt_thread_rows_meet(process, index))))
        decode_ring(process, index);
    if (process->is_damaged)
        return;
    reader->tail = reader->head;
    atomic_store_explicit(&ring->tail, reader->tail, memory_order_release);
    if (reader->state == GT_RING_CLOSED) {
        gt_thread_rows_leave(process, &reader->holder);
        ring->state = reader->state = GT_RING_FREE;
    }
}

/* Takes the count last: a loss that races with us is then in this hole or the next. */
static bool take_loss(gt_process *process, gt_loss *loss, bool in_ticks)
{
    if (!loss->count)
        return true;
    int64_t first = atomic_exchange(&loss->first, GT_NEVER);
    uint64_t count = atomic_exchange(&loss->count, 0);
    int64_t last = gt_clamp(loss->last, 0, GT_NEVER / 8);
    if (count > GT_MOST_COUNTED)
        return false;
    first = gt_clamp(first, 0, last);
    /* Unlike the rings' records, a loss can be newer than this pass's reading of the clocks. */
    gt_ticks_add(process->ticks, gt_read_clocks(process->recording->run->cycles));
    const int64_t start_ns = process->recording->run->start_ns,
                  now_ns = gt_now(CLOCK_MONOTONIC_RAW);
    gt_interval time = {gt_clamp(first, start_ns, now_ns), gt_clamp(last, start_ns, now_ns)};
    if (in_ticks)
        time = (gt_interval){gt_ticks_to_ns(process->ticks, first),
                             gt_ticks_to_ns(process->ticks, last)};
    gt_recording_add_hole(process->recording, time, count);
    return true;
}

/* A process that took its capture to be off would leave out calls unnoticed. */
static bool is_capture_sound(const gt_process *process)
{
    const gt_plan *plan = &process->recording->run->plan;
    bool has_ranges = plan->trigger || plan->ranges;
    unsigned possible = gt_plan_reasons(plan) | (has_ranges ? GT_OFF_RANGE : 0) |
                        (process->has_paused ? GT_OFF_PAUSED : 0) |
                        (has_ranges || plan->duration_ns ? GT_OFF_OVER : 0);
    int64_t word = process->capture_word, since = word & ~(int64_t)GT_OFF_ANY;
    unsigned reasons = word & GT_OFF_ANY;
    return !(reasons & ~possible) &&
           (!since || (reasons && gt_process_could_be_at(process, since)));
}

/* False if the header makes no sense. */
static bool take_state(gt_process *process)
{
    gt_recording *recording = process->recording;
    gt_segment *segment = process->segment;
    unsigned started = segment->collectors & ~process->collectors;
    uint64_t unplaced = segment->gpu_unplaced;
    if (started >= GT_COLLECT_END || unplaced < process->gpu_unplaced ||
        unplaced > GT_MOST_COUNTED || !is_capture_sound(process))
        return false;
    if (started) {
        process->collectors |= started;
        gt_recording_add_collectors(recording, started);
    }
    bool owes = process->collectors & GT_COLLECT_CUDA && !process->gpu_flushed;
    recording->gpu_unflushed += (uint32_t)owes - process->owes_gpu_records;
    process->owes_gpu_records = owes;
    if (!take_loss(process, &segment->lost_ticks, true) ||
        !take_loss(process, &segment->lost_ns, false))
        return false;
    if (unplaced > process->gpu_unplaced)
        gt_recording_add_unplaced(recording, unplaced - process->gpu_unplaced, 0);
    process->gpu_unplaced = unplaced;
    return true;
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
        ring->tid != process->origin.pid && process->recording->sink &&
        !process->recording->capture.reasons)
        gt_thread_rows_meet(process, index);
}

void gt_process_drain(gt_process *process)
{
    for (size_t i = 1; i < process->ring_count && !process->is_damaged; i++) {
        drain_ring(process, i);
        meet_thread_in_call(process, i);
    }
    if (process->is_damaged)
        return;
    process->segment->unanswered = 0;
    gt_sampler_drain(process->sampler);
    if (!process->recording->sink)
        stop_listening(process);
    else if (!take_state(process))
        gt_process_damaged(process, "the header");
}

void gt_process_catch_up(gt_process *process, int64_t now_ns)
{
    gt_recording *recording = process->recording;
    gt_sieve_release(process->sieve, now_ns);
    if (process->owes_gpu_records || process->gpu_unplaced)
        recording->gpu_known_ns = gt_min(recording->gpu_known_ns, process->gpu_known_ns);
}

void gt_process_detach(gt_process *process)
{
    stop_listening(process);
    if (process->is_dead)
        gt_open_folds_take(process);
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
    free(process);
}
