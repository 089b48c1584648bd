#include "wrap/writer/awaited.h"

#include "util/text.h"
#include "wrap/writer/decode_input.h"

gt_polls gt_glimpse_polls(const gt_polls *polls)
{
    gt_polls seen = {.count = __atomic_load_n(&polls->count, __ATOMIC_ACQUIRE)};
    seen.end = __atomic_load_n(&polls->end, __ATOMIC_RELAXED);
    seen.start = __atomic_load_n(&polls->start, __ATOMIC_RELAXED);
    seen.name = __atomic_load_n(&polls->name, __ATOMIC_RELAXED);
    seen.site = __atomic_load_n(&polls->site, __ATOMIC_RELAXED);
    return seen;
}

static bool is_poll(const gt_process *process, uint32_t name)
{
    static const char *const beginnings[] = {"MPI_Test",     "MPI_Iprobe",
                                             "MPI_Improbe",  "MPI_Request_get_status",
                                             "MPI_Parrived", "MPI_Win_test"};
    const char *text = name < GT_NAMES_END ? process->names[name].text : NULL;
    for (size_t i = 0; text && i < GT_COUNT(beginnings); i++)
        if (gt_begins_with(text, beginnings[i]))
            return true;
    return false;
}

/* A spin that shares its core has long pauses too, but few of them for its number of polls. */
static bool works_between(const gt_process *process, const gt_polls *polls)
{
    int64_t ticks = gt_duration(gt_plausible(polls->start), gt_plausible(polls->end));
    int64_t duration_ns = gt_duration(gt_ticks_to_ns(process->ticks, polls->start),
                                      gt_ticks_to_ns(process->ticks, polls->end));
    int64_t pause_ns = ticks ? gt_scale(gt_clamp(polls->pause, 0, ticks), duration_ns, ticks) : 0;
    return pause_ns > duration_ns / 2 && (uint64_t)pause_ns / (2 * GT_US) > polls->count;
}

void gt_note_awaited(gt_process *process, const gt_ring *ring, const gt_open_call_row *call,
                     uint32_t name, int64_t start)
{
    const gt_awaiting *list = &ring->awaiting;
    int64_t since = list->start;
    if (!since)
        return;
    gt_polls polls = gt_glimpse_polls(&ring->polling);
    polls.pause = __atomic_load_n(&ring->polling.pause, __ATOMIC_RELAXED);
    bool is_polling = polls.count && since == polls.start && is_poll(process, name);
    uint32_t count = __atomic_load_n(&list->count, __ATOMIC_ACQUIRE);
    uint8_t manner = is_polling && works_between(process, &polls) ? GT_AWAITS_BETWEEN_WORK
                     : list->needs_all                            ? GT_AWAITS_ALL
                                                                  : GT_AWAITS_ANY;
    /* The last stands for those that did not fit. */
    gt_awaited items[GT_MOST_AWAITED + 1];
    memcpy(items, list->items, sizeof list->items);
    items[GT_MOST_AWAITED] = (gt_awaited){.op = GT_OP_UNKNOWN};
    atomic_signal_fence(memory_order_seq_cst);
    if (list->start != since || (!is_polling && since != start))
        return;

    gt_sink *sink = process->recording->sink;
    for (uint32_t i = 0; i < count && i < GT_COUNT(items); i++) {
        gt_awaited item = items[i];
        if (item.comm >= gt_sink_rows(sink, GT_TRACE_COMMS) || item.op == GT_OP_UNKNOWN)
            item = (gt_awaited){.peer = GT_NOBODY, .tag = GT_NOBODY, .op = GT_OP_UNKNOWN};
        gt_sink_add(sink, GT_TRACE_OPEN_OPS,
                    &(gt_open_op_row){call->seen_ns, gt_ticks_to_ns(process->ticks, since),
                                      item.serial, call->thread, item.comm, item.peer, item.tag,
                                      item.op, item.is_request != 0, manner});
    }
}
