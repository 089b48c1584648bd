#include "analysis/gtview/page/events.h"

#include "analysis/gtview/page/samples.h"
#include "analysis/scan.h"
#include "analysis/time/deeds.h"

static gt_item item_over(int64_t start_ns, int64_t duration_ns, uint32_t name, unsigned sort)
{
    duration_ns = gt_max(duration_ns, 0);
    return (gt_item){start_ns,
                     start_ns + duration_ns,
                     duration_ns,
                     .link_ns = start_ns,
                     .count = 1,
                     .bytes = GT_UNKNOWN,
                     .name = name,
                     .late_rank = -1,
                     .sort = (uint8_t)sort};
}

static void set_wait(gt_item *item, int64_t end_ns, int32_t late_rank, int64_t arrival_ns)
{
    item->wait_ns = gt_min(end_ns, item->end_ns) - item->start_ns;
    if (item->wait_ns > 0 && late_rank >= 0) {
        item->late_rank = late_rank;
        item->link_ns = arrival_ns;
    }
}

/* sort: whether capture was off. */
static void add_unknown(gt_lanes *lanes, const gt_query *query, const gt_rank_row *rank)
{
    gt_cursor rows = gt_cursor_over(query->timeline, GT_TIMELINE_UNKNOWN, rank->unknown);
    for (const gt_unknown_row *row; (row = gt_cursor_next(&rows));)
        if (row->start_ns < query->limits.to_ns &&
            row->start_ns + row->duration_ns > query->limits.from_ns)
            gt_lanes_add(lanes, (gt_lane_key){.kind = GT_LANE_UNKNOWN},
                         item_over(row->start_ns, row->duration_ns, 0, row->is_capture_off));
}

/* sort: a gt_range_style. facts: nothing, its gt_range_ending. */
static void add_ranges(gt_lanes *lanes, const gt_rank_parts *parts, const gt_rank_row *rank)
{
    gt_scan scan = gt_scan_begin(parts->query, rank, GT_TIMELINE_RANGES, rank->ranges);
    for (const gt_range_row *row; (row = gt_scan_next(&scan));) {
        gt_item item = item_over(row->start_ns, row->duration_ns, row->label, row->style);
        item.facts[1] = row->ending;
        gt_lane_kind kind = row->style == GT_RANGE_START_END ? GT_LANE_FREE_RANGES : GT_LANE_RANGES;
        gt_lanes_add(lanes, (gt_lane_key){kind, .owner = row->thread}, item);
    }
}

/* 0 for none. */
static uint32_t plus_one(int32_t number)
{
    return number >= 0 ? (uint32_t)number + 1 : 0;
}

/* sort: a gt_cause. facts: the communicator, and for a message its receiver and sender plus 1. */
static void add_calls(gt_lanes *lanes, const gt_query *query, const gt_rank_row *rank)
{
    gt_scan scan = gt_scan_begin(query, rank, GT_TIMELINE_CALLS, rank->calls);
    for (const gt_call_row *row; (row = gt_scan_next(&scan));) {
        gt_lane_kind kind = gt_cause_is_mpi(row->cause) ? GT_LANE_MPI
                            : gt_is_cuda_call(row)      ? GT_LANE_CUDA
                            : row->cause == GT_CAUSE_OS ? GT_LANE_OS
                                                        : GT_LANE_STALLS;
        gt_item item = item_over(row->start_ns, row->duration_ns, row->name, row->cause);
        item.inside_ns = gt_time_in_call(row, item.start_ns, item.end_ns);
        item.count = gt_clamp((int64_t)row->count, 1, GT_NEVER >> 24);
        item.stack = row->stack;
        set_wait(&item, gt_wait_end(row), row->late_rank, gt_arrival_time(row));
        if (kind == GT_LANE_MPI) {
            item.bytes = row->bytes > 0 ? row->bytes : GT_UNKNOWN;
            item.facts[0] = row->comm;
            item.facts[1] = row->role == GT_ROLE_MESSAGE ? plus_one(row->send_peer) : 0;
            item.facts[2] = row->role == GT_ROLE_MESSAGE ? plus_one(row->recv_peer) : 0;
        }
        gt_lanes_add(lanes, (gt_lane_key){kind, .owner = row->thread}, item);
    }
}

/* sort: a gt_openmp_kind. */
static void add_openmp(gt_lanes *lanes, const gt_query *query, const gt_rank_row *rank)
{
    gt_scan scan = gt_scan_begin(query, rank, GT_OPENMP, rank->openmp);
    for (const gt_host_call_row *row; (row = gt_scan_next(&scan));) {
        gt_item item = item_over(row->start_ns, row->duration_ns, row->name, row->kind);
        item.stack = row->stack;
        item.wait_ns = row->kind == GT_OPENMP_WAIT ? item.inside_ns : 0;
        gt_lanes_add(lanes, (gt_lane_key){GT_LANE_OPENMP, .owner = row->thread}, item);
    }
}

/* wait_ns: the time for which it was preempted. facts: nothing, and the CPU that it left plus 1. */
static void add_descheduled(gt_lanes *lanes, const gt_query *query, const gt_rank_row *rank)
{
    gt_scan scan = gt_scan_begin(query, rank, GT_DESCHEDULED, rank->descheduled);
    for (const gt_descheduled_row *row; (row = gt_scan_next(&scan));) {
        gt_item item = item_over(row->start_ns, row->duration_ns, 0, row->is_preempted);
        item.wait_ns = row->is_preempted ? item.inside_ns : 0;
        item.facts[1] = plus_one(row->cpu);
        gt_lanes_add(lanes, (gt_lane_key){GT_LANE_OFF_CORE, .owner = row->thread}, item);
    }
}

/* 0 if it does not fit. */
static uint32_t volume(int32_t x, int32_t y, int32_t z)
{
    double product = (double)x * y * z;
    return product > 0 && product <= UINT32_MAX ? (uint32_t)product : 0;
}

/* sort: a gt_gpu_kind, or one of these. link_ns: its launch, unless it waits. facts: nothing,
 * its blocks, and the threads of each. */
enum { COMMUNICATES = 8, COMMUNICATES_UNMATCHED };

static void add_work(gt_lanes *lanes, const gt_rank_parts *parts, const gt_rank_row *rank)
{
    gt_scan scan = gt_scan_begin(parts->query, rank, GT_TIMELINE_WORK, rank->work);
    for (const gt_work_row *row; (row = gt_scan_next(&scan));) {
        const gt_gpu_detail *shape = &row->detail;
        unsigned sort = !row->is_comm      ? row->kind
                        : row->wait_ns < 0 ? COMMUNICATES_UNMATCHED
                                           : COMMUNICATES;
        gt_item item = item_over(row->start_ns, row->duration_ns, row->name, sort);
        item.link_ns = row->call_start_ns < 0 ? row->start_ns : row->call_start_ns;
        item.bytes = (int64_t)row->bytes > 0 ? (int64_t)row->bytes : GT_UNKNOWN;
        item.facts[1] = volume(shape->grid_x, shape->grid_y, shape->grid_z);
        item.facts[2] = volume(shape->block_x, shape->block_y, shape->block_z);
        if (row->is_comm)
            set_wait(&item, gt_work_wait_end(row), row->late_rank, gt_work_wait_end(row));
        uint32_t ordinal = (uint32_t)gt_gpu_at(parts, row->gpu)->ordinal;
        gt_lanes_add(lanes, (gt_lane_key){GT_LANE_STREAM, ordinal, .stream = row->stream}, item);
    }
}

/* Holds an item back for as long as the next ones only continue it. */
typedef struct {
    gt_lanes *lanes;
    gt_lane_key key;
    gt_item item;              /* there is none while its `count` is 0 */
    gt_sample_reader *samples; /* for a GPU's states */
    uint32_t thread, stand_in; /* whose samples tell of the item */
} run;

static void end_run(run *open)
{
    if (open->item.count && open->samples && open->item.sort == GT_CAUSE_HOST)
        gt_name_by_samples(open->samples, &open->item, open->thread, open->stand_in);
    if (open->item.count)
        gt_lanes_add(open->lanes, open->key, open->item);
    open->item.count = 0;
}

static void extend(run *open, gt_item next)
{
    gt_item *item = &open->item;
    if (item->count && item->end_ns == next.start_ns && item->sort == next.sort &&
        item->name == next.name && item->facts[0] == next.facts[0] &&
        item->late_rank == next.late_rank &&
        (next.late_rank < 0 || item->link_ns == next.link_ns)) {
        item->end_ns = next.end_ns;
        item->inside_ns += next.inside_ns;
        item->wait_ns += next.wait_ns;
        item->busy_ns += next.busy_ns;
        item->facts[1] |= next.facts[1];
        item->comm_wait_ns += next.comm_wait_ns;
        return;
    }
    end_run(open);
    *item = next;
}

_Static_assert(GT_STATE_GPU_BUSY == 16 && GT_STATE_GPU_COMM_WAIT == 18,
               "web/lane.js has these numbers, and web/tones.js a tone for each cause");

/* A fold's pauses and its polls take turns, so together they become one item. */
static void explain_idle(gt_item *item, const gt_piece *piece)
{
    const gt_call_row *call = piece->fold ? piece->fold : piece->call;
    item->sort = (uint8_t)piece->cause;
    item->name = call ? call->name : 0;
    item->facts[0] = piece->range;
    if (piece->fold) {
        item->sort = piece->from_ns < gt_wait_end(call) ? GT_CAUSE_MPI_WAIT : call->cause;
        item->inside_ns = 0;
    }
    if (call && item->sort == GT_CAUSE_MPI_WAIT)
        set_wait(item, item->end_ns, call->late_rank, gt_arrival_time(call));
}

typedef struct {
    run open;
    const gt_rank_row *rank;
    const gt_window *window;
    gt_host *host; /* NULL without samples */
} state_run;

/* By the flags, or by a pause in the capture. */
static bool is_cut(const state_run *states, const gt_piece *piece)
{
    gt_interval part = states->window->items[gt_window_find(states->window, piece->from_ns)];
    return (piece->from_ns == part.from_ns && part.from_ns > states->rank->start_ns) ||
           (piece->to_ns == part.to_ns && part.to_ns < states->rank->end_ns);
}

/* sort: a gt_cause or another state. In idle time the name is the call's, or that which the
 * samples give. facts: the range, and whether it may go on beyond its ends. */
static void add_piece(void *context, const gt_piece *piece)
{
    state_run *states = context;
    gt_item item = item_over(piece->from_ns, piece->to_ns - piece->from_ns, 0, GT_STATE_GPU_BUSY);
    item.is_state = true;
    item.facts[1] = is_cut(states, piece);
    if (piece->state == GT_GPU_IDLES) {
        explain_idle(&item, piece);
    } else if (piece->state == GT_GPU_AWAITS) {
        item.sort = GT_STATE_GPU_COMM_WAIT;
        item.comm_wait_ns = item.inside_ns;
        item.name = piece->work->name;
        set_wait(&item, item.end_ns, piece->work->late_rank, gt_work_wait_end(piece->work));
    } else {
        item.busy_ns = item.inside_ns;
    }
    if (piece->state != GT_GPU_IS_UNKNOWN)
        extend(&states->open, item);
    if (states->host && item.sort == GT_CAUSE_HOST) {
        const gt_work_row *work = piece->next ? piece->next : piece->last;
        int64_t change_ns = GT_NEVER;
        states->open.thread = work ? work->thread : GT_NO_THREAD;
        states->open.stand_in =
            gt_host_at(states->host, states->open.thread, piece->from_ns, &change_ns).thread;
    }
}

static void add_states(gt_lanes *lanes, gt_keyed_stacks *stacks, const gt_rank_row *rank)
{
    const gt_query *query = stacks->all.query;
    gt_window window = gt_rank_window(query, rank, GT_WHOLE_RUN);
    gt_gpus gpus = gt_rank_gpus(query, rank);
    for (size_t i = 0; i < gpus.count; i++) {
        state_run states = {{lanes,
                             .key = {GT_LANE_STATE, .owner = (uint32_t)gpus.items[i].ordinal},
                             .samples = gt_sample_reader_open(stacks, rank)},
                            rank,
                            &window,
                            rank->samples.count ? gt_host_open(query, rank, &window) : NULL};
        gt_gpu_visitor visitor = {.piece = add_piece, .context = &states};
        gt_visit_gpu(query, rank, &gpus.items[i], &window, &visitor);
        end_run(&states.open);
        gt_sample_reader_close(states.open.samples);
        if (states.host)
            gt_host_close(states.host);
    }
    free(gpus.items);
    free(window.items);
}

/* sort: a gt_leg_place. */
static void add_path(gt_lanes *lanes, const gt_path *path, size_t place)
{
    run open = {lanes, .key.kind = GT_LANE_PATH};
    gt_reel legs = {.tape = &path->ranks[place]};
    for (gt_leg leg; gt_next_leg(&legs, &leg);)
        extend(&open, item_over(path->start_ns + leg.from_ns, leg.to_ns - leg.from_ns,
                                leg.place == GT_LEG_ON_HOST ? 0 : leg.name, leg.place));
    end_run(&open);
}

void gt_fill_lanes(gt_lanes *lanes, gt_keyed_stacks *stacks, const gt_rank_row *rank,
                   const gt_path *path)
{
    const gt_query *query = stacks->all.query;
    gt_rank_parts parts = gt_rank_parts_load(query, rank);
    add_unknown(lanes, query, rank);
    add_ranges(lanes, &parts, rank);
    add_calls(lanes, query, rank);
    add_work(lanes, &parts, rank);
    add_states(lanes, stacks, rank);
    if (path->ranks)
        add_path(lanes, path, (size_t)(rank - query->ranks));
    gt_rank_parts_free(&parts);
}

void gt_fill_host_lanes(gt_lanes *lanes, gt_keyed_stacks *stacks, const gt_rank_row *rank)
{
    add_openmp(lanes, stacks->all.query, rank);
    gt_add_sample_runs(lanes, stacks, rank);
    add_descheduled(lanes, stacks->all.query, rank);
}
