#include "analysis/gtexport/tracks/layout.h"

#include "analysis/terms.h"
#include "trace/synthetic.h"

/* Events that start together are put in order of length, so many at a time. */
enum { MOST_TIES = 4096 };

typedef struct {
    const gt_viewer *viewer;
    void *context;
    gt_steps *steps;
    gt_events events;
    GT_VECTOR(gt_event) ties;
    gt_charted_devices devices;
    size_t devices_done;
    /* Of the rank at hand: */
    gt_track_lanes *lanes;
    uint32_t lane_count;
    gt_launches *launches;
    gt_counters *counters;
} layout;

gt_event gt_step_event(const gt_step *step)
{
    bool sends = step->kind == GT_STEP_SENDS;
    int32_t rank = (int32_t)step->rank;
    return (gt_event){step->time_ns,
                      0,
                      GT_EVENT_MESSAGE,
                      rank,
                      sends ? "send" : "receive",
                      .message = {.bytes = step->bytes,
                                  .sender = sends ? rank : step->peer,
                                  .receiver = sends ? step->peer : rank,
                                  .tag = step->tag,
                                  .state = step->state}};
}

static uint32_t choose_lane(layout *at, gt_track track, int64_t end_ns)
{
    uint32_t lane = gt_track_lanes_choose(at->lanes, track, end_ns);
    if (lane == at->lane_count) {
        char *name = gt_track_name(&at->events, track);
        at->viewer->lane(at->context, at->lane_count++, track, name);
        free(name);
    }
    return lane;
}

static int64_t next_step_time(const layout *at, const gt_sorter *steps)
{
    const gt_step *next = gt_sorter_peek(steps);
    return next && next->rank == at->events.rank->rank ? gt_max(next->time_ns, 0) : GT_NEVER;
}

static void take_step(layout *at, gt_sorter *steps, const gt_slice *within, const gt_call_row *call)
{
    gt_step step = *(const gt_step *)gt_sorter_peek(steps);
    step.time_ns = gt_max(step.time_ns, 0);
    gt_sorter_next(steps);
    if (!within && step.kind >= GT_STEP_JOINS)
        return;
    if (at->counters && step.kind == GT_STEP_SENDS)
        gt_counters_add_sent(at->counters, step.time_ns, step.bytes);
    uint32_t lane = within ? within->lane : choose_lane(at, (gt_track){GT_TRACK_MESSAGES, 0, 0}, 0);
    at->viewer->step(at->context, lane, &step, within, call);
}

/* Those before this time, which no call has taken. */
static void take_stray_steps(layout *at, int64_t now_ns)
{
    for (;;) {
        int64_t start_ns = next_step_time(at, at->steps->starts);
        int64_t end_ns = next_step_time(at, at->steps->ends);
        if (gt_min(start_ns, end_ns) >= now_ns)
            return;
        take_step(at, start_ns <= end_ns ? at->steps->starts : at->steps->ends, NULL, NULL);
    }
}

/* A step is known to be a call's by its time, which is the call's to the nanosecond. */
static void take_steps(layout *at, const gt_slice *slice, const gt_call_row *starting)
{
    gt_sorter *steps = starting ? at->steps->starts : at->steps->ends;
    int64_t now_ns = starting ? slice->start_ns : slice->end_ns;
    take_stray_steps(at, now_ns);
    while (next_step_time(at, steps) == now_ns)
        take_step(at, steps, slice, starting);
}

static void end_slices(layout *at, int64_t now_ns)
{
    for (gt_slice slice; gt_track_lanes_close(at->lanes, now_ns, &slice);) {
        if (slice.takes_steps)
            take_steps(at, &slice, NULL);
        if (at->viewer->end)
            at->viewer->end(at->context, &slice);
    }
}

static void begin_slice(layout *at, const gt_event *event)
{
    static const gt_arrows none;
    end_slices(at, event->start_ns);
    gt_slice slice = {event->start_ns, event->start_ns + event->duration_ns,
                      .takes_steps = event->kind == GT_EVENT_MPI && !event->call.is_fold};
    slice.lane = choose_lane(at, gt_track_of(&at->events, event), slice.end_ns);
    slice.token = at->viewer->begin(at->context, slice.lane, event,
                                    at->launches ? gt_launches_at(at->launches, event) : &none);
    gt_track_lanes_open(at->lanes, slice);
    if (slice.takes_steps)
        take_steps(at, &slice, &event->call);
}

/* CUDA calls within an MPI call may outlast its wait, so waits have a track of their own. */
static void begin_wait(layout *at, const gt_event *call)
{
    gt_event wait = *call;
    wait.kind = GT_EVENT_WAIT;
    wait.name = gt_pattern_names[call->call.pattern];
    wait.duration_ns = gt_wait_end(&call->call) - call->start_ns;
    if (wait.duration_ns > 0)
        begin_slice(at, &wait);
}

static int outermost_first(const void *left, const void *right)
{
    const gt_event *a = left, *b = right;
    return a->duration_ns != b->duration_ns ? GT_ORDER(b->duration_ns, a->duration_ns)
           : a->kind != b->kind             ? GT_ORDER(a->kind, b->kind)
                                            : GT_ORDER(a->number, b->number);
}

static void begin_ties(layout *at)
{
    gt_sort(&at->ties, outermost_first);
    for (size_t i = 0; i < at->ties.count; i++) {
        const gt_event *event = &at->ties.items[i];
        begin_slice(at, event);
        if (event->kind == GT_EVENT_MPI && !at->viewer->is_log)
            begin_wait(at, event);
    }
    at->ties.count = 0;
}

/* The one that made its first MPI call, which a script may have started; else the first. */
static uint32_t main_thread(const gt_events *events)
{
    const gt_rank_row *rank = events->rank;
    if (rank->mpi_state == GT_MPI_NOT_RECORDED)
        return 0;
    gt_cursor rows = gt_cursor_over(events->query->timeline, GT_TIMELINE_CALLS, rank->calls);
    const gt_call_row *call = gt_cursor_next(&rows);
    while (call && !gt_cause_is_mpi(call->cause))
        call = gt_cursor_next(&rows);
    uint32_t thread = call && call->thread < events->parts.threads.count ? call->thread : 0;
    gt_cursor_close(&rows);
    return thread;
}

static void lay_out_rank(layout *at)
{
    bool is_log = at->viewer->is_log;
    at->lanes = gt_track_lanes_create();
    at->lane_count = 0;
    at->launches = is_log ? NULL : gt_launches_find(&at->events);
    at->counters = is_log ? NULL : gt_counters_create(&at->events);
    if (at->events.parts.threads.count)
        choose_lane(at, (gt_track){GT_TRACK_THREAD, main_thread(&at->events), 0}, 0);
    for (const gt_event *next; (next = gt_events_next(&at->events));) {
        if (next->kind == GT_EVENT_RANK && is_log)
            continue;
        gt_event event = *next;
        event.start_ns = gt_max(next->start_ns, 0);
        event.duration_ns = gt_max(next->start_ns + next->duration_ns - event.start_ns, 0);
        if (next->kind == GT_EVENT_RANK)
            event.name = at->events.query->is_narrowed ? "window" : "recorded";
        if (at->ties.count == MOST_TIES ||
            (at->ties.count && at->ties.items[0].start_ns < event.start_ns))
            begin_ties(at);
        gt_push(&at->ties, event);
    }
    begin_ties(at);
    end_slices(at, GT_NEVER);
    take_stray_steps(at, GT_NEVER);
    gt_track_lanes_free(at->lanes);
    if (!is_log) {
        gt_launches_free(at->launches);
        gt_counters_read(at->counters, at->viewer->reading, at->context);
    }
    while (at->devices_done < at->devices.all.count &&
           at->devices.all.items[at->devices_done].rank == at->events.rank)
        gt_read_device(&at->events, &at->devices.all.items[at->devices_done++], at->viewer->reading,
                       at->context);
}

/* Viewers sort by title, so ranks get leading zeros. */
static void begin_process(layout *at, gt_map *pids)
{
    enum { BEYOND_PIDS = 1 << 22 };
    const gt_query *query = at->events.query;
    const gt_rank_row *rank = at->events.rank;
    int32_t number = rank->pid;
    if (number <= 0 || number >= BEYOND_PIDS || gt_map_get(pids, (uint64_t)number))
        number = BEYOND_PIDS + (int32_t)(rank - query->ranks);
    gt_map_put(pids, (uint64_t)number);
    int digits = snprintf(NULL, 0, "%d", query->ranks[query->rank_count - 1].rank);
    char *title =
        gt_format("rank %0*d on %s", digits, rank->rank, gt_query_string(query, rank->host));
    if (gt_synthetic_label(query->timeline))
        gt_append(&title, " (%s job)", gt_synthetic_label(query->timeline));
    at->viewer->process(at->context, &(gt_process){&at->events, number, title});
    free(title);
}

void gt_lay_out(const gt_query *query, gt_steps *steps, const gt_viewer *viewer, void *context)
{
    layout at = {viewer, context, steps, .events = gt_events_open(query),
                 .devices = gt_charted_devices_find(query)};
    gt_map pids = GT_MAP_OF(bool);
    while (gt_events_next_rank(&at.events)) {
        begin_process(&at, &pids);
        lay_out_rank(&at);
    }
    gt_map_clear(&pids);
    gt_charted_devices_free(&at.devices);
    free(at.ties.items);
}
