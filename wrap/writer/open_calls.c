#include "wrap/writer/open_calls.h"

#include "util/text.h"
#include "wrap/writer/decode_mpi.h"
#include "wrap/writer/thread_rows.h"

/* The thread polls on meanwhile, so the fields may be those of successive spins. */
static gt_polls glimpse(const gt_polls *polls)
{
    gt_polls seen = {.count = __atomic_load_n(&polls->count, __ATOMIC_ACQUIRE)};
    seen.end = __atomic_load_n(&polls->end, __ATOMIC_RELAXED);
    seen.start = __atomic_load_n(&polls->start, __ATOMIC_RELAXED);
    seen.name = __atomic_load_n(&polls->name, __ATOMIC_RELAXED);
    seen.site = __atomic_load_n(&polls->site, __ATOMIC_RELAXED);
    return seen;
}

/* Unlike a record, what is open can be newer than this pass. */
static bool could_be_now(const gt_process *process, int64_t ticks)
{
    return gt_ticks_could_be(process->ticks, ticks, gt_ticks(process->recording->run->cycles));
}

static bool is_poll(const gt_process *process, uint32_t name)
{
    static const char *const beginnings[] = {"MPI_Test",     "MPI_Iprobe",
                                             "MPI_Improbe",  "MPI_Request_get_status",
                                             "MPI_Parrived", "MPI_Win_test"};
    const char *text = process->names[name].text;
    for (size_t i = 0; text && i < GT_COUNT(beginnings); i++)
        if (gt_begins_with(text, beginnings[i]))
            return true;
    return false;
}

/* A spin that shares its core has long pauses too, but few of them for its number of polls. */
static bool works_between(const gt_process *process, const gt_polls *polls)
{
    if (!could_be_now(process, polls->start) || !could_be_now(process, polls->end))
        return false;
    int64_t duration_ns = gt_duration(gt_ticks_to_ns(process->ticks, polls->start),
                                      gt_ticks_to_ns(process->ticks, polls->end));
    int64_t pause_ns = gt_pause_ns(polls, duration_ns);
    return pause_ns > duration_ns / 2 && (uint64_t)pause_ns / (2 * GT_US) > polls->count;
}

static bool can_be_awaited(const gt_recording *recording, gt_awaited item)
{
    bool is_message = item.op <= GT_OP_RECV_POST || item.op == GT_OP_PROBE;
    bool is_file = item.op == GT_OP_WRITE || item.op == GT_OP_READ;
    return (is_message || is_file || gt_op_is_collective(item.op)) &&
           gt_is_channel(recording, item.comm, item.peer);
}

/* `call` has just been noted for that ring, which had its `name` and `start` as given. Adds nothing
 * if the thread has moved on since. */
static void note_awaited(gt_process *process, const gt_ring *ring, const gt_open_call_row *call,
                         uint32_t name, int64_t start)
{
    const gt_awaiting *list = &ring->awaiting;
    int64_t since = list->start;
    if (!since)
        return;
    gt_polls polls = glimpse(&ring->polling);
    polls.pause = __atomic_load_n(&ring->polling.pause, __ATOMIC_RELAXED);
    bool is_polling = polls.count && since == polls.start && is_poll(process, name);
    uint32_t count = __atomic_load_n(&list->count, __ATOMIC_ACQUIRE);
    uint8_t manner = is_polling && works_between(process, &polls) ? GT_AWAITS_BETWEEN_WORK
                     : list->needs_all                            ? GT_AWAITS_ALL
                                                                  : GT_AWAITS_ANY;
    /* The last stands for those that did not fit. */
    gt_awaited items[GT_MOST_AWAITED + 1];
    gt_copy_shared(items, list->items, sizeof list->items);
    items[GT_MOST_AWAITED] = (gt_awaited){.op = GT_OP_UNKNOWN};
    atomic_thread_fence(memory_order_acquire);
    if (list->start != since || (!is_polling && since != start))
        return;

    gt_sink *sink = process->recording->sink;
    /* The rank may have left MPI_Init since the rings were drained, and each row names one. */
    if (!gt_sink_rows(sink, GT_TRACE_COMMS))
        return;
    int64_t since_ns = gt_min(gt_ticks_to_ns(process->ticks, since), call->start_ns);
    for (uint32_t i = 0; i < count && i < GT_COUNT(items); i++) {
        gt_awaited item = items[i];
        if (!can_be_awaited(process->recording, item))
            item = (gt_awaited){.peer = GT_NOBODY, .tag = GT_NOBODY, .op = GT_OP_UNKNOWN};
        gt_sink_add(sink, GT_TRACE_OPEN_OPS,
                    &(gt_open_op_row){call->seen_ns, since_ns, item.serial, call->thread, item.comm,
                                      item.peer, item.tag, item.op, item.is_request != 0, manner});
    }
}

static bool can_read(const gt_process *process, size_t index)
{
    return process->recording->sink && !process->is_damaged &&
           process->rings[index].state == GT_RING_OPEN;
}

/* False if there is none. */
static bool note_call(gt_process *process, size_t index, int64_t now_ns, int64_t polled_since_ns)
{
    const gt_ring *ring = &process->segment->rings[index];
    int64_t start = ring->open_start;
    uint32_t name = ring->open_name;
    uint64_t site = ring->open_site;
    gt_polls spin = glimpse(&ring->spin);
    if (spin.count && gt_ticks_to_ns(process->ticks, spin.end) > polled_since_ns &&
        (!start || name == spin.name)) {
        start = spin.start;
        name = spin.name;
        site = spin.site;
    }
    if (start && (name >= GT_NAMES_CUDA || !could_be_now(process, start)))
        gt_process_damaged(process, "an open call");
    if (!start || process->is_damaged || !gt_thread_rows_meet(process, index))
        return false;
    gt_open_call_row call = {now_ns, gt_min(gt_ticks_to_ns(process->ticks, start), now_ns),
                             process->rings[index].holder.thread, gt_process_name(process, name),
                             gt_process_site(process, site)};
    gt_sink_add(process->recording->sink, GT_TRACE_OPEN_CALLS, &call);
    note_awaited(process, ring, &call, name, start);
    return true;
}

bool gt_open_calls_note(gt_process *process, int64_t now_ns, int64_t polled_since_ns)
{
    bool found = false;
    for (size_t i = 1; i < process->ring_count; i++)
        found |= can_read(process, i) && note_call(process, i, now_ns, polled_since_ns);
    return found;
}

static void take_fold(gt_process *process, size_t index, const gt_polls *shared)
{
    gt_polls fold;
    gt_copy_shared(&fold, shared, sizeof fold);
    if (fold.count && can_read(process, index) && gt_thread_rows_meet(process, index) &&
        !gt_add_polls(process, &process->rings[index].holder, &fold))
        gt_process_damaged(process, "a fold of polls");
}

void gt_open_folds_take(gt_process *process)
{
    for (size_t i = 1; i < process->ring_count; i++) {
        take_fold(process, i, &process->segment->rings[i].scattered);
        take_fold(process, i, &process->segment->rings[i].spin);
    }
}
