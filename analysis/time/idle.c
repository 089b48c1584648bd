#include "analysis/time/idle.h"

#include "analysis/time/cover.h"
#include "analysis/time/host.h"

const char *const gt_cause_names[GT_CAUSE_COUNT] = {
    "mpi_wait",   "mpi_transfer", "mpi_unmatched", "cuda_launch", "cuda_sync", "cuda_copy",
    "cuda_alloc", "cuda_other",   "profiler",      "host",        "queued",    "gpu_shared",
    "os",         "module_load",  "page_fault"};

static int by_ordinal(const void *left, const void *right)
{
    const gt_gpu *a = left, *b = right;
    return a->ordinal != b->ordinal ? GT_ORDER(a->ordinal, b->ordinal)
                                    : GT_ORDER(a->index, b->index);
}

gt_gpus gt_rank_gpus(const gt_query *query, const gt_rank_row *rank)
{
    gt_gpus gpus = {0};
    gt_cursor rows = gt_cursor_over(query->timeline, GT_TIMELINE_GPUS, rank->gpus);
    for (const gt_rank_gpu_row *row; (row = gt_cursor_next(&rows));) {
        gt_cursor devices =
            gt_cursor_over(query->timeline, GT_TIMELINE_DEVICES, (gt_extent){row->device, 1});
        for (const gt_job_device_row *device; (device = gt_cursor_next(&devices));)
            gt_push(&gpus, (gt_gpu){(uint32_t)gpus.count, row->ordinal, row->device, *device});
    }
    gt_sort(&gpus, by_ordinal);
    return gpus;
}

/* A running total, and its share of the gap that it was last added to. */
typedef struct {
    gt_cause_total total;
    int64_t gap_number, in_gap_ns;
} tally;

typedef struct {
    const gt_query *query;
    uint32_t gpu;
    gt_cursor work;
    const gt_work_row *next; /* the next operation to start on this GPU */
    gt_work_row last;        /* of those that have started, the one that ends last */
    int64_t busy_until_ns, compute_until_ns;
    gt_cover unknown, queue, device, faults;
    gt_host *host;

    gt_gpu_time time;
    gt_map by_cause, by_late_rank;
    const gt_gap_visitor *gaps;
    gt_gap gap; /* open while its `idle_ns` is above 0 */
    int64_t gap_number, main_cause_ns, main_late_ns;
    int64_t before_readback_ns; /* the last gap, if a copy to the host ended it */
    bool has_waited;            /* the host, within the open gap, for what came before it */
} sweep;

static void fetch_work(sweep *state)
{
    do
        state->next = gt_cursor_next(&state->work);
    while (state->next && state->next->gpu != state->gpu);
}

static void start_work(sweep *state, int64_t now_ns)
{
    for (; state->next && state->next->start_ns <= now_ns; fetch_work(state)) {
        int64_t end_ns = state->next->start_ns + state->next->duration_ns;
        if (end_ns >= state->busy_until_ns) {
            state->busy_until_ns = end_ns;
            state->last = *state->next;
        }
        if (!state->next->is_comm)
            state->compute_until_ns = gt_max(state->compute_until_ns, end_ns);
    }
}

static bool is_readback(const gt_work_row *work)
{
    return work->kind == GT_GPU_COPY &&
           (work->detail.target == GT_SPACE_PAGEABLE || work->detail.target == GT_SPACE_PINNED);
}

static bool waits_for(const gt_call_row *call, const gt_work_row *work)
{
    return call->cause == GT_CAUSE_CUDA_SYNC ||
           (call->cause == GT_CAUSE_CUDA_COPY &&
            call->start_ns < work->start_ns + work->duration_ns);
}

/* When the open gap ends at the start of the next operation. A longer gap is more than the way to
 * the host and back, and its causes say what. */
static void count_round_trip(sweep *state)
{
    const gt_work_row *last = &state->last, *next = state->next;
    int64_t before_ns = state->before_readback_ns;
    int64_t short_ns = state->gap.idle_ns < GT_LONGEST_ROUND_TRIP ? state->gap.idle_ns : 0;
    state->before_readback_ns = is_readback(next) ? short_ns : 0;
    /* A copy into pageable memory always holds up its call. */
    bool is_awaited = state->has_waited || last->detail.target == GT_SPACE_PAGEABLE;
    if (!short_ns || !is_readback(last) || !is_awaited ||
        next->call_start_ns < state->busy_until_ns)
        return;
    state->before_readback_ns = 0;
    state->time.round_trips.count++;
    state->time.round_trips.idle_ns += before_ns + short_ns;
    state->time.round_trips.bytes =
        gt_add_bytes(state->time.round_trips.bytes, (int64_t)last->bytes);
}

static void close_gap(sweep *state)
{
    if (state->gap.idle_ns && state->gaps) {
        if (state->gap.cause != GT_CAUSE_MPI_WAIT)
            state->gap.late_rank = -1;
        state->gaps->visit(state->gaps->context, &state->gap);
    }
    state->gap.idle_ns = 0;
}

static tally *add_to(const sweep *state, gt_map *map, uint64_t key, int64_t ns)
{
    tally *entry = gt_map_put(map, key);
    if (entry->gap_number != state->gap_number) {
        entry->gap_number = state->gap_number;
        entry->in_gap_ns = 0;
        entry->total.gaps++;
    }
    entry->in_gap_ns += ns;
    entry->total.idle_ns += ns;
    return entry;
}

static void charge(sweep *state, gt_cause cause, uint32_t range, int32_t late_rank, int64_t ns)
{
    if (!ns)
        return;
    tally *entry = add_to(state, &state->by_cause, (uint64_t)range << 8 | cause, ns);
    entry->total.cause = cause;
    entry->total.range = range;
    if (entry->in_gap_ns > state->main_cause_ns) {
        state->main_cause_ns = entry->in_gap_ns;
        state->gap.cause = cause;
        state->gap.range = range;
    }
    if (cause != GT_CAUSE_MPI_WAIT)
        return;
    state->time.idle_in_wait_ns += ns;
    entry = add_to(state, &state->by_late_rank, (uint32_t)late_rank, ns);
    if (entry->in_gap_ns > state->main_late_ns) {
        state->main_late_ns = entry->in_gap_ns;
        state->gap.late_rank = late_rank;
    }
}

/* Charges idle time from `now_ns` to the next change, which it returns. */
static int64_t explain_idle(sweep *state, int64_t now_ns, int64_t change_ns)
{
    if (!state->gap.idle_ns) {
        state->gap = (gt_gap){.start_ns = now_ns, .before = state->last.name, .late_rank = -1};
        state->gap_number++;
        state->main_cause_ns = state->main_late_ns = 0;
        state->has_waited = false;
    }
    uint32_t thread = state->next ? state->next->thread : state->last.thread;
    gt_activity doing = gt_host_at(state->host, thread, now_ns, &change_ns);
    const gt_call_row *call = doing.call;
    state->has_waited = state->has_waited || (call && waits_for(call, &state->last));
    if (gt_covers(&state->queue, now_ns, &change_ns)) {
        bool is_shared = gt_covers(&state->device, now_ns, &change_ns);
        charge(state, is_shared ? GT_CAUSE_GPU_SHARED : GT_CAUSE_QUEUED, doing.range, -1,
               change_ns - now_ns);
    } else if (call) {
        if (call->cause >= GT_CAUSE_HOST && call->cause != GT_CAUSE_MPI_IO &&
            call->cause != GT_CAUSE_MODULE_LOAD)
            gt_source_reject(state->query->timeline, "a call has a cause that does not exist");
        bool is_waiting = now_ns < gt_wait_end(call);
        change_ns = is_waiting ? gt_min(change_ns, gt_wait_end(call)) : change_ns;
        int64_t inside_ns = gt_time_in_call(call, now_ns, change_ns);
        charge(state, is_waiting ? GT_CAUSE_MPI_WAIT : call->cause, doing.range, call->late_rank,
               inside_ns);
        charge(state, GT_CAUSE_HOST, doing.range, -1, change_ns - now_ns - inside_ns);
    } else {
        bool is_stalled = gt_covers(&state->faults, now_ns, &change_ns);
        charge(state, is_stalled ? GT_CAUSE_PAGE_FAULT : GT_CAUSE_HOST, doing.range, -1,
               change_ns - now_ns);
    }
    state->time.idle_ns += change_ns - now_ns;
    state->gap.idle_ns += change_ns - now_ns;
    state->gap.after = state->next ? state->next->name : 0;
    if (state->next && state->next->start_ns == change_ns)
        count_round_trip(state);
    return change_ns;
}

/* Accounts for the time from `now_ns` to the next change, which it returns. */
static int64_t step(sweep *state, int64_t now_ns, int64_t end_ns)
{
    start_work(state, now_ns);
    int64_t change_ns = state->next ? gt_min(end_ns, state->next->start_ns) : end_ns;
    if (state->busy_until_ns > now_ns) {
        bool computes = state->compute_until_ns > now_ns;
        change_ns = gt_min(change_ns, computes ? state->compute_until_ns : state->busy_until_ns);
        state->time.busy_ns += change_ns - now_ns;
        state->time.comm_ns += computes ? 0 : change_ns - now_ns;
    } else if (gt_covers(&state->unknown, now_ns, &change_ns)) {
        state->time.unknown_ns += change_ns - now_ns;
    } else {
        return explain_idle(state, now_ns, change_ns);
    }
    close_gap(state);
    return change_ns;
}

static bool is_for_gpu(const void *queued, uint32_t gpu)
{
    return ((const gt_queue_row *)queued)->gpu == gpu;
}

static bool is_of_kind(const void *paging, uint32_t kind)
{
    return ((const gt_paging_row *)paging)->kind == kind;
}

gt_gpu_time gt_measure_gpu(const gt_query *query, const gt_rank_row *rank, const gt_gpu *gpu,
                           const gt_window *window, const gt_gap_visitor *gaps)
{
    /* The operations on either side of the window count too, so none is passed over. */
    sweep state = {
        .query = query,
        .gpu = gpu->index,
        .work = gt_cursor_over(query->timeline, GT_TIMELINE_WORK, rank->work),
        .last = {.thread = GT_NO_THREAD},
        .busy_until_ns = -GT_NEVER,
        .compute_until_ns = -GT_NEVER,
        .unknown =
            gt_cover_open(gt_window_cursor(query, window, GT_TIMELINE_UNKNOWN, rank->unknown)),
        .queue = gt_cover_open_some(gt_window_cursor(query, window, GT_TIMELINE_QUEUE, rank->queue),
                                    is_for_gpu, gpu->index),
        .faults = gt_cover_open_some(gt_window_cursor(query, window, GT_PAGING, rank->paging),
                                     is_of_kind, GT_PAGING_CPU_FAULT),
        .device = gt_cover_open(
            gt_window_cursor(query, window, GT_TIMELINE_DEVICE_BUSY, gpu->device.busy)),
        .host = gt_host_open(query, rank, window),
        .by_cause = GT_MAP_OF(tally),
        .by_late_rank = GT_MAP_OF(tally),
        .gaps = gaps};
    fetch_work(&state);
    for (size_t i = 0; i < window->count; i++) {
        for (int64_t now_ns = window->items[i].from_ns; now_ns < window->items[i].to_ns;)
            now_ns = step(&state, now_ns, window->items[i].to_ns);
        close_gap(&state);
    }

    size_t position = 0;
    for (const tally *entry; (entry = gt_map_next(&state.by_cause, &position));)
        gt_push(&state.time.causes, entry->total);
    gt_causes_tidy(&state.time.causes);
    gt_map_clear(&state.by_cause);
    gt_map_clear(&state.by_late_rank);
    gt_host_close(state.host);
    gt_cursor_close(&state.work);
    gt_cursor_close(&state.unknown.rows);
    gt_cursor_close(&state.queue.rows);
    gt_cursor_close(&state.device.rows);
    gt_cursor_close(&state.faults.rows);
    return state.time;
}

static int by_cause(const void *left, const void *right)
{
    const gt_cause_total *a = left, *b = right;
    return a->cause != b->cause ? GT_ORDER(a->cause, b->cause) : GT_ORDER(a->range, b->range);
}

static int by_size(const void *left, const void *right)
{
    const gt_cause_total *a = left, *b = right;
    return a->idle_ns != b->idle_ns ? GT_ORDER(b->idle_ns, a->idle_ns) : by_cause(a, b);
}

void gt_causes_tidy(gt_causes *causes)
{
    gt_sort(causes, by_cause);
    size_t kept = 0;
    for (size_t i = 0; i < causes->count; i++) {
        const gt_cause_total *cause = &causes->items[i];
        if (kept && by_cause(&causes->items[kept - 1], cause) == 0) {
            causes->items[kept - 1].idle_ns += cause->idle_ns;
            causes->items[kept - 1].gaps += cause->gaps;
        } else {
            causes->items[kept++] = *cause;
        }
    }
    causes->count = kept;
    gt_sort(causes, by_size);
}
