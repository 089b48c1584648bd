#include "analysis/time/rank_phase.h"

#include "analysis/time/steps.h"

enum {
    EDGE_SHARE = 10, /* warm-up is looked for in the first tenth of the events, and so at the end */
    PAUSE_FACTOR = 8, /* it ends in a pause this much longer than any in the middle */
    EVENTS_IN_LEG = 1024
};

typedef struct {
    gt_cursor rows;
    bool on_gpu;
    gt_interval time;
    uint32_t name;
} events;

static events events_within(const gt_query *query, gt_extent extent, bool on_gpu, gt_interval time)
{
    gt_table table = on_gpu ? GT_TIMELINE_WORK : GT_TIMELINE_CALLS;
    return (events){gt_cursor_within(query->timeline, table, extent, time.from_ns, time.to_ns),
                    .on_gpu = on_gpu};
}

static events events_of(const gt_query *query, gt_extent extent, bool on_gpu)
{
    return events_within(query, extent, on_gpu, (gt_interval){INT64_MIN, INT64_MAX});
}

static inline bool next_event(events *from)
{
    for (const gt_span *span; (span = gt_cursor_next(&from->rows));) {
        const gt_work_row *work = (const void *)span;
        const gt_call_row *call = (const void *)span;
        if (from->on_gpu ? work->kind == GT_GPU_KERNEL : gt_cause_is_mpi(call->cause)) {
            from->time = (gt_interval){span->start_ns, span->start_ns + span->duration_ns};
            from->name = from->on_gpu ? work->name : call->name;
            return true;
        }
    }
    return false;
}

static double weight_of(const events *at)
{
    return at->on_gpu ? (double)gt_length(at->time) : 1;
}

/* Some events in a row. Which names repeat, and where the edges are, is known only after the last
 * event; with these figures, few legs have to be read again then. */
typedef struct {
    gt_extent rows;
    int64_t count;
    gt_interval first, span, longest_pause;
    int64_t last_start_ns, longest_step_ns;
    bool has_new_name; /* that had not repeated yet */
} leg;

static inline leg leg_of(gt_interval event)
{
    return (leg){.count = 1, .first = event, .span = event, .last_start_ns = event.from_ns};
}

static inline void keep_longer(gt_interval *longest, gt_interval pause)
{
    if (gt_length(pause) > gt_length(*longest))
        *longest = pause;
}

/* For the pauses within `next` to hold, nothing before it may outlast its first event. */
static inline void extend(leg *to, const leg *next)
{
    keep_longer(&to->longest_pause, (gt_interval){to->span.to_ns, next->first.from_ns});
    keep_longer(&to->longest_pause, next->longest_pause);
    to->longest_step_ns = gt_max(gt_max(to->longest_step_ns, next->longest_step_ns),
                                 next->first.from_ns - to->last_start_ns);
    to->span = gt_hull(to->span, next->span);
    to->last_start_ns = next->last_start_ns;
    to->count += next->count;
}

typedef struct {
    gt_map counts; /* by name */
    int64_t repeating;
    double weight;
    GT_VECTOR(leg) legs;
} survey;

static survey survey_events(events all)
{
    survey found = {.counts = GT_MAP_OF(int64_t)};
    for (bool has_more = next_event(&all); has_more;) {
        leg own = leg_of(all.time);
        own.rows.first = all.rows.next - 1;
        for (;;) {
            int64_t count = ++*(int64_t *)gt_map_put(&found.counts, all.name);
            found.repeating += count == GT_REPEATS ? GT_REPEATS : count > GT_REPEATS;
            found.weight += weight_of(&all);
            own.has_new_name |= count < GT_REPEATS;
            own.rows.count = all.rows.next - own.rows.first;
            if (!(has_more = next_event(&all)) || own.count == EVENTS_IN_LEG)
                break;
            leg next = leg_of(all.time);
            extend(&own, &next);
        }
        gt_push(&found.legs, own);
    }
    return found;
}

typedef enum { HEAD, MIDDLE, TAIL } zone;

/* The events that repeat. */
typedef struct {
    int64_t total, edge;
    leg so_far;
    gt_interval head, tail;  /* the longest pause in each */
    int64_t longest_step_ns; /* in the middle */
} course;

static zone zone_of(const course *all, int64_t number)
{
    return number <= all->edge ? HEAD : number >= all->total - all->edge ? TAIL : MIDDLE;
}

/* The leg lies in one zone. */
static void add_leg(course *all, const leg *next)
{
    leg *so_far = &all->so_far;
    zone in = zone_of(all, so_far->count);
    so_far->longest_pause = (gt_interval){0};
    so_far->longest_step_ns = 0;
    if (so_far->count)
        extend(so_far, next);
    else
        *so_far = *next;
    if (in == MIDDLE)
        all->longest_step_ns = gt_max(all->longest_step_ns, so_far->longest_step_ns);
    else
        keep_longer(in == HEAD ? &all->head : &all->tail, so_far->longest_pause);
}

static course find_course(const gt_query *query, bool on_gpu, survey *found)
{
    course all = {found->repeating, .edge = gt_max(found->repeating / EDGE_SHARE, 1)};
    for (size_t i = 0; i < found->legs.count; i++) {
        const leg *next = &found->legs.items[i];
        int64_t seen = all.so_far.count;
        if (!next->has_new_name && all.so_far.span.to_ns <= next->first.to_ns &&
            zone_of(&all, seen) == zone_of(&all, seen + next->count - 1)) {
            add_leg(&all, next);
            continue;
        }
        for (events again = events_of(query, next->rows, on_gpu); next_event(&again);) {
            leg one = leg_of(again.time);
            if (*(int64_t *)gt_map_put(&found->counts, again.name) >= GT_REPEATS)
                add_leg(&all, &one);
        }
    }
    return all;
}

/* The ranges of one label, and how far those reach that lie near the phase. */
typedef struct {
    int64_t count;
    gt_interval reach;
} label;

/* A step may begin and end on the host, with no kernel or call to show it. */
static gt_interval with_ranges(const gt_query *query, const gt_rank_row *rank, gt_interval phase,
                               int64_t step_ns)
{
    gt_map labels = GT_MAP_OF(label);
    gt_cursor rows = gt_cursor_over(query->timeline, GT_TIMELINE_RANGES, rank->ranges);
    for (const gt_range_row *range; (range = gt_cursor_next(&rows));) {
        gt_interval time = {range->start_ns, range->start_ns + range->duration_ns};
        label *own = gt_map_put(&labels, range->label);
        if (!own->count++)
            own->reach = phase;
        if (range->duration_ns && time.from_ns >= phase.from_ns - step_ns &&
            time.to_ns <= phase.to_ns + step_ns)
            own->reach = gt_hull(own->reach, time);
    }
    size_t position = 0;
    for (const label *own; (own = gt_map_next(&labels, &position));)
        phase = own->count >= GT_REPEATS ? gt_hull(phase, own->reach) : phase;
    gt_map_clear(&labels);
    return phase;
}

gt_rank_phase gt_find_rank_phase(const gt_query *query, const gt_rank_row *rank, bool on_gpu,
                                 gt_interval window)
{
    survey found = survey_events(events_of(query, on_gpu ? rank->work : rank->calls, on_gpu));
    course all = find_course(query, on_gpu, &found);
    gt_map_clear(&found.counts);
    free(found.legs.items);
    if (!all.total)
        return (gt_rank_phase){.weight = found.weight};
    gt_interval phase = all.so_far.span;
    if (gt_length(all.head) / PAUSE_FACTOR > all.longest_step_ns)
        phase.from_ns = all.head.to_ns;
    if (gt_length(all.tail) / PAUSE_FACTOR > all.longest_step_ns)
        phase.to_ns = all.tail.from_ns;
    int64_t step_ns = all.longest_step_ns + all.longest_step_ns / 4;
    phase = with_ranges(query, rank, phase, step_ns);
    phase.from_ns = phase.from_ns - window.from_ns <= step_ns ? window.from_ns : phase.from_ns;
    return (gt_rank_phase){true, phase, found.weight};
}

double gt_weight_outside(const gt_query *query, const gt_rank_row *rank, bool on_gpu,
                         gt_interval time)
{
    gt_extent rows = on_gpu ? rank->work : rank->calls;
    double weight = 0;
    events at = events_within(query, rows, on_gpu, (gt_interval){INT64_MIN, time.from_ns});
    while (next_event(&at))
        weight += at.time.to_ns <= time.from_ns ? weight_of(&at) : 0;
    at = events_within(query, rows, on_gpu, (gt_interval){time.to_ns, INT64_MAX});
    while (next_event(&at))
        weight +=
            at.time.from_ns >= time.to_ns && at.time.to_ns > time.from_ns ? weight_of(&at) : 0;
    return weight;
}
