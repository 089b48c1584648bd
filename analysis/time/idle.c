#include "analysis/time/idle.h"

#include "analysis/time/cover.h"
#include "analysis/time/lookout.h"
#include "analysis/time/running.h"

const char *const gt_cause_names[GT_CAUSE_COUNT] = {
    "mpi_wait",   "mpi_transfer", "mpi_unmatched", "cuda_launch", "cuda_sync", "cuda_copy",
    "cuda_alloc", "cuda_other",   "profiler",      "host",        "queued",    "gpu_shared",
    "os",         "module_load",  "page_fault",    "os"};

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
    int64_t gap_number, idle_ns, arrival_ns;
} longest_wait;

typedef struct {
    uint32_t gpu;
    gt_cursor work;
    const gt_work_row *next; /* the next operation to start on this GPU */
    gt_work_row last;        /* of those that have started, the one that ends last */
    int64_t busy_until_ns;
    gt_running running;
    gt_cover unknown, queue, device, faults;
    gt_host *host;
    gt_lookout *lookout; /* NULL unless leads are wanted */
    gt_watch watch;
    gt_leaders leaders, gap_leaders;

    bool wants_totals;
    gt_gpu_time time;
    gt_map by_cause, by_late_rank;
    gt_gpu_visitor visitor;
    gt_gap gap; /* open while its `idle_ns` is above 0 */
    int64_t gap_number, main_cause_ns, main_late_ns;
    gt_map longest_waits;       /* of longest_wait, by late rank */
    int64_t before_readback_ns; /* the last gap, if a copy to the host ended it */
    const gt_call_row *fold;    /* whose pauses are being charged */
    bool has_waited;            /* the host, within the open gap, for what came before it */
} sweep;

static void fetch_work(sweep *state)
{
    do
        state->next = gt_cursor_next(&state->work);
    while (state->next && state->next->gpu != state->gpu);
}

static void add_comm_error(gt_gpu_time *time, const gt_work_row *work)
{
    time->comm_error_ns =
        time->comm_error_ns < 0 || work->wait_error_ns < 0
            ? GT_UNKNOWN
            : time->comm_error_ns + gt_min(work->wait_error_ns, work->duration_ns);
}

static void start_work(sweep *state, int64_t now_ns)
{
    for (; state->next && state->next->start_ns <= now_ns; fetch_work(state)) {
        int64_t end_ns = gt_work_end(state->next);
        if (end_ns >= state->busy_until_ns) {
            state->busy_until_ns = end_ns;
            state->last = *state->next;
        }
        gt_running_add(&state->running, state->next, now_ns);
        if (state->next->is_comm && state->next->wait_ns >= 0 && end_ns > now_ns)
            add_comm_error(&state->time, state->next);
    }
}

static bool waits_for(const gt_call_row *call, const gt_work_row *work)
{
    return call->cause == GT_CAUSE_CUDA_SYNC ||
           (call->cause == GT_CAUSE_CUDA_COPY && call->start_ns < gt_work_end(work));
}

/* When the open gap ends at the start of the next operation. A longer gap is more than the way to
 * the host and back, and its causes say what. */
static void count_round_trip(sweep *state)
{
    const gt_work_row *last = &state->last, *next = state->next;
    int64_t before_ns = state->before_readback_ns;
    int64_t short_ns = state->gap.idle_ns < GT_LONGEST_ROUND_TRIP ? state->gap.idle_ns : 0;
    state->before_readback_ns = gt_is_readback(next) ? short_ns : 0;
    /* A copy into pageable memory always holds up its call. */
    bool is_awaited = state->has_waited || last->detail.target == GT_SPACE_PAGEABLE;
    if (!short_ns || !gt_is_readback(last) || !is_awaited ||
        next->call_start_ns < state->busy_until_ns)
        return;
    state->before_readback_ns = 0;
    state->time.round_trips.count++;
    state->time.round_trips.idle_ns += before_ns + short_ns;
    state->time.round_trips.bytes =
        gt_add_bytes(state->time.round_trips.bytes, (int64_t)last->bytes);
}

static uint64_t key_of(gt_cause cause, uint32_t range)
{
    return (uint64_t)range << 8 | gt_shown_cause(cause);
}

static void close_gap(sweep *state)
{
    if (state->gap.idle_ns && state->visitor.gap) {
        state->gap.lead = gt_leader(&state->gap_leaders, key_of(state->gap.cause, state->gap.range),
                                    state->main_cause_ns);
        if (state->gap.cause != GT_CAUSE_MPI_WAIT)
            state->gap.late_rank = -1;
        state->visitor.gap(state->visitor.context, &state->gap);
    }
    state->gap.idle_ns = 0;
}

static inline tally *add_to(const sweep *state, gt_map *map, uint64_t key, int64_t ns)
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

static void find_late_rank(sweep *state, const gt_call_row *call, int64_t ns)
{
    longest_wait *longest = gt_map_put(&state->longest_waits, (uint32_t)call->late_rank);
    if (longest->gap_number != state->gap_number || ns > longest->idle_ns)
        *longest = (longest_wait){state->gap_number, ns, gt_arrival_time(call)};
    const tally *entry = add_to(state, &state->by_late_rank, (uint32_t)call->late_rank, ns);
    if (entry->in_gap_ns > state->main_late_ns) {
        state->main_late_ns = entry->in_gap_ns;
        state->gap.late_rank = call->late_rank;
        state->gap.arrival_ns = longest->arrival_ns;
    }
}

static inline void add_lead(sweep *state, const gt_piece *piece, uint32_t detail,
                            gt_sighting sighting)
{
    uint64_t key = key_of(piece->cause, piece->range);
    if (state->wants_totals)
        gt_leaders_add(&state->leaders, key, detail, sighting);
    state->gap_leaders.round = state->gap_number;
    if (state->visitor.gap)
        gt_leaders_add(&state->gap_leaders, key, detail, sighting);
}

/* `in_call` has to last as long as the piece. */
static void add_leads(sweep *state, gt_piece *piece, gt_sighting *in_call)
{
    *in_call = (gt_sighting){.ns = piece->to_ns - piece->from_ns};
    if (piece->cause == GT_CAUSE_HOST) {
        piece->seen = state->watch.seen;
        for (size_t i = 0; i < piece->seen.count; i++)
            add_lead(state, piece, 0, piece->seen.items[i]);
    } else if (state->visitor.leads != GT_LEADS_OF_ALL &&
               gt_shown_cause(piece->cause) != GT_CAUSE_OS) {
        return;
    } else if (piece->cause == GT_CAUSE_QUEUED || piece->cause == GT_CAUSE_GPU_SHARED) {
        add_lead(state, piece, piece->next ? piece->next->name : 0, *in_call);
    } else if (piece->cause == GT_CAUSE_OS && piece->call) {
        piece->seen = state->watch.seen;
        /* The call's time is exact, however it is made up. */
        for (size_t i = 0; i < piece->seen.count; i++)
            add_lead(state, piece, piece->call->name,
                     (gt_sighting){piece->seen.items[i].site, .ns = piece->seen.items[i].ns});
    } else if (piece->call) {
        in_call->site = gt_call_site(state->lookout, piece->call);
        piece->seen = (gt_sightings){in_call, 1, 1};
        add_lead(state, piece, piece->call->name, *in_call);
    }
}

static inline void look_at_host(sweep *state, uint32_t thread, gt_activity doing, gt_interval time,
                                int64_t host_ns)
{
    if (!state->lookout || (!host_ns && !(doing.call && doing.call->cause == GT_CAUSE_OS)))
        return;
    gt_aim(state->lookout, &state->watch, thread, doing);
    state->watch.host_ns = host_ns;
    gt_look(state->lookout, time, &state->watch, 1);
}

static inline void count_cause(sweep *state, gt_cause cause, uint32_t range, int64_t ns)
{
    tally *entry = add_to(state, &state->by_cause, key_of(cause, range), ns);
    entry->total.cause = entry->total.cause == GT_CAUSE_OS ? GT_CAUSE_OS : cause;
    entry->total.range = range;
    if (state->visitor.gap && entry->in_gap_ns > state->main_cause_ns) {
        state->main_cause_ns = entry->in_gap_ns;
        state->gap.cause = cause;
        state->gap.range = range;
    }
}

__attribute__((noinline)) static void show_idle(sweep *state, gt_cause cause, gt_activity doing,
                                                int64_t from_ns, int64_t to_ns)
{
    gt_piece piece = {from_ns,      to_ns,
                      GT_GPU_IDLES, NULL,
                      cause,        doing.range,
                      doing.call,   state->busy_until_ns > -GT_NEVER ? &state->last : NULL,
                      state->next,  .fold = state->fold};
    gt_sighting in_call;
    if (state->lookout)
        add_leads(state, &piece, &in_call);
    if (state->visitor.piece)
        state->visitor.piece(state->visitor.context, &piece);
}

__attribute__((always_inline)) static inline void
charge(sweep *state, gt_cause cause, gt_activity doing, int64_t from_ns, int64_t to_ns)
{
    if (from_ns == to_ns)
        return;
    if (state->wants_totals || state->visitor.gap)
        count_cause(state, cause, doing.range, to_ns - from_ns);
    if (cause == GT_CAUSE_MPI_WAIT && doing.call) {
        state->time.idle_in_wait_ns += to_ns - from_ns;
        if (state->visitor.gap)
            find_late_rank(state, doing.call, to_ns - from_ns);
    }
    if (state->visitor.piece || state->lookout)
        show_idle(state, cause, doing, from_ns, to_ns);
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
        charge(state, is_shared ? GT_CAUSE_GPU_SHARED : GT_CAUSE_QUEUED, doing, now_ns, change_ns);
    } else if (call) {
        bool is_waiting = now_ns < gt_wait_end(call);
        change_ns = is_waiting ? gt_min(change_ns, gt_wait_end(call)) : change_ns;
        int64_t entry_ns = change_ns - gt_time_in_call(call, now_ns, change_ns);
        look_at_host(state, thread, doing, (gt_interval){now_ns, change_ns}, entry_ns - now_ns);
        state->fold = call;
        charge(state, GT_CAUSE_HOST, (gt_activity){.range = doing.range}, now_ns, entry_ns);
        state->fold = NULL;
        charge(state, is_waiting ? GT_CAUSE_MPI_WAIT : call->cause, doing, entry_ns, change_ns);
    } else {
        bool is_stalled = gt_covers(&state->faults, now_ns, &change_ns);
        look_at_host(state, thread, doing, (gt_interval){now_ns, change_ns}, change_ns - now_ns);
        charge(state, is_stalled ? GT_CAUSE_PAGE_FAULT : GT_CAUSE_HOST, doing, now_ns, change_ns);
    }
    state->time.idle_ns += change_ns - now_ns;
    state->gap.idle_ns += change_ns - now_ns;
    state->gap.after = state->next ? state->next->name : 0;
    if (state->next && state->next->start_ns == change_ns)
        count_round_trip(state);
    return change_ns;
}

static void count_busy(gt_gpu_time *time, const gt_work_row *work, gt_gpu_state doing, int64_t ns)
{
    time->busy_ns += ns;
    if (!work->is_comm)
        return;
    time->comm_ns += ns;
    time->comm_wait_ns += doing == GT_GPU_AWAITS ? ns : 0;
    time->comm_unmatched_ns += work->wait_ns < 0 ? ns : 0;
}

/* Accounts for the time from `now_ns` to the next change, which it returns. */
static int64_t step(sweep *state, int64_t now_ns, int64_t end_ns)
{
    start_work(state, now_ns);
    int64_t change_ns = state->next ? gt_min(end_ns, state->next->start_ns) : end_ns;
    gt_gpu_state doing = GT_GPU_IS_UNKNOWN;
    const gt_work_row *work = NULL;
    if (state->busy_until_ns > now_ns) {
        doing = gt_running_at(&state->running, now_ns, &change_ns, &work);
        count_busy(&state->time, work, doing, change_ns - now_ns);
    } else if (gt_covers(&state->unknown, now_ns, &change_ns)) {
        state->time.unknown_ns += change_ns - now_ns;
    } else {
        return explain_idle(state, now_ns, change_ns);
    }
    if (state->visitor.piece)
        state->visitor.piece(state->visitor.context,
                             &(gt_piece){now_ns, change_ns, doing, .work = work});
    close_gap(state);
    return change_ns;
}

static bool is_for_gpu(const void *queued, uint32_t gpu)
{
    return ((const gt_queue_row *)queued)->gpu == gpu;
}

static gt_gpu_time sweep_gpu(const gt_query *query, const gt_rank_row *rank, const gt_gpu *gpu,
                             const gt_window *window, const gt_gpu_visitor *visitor,
                             bool wants_totals)
{
    /* A GPU of its own is never busy while the rank is idle. */
    gt_extent others = gt_job_shares_gpus(query) ? gpu->device.busy : (gt_extent){0, 0};
    /* The operations on either side of the window count too, so none is passed over. */
    sweep state = {
        .gpu = gpu->index,
        .work = gt_cursor_over(query->timeline, GT_TIMELINE_WORK, rank->work),
        .last = {.thread = GT_NO_THREAD},
        .busy_until_ns = -GT_NEVER,
        .unknown =
            gt_cover_open(gt_window_cursor(query, window, GT_TIMELINE_UNKNOWN, rank->unknown)),
        .queue = gt_cover_open_some(gt_window_cursor(query, window, GT_TIMELINE_QUEUE, rank->queue),
                                    rank->gpus.count > 1 ? is_for_gpu : NULL, gpu->index),
        .faults = gt_cover_cpu_faults(query, rank, window),
        .device = gt_cover_open(gt_window_cursor(query, window, GT_TIMELINE_DEVICE_BUSY, others)),
        .host = gt_host_open(query, rank, window),
        .wants_totals = wants_totals,
        .by_cause = GT_MAP_OF(tally),
        .by_late_rank = GT_MAP_OF(tally),
        .longest_waits = GT_MAP_OF(longest_wait),
        .visitor = visitor ? *visitor : (gt_gpu_visitor){0}};
    if (state.visitor.leads == GT_LEADS_OF_ALL ||
        (state.visitor.leads == GT_LEADS_OF_CODE && gt_rank_insight(query, rank)))
        state.lookout = gt_lookout_open(query, rank, window);
    gt_host_feed(state.host, state.visitor.mpi);
    fetch_work(&state);
    for (size_t i = 0; i < window->count; i++) {
        for (int64_t now_ns = window->items[i].from_ns; now_ns < window->items[i].to_ns;)
            now_ns = step(&state, now_ns, window->items[i].to_ns);
        close_gap(&state);
    }

    size_t position = 0;
    for (const tally *entry; wants_totals && (entry = gt_map_next(&state.by_cause, &position));) {
        gt_cause_total total = entry->total;
        total.lead = gt_leader(&state.leaders, key_of(total.cause, total.range), total.idle_ns);
        gt_push(&state.time.causes, total);
    }
    gt_causes_tidy(&state.time.causes);
    gt_map_clear(&state.by_cause);
    gt_map_clear(&state.by_late_rank);
    gt_map_clear(&state.longest_waits);
    free(state.running.comm.items);
    gt_map_clear(&state.leaders.sums);
    gt_map_clear(&state.gap_leaders.sums);
    free(state.watch.seen.items);
    gt_lookout_close(state.lookout);
    gt_host_close(state.host);
    gt_cursor_close(&state.work);
    gt_cursor_close(&state.unknown.rows);
    gt_cursor_close(&state.queue.rows);
    gt_cursor_close(&state.device.rows);
    gt_cursor_close(&state.faults.rows);
    return state.time;
}

gt_gpu_time gt_measure_gpu(const gt_query *query, const gt_rank_row *rank, const gt_gpu *gpu,
                           const gt_window *window, const gt_gpu_visitor *visitor)
{
    return sweep_gpu(query, rank, gpu, window, visitor, true);
}

void gt_visit_gpu(const gt_query *query, const gt_rank_row *rank, const gt_gpu *gpu,
                  const gt_window *window, const gt_gpu_visitor *visitor)
{
    sweep_gpu(query, rank, gpu, window, visitor, false);
}

void gt_visit_pieces(const gt_query *query, const gt_rank_row *rank, const gt_window *window,
                     void (*visit)(void *context, const gt_piece *piece), void *context)
{
    gt_gpus gpus = gt_rank_gpus(query, rank);
    gt_gpu_visitor visitor = {.piece = visit, .context = context};
    for (size_t i = 0; i < gpus.count; i++)
        gt_visit_gpu(query, rank, &gpus.items[i], window, &visitor);
    free(gpus.items);
}

static int by_cause(const void *left, const void *right)
{
    const gt_cause_total *a = left, *b = right;
    int order = GT_ORDER(gt_shown_cause(a->cause), gt_shown_cause(b->cause));
    return order ? order : GT_ORDER(a->range, b->range);
}

static int by_size(const void *left, const void *right)
{
    const gt_cause_total *a = left, *b = right;
    return a->idle_ns != b->idle_ns ? GT_ORDER(b->idle_ns, a->idle_ns) : by_cause(a, b);
}

void gt_causes_tidy(gt_causes *causes)
{
    gt_sort(causes, by_cause);
    gt_leaders leaders = {0};
    size_t kept = 0;
    for (size_t i = 0; i < causes->count; leaders.round++) {
        gt_cause_total sum = {causes->items[i].cause, .range = causes->items[i].range};
        for (; i < causes->count && by_cause(&sum, &causes->items[i]) == 0; i++) {
            const gt_cause_total *part = &causes->items[i];
            sum.cause = part->cause == sum.cause ? sum.cause : gt_shown_cause(sum.cause);
            sum.idle_ns += part->idle_ns;
            sum.gaps += part->gaps;
            if (part->lead.ns)
                gt_leaders_add(&leaders, 0, part->lead.detail,
                               (gt_sighting){part->lead.site, .ns = part->lead.ns});
        }
        sum.lead = gt_best_lead(&leaders, 0, sum.idle_ns);
        causes->items[kept++] = sum;
    }
    gt_map_clear(&leaders.sums);
    causes->count = kept;
    gt_sort(causes, by_size);
}
