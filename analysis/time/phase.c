#include "analysis/time/phase.h"

#include "analysis/time/steps.h"

enum {
    EDGE_SHARE = 10, /* warm-up is looked for in the first tenth of the events, and so at the end */
    PAUSE_FACTOR = 8,   /* it ends in a pause this much longer than any in the middle */
    WARM_UP_FACTOR = 2, /* a first step that takes this much longer than the others is warm-up */
    /* The least part of the window that a phase has. Without kernels, little else tells a main
     * loop from a few calls in a row. */
    SLIVER_ON_GPU = 100,
    SLIVER_ON_HOST = 10
};

/* A rank's kernels, or in a job without GPU data its MPI calls. */
typedef struct {
    gt_cursor rows;
    bool on_gpu;
    gt_interval time;
    uint32_t name;
} events;

static events events_of(const gt_query *query, const gt_rank_row *rank, bool on_gpu)
{
    return (events){.rows = gt_cursor_over(query->timeline,
                                           on_gpu ? GT_TIMELINE_WORK : GT_TIMELINE_CALLS,
                                           on_gpu ? rank->work : rank->calls),
                    .on_gpu = on_gpu};
}

static bool next_event(events *from)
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

static int64_t count_names(events all, gt_map *counts)
{
    int64_t repeating = 0;
    while (next_event(&all)) {
        int64_t count = ++*(int64_t *)gt_map_put(counts, all.name);
        repeating += count == GT_REPEATS ? GT_REPEATS : count > GT_REPEATS;
    }
    return repeating;
}

/* A step may begin and end on the host, with no kernel or call to show it. */
static gt_interval with_ranges(const gt_query *query, const gt_rank_row *rank, gt_interval phase,
                               int64_t step_ns)
{
    gt_map counts = GT_MAP_OF(int64_t);
    gt_interval wider = phase;
    gt_cursor rows = gt_cursor_over(query->timeline, GT_TIMELINE_RANGES, rank->ranges);
    for (const gt_range_row *range; (range = gt_cursor_next(&rows));)
        ++*(int64_t *)gt_map_put(&counts, range->label);
    rows = gt_cursor_over(query->timeline, GT_TIMELINE_RANGES, rank->ranges);
    for (const gt_range_row *range; (range = gt_cursor_next(&rows));) {
        int64_t end_ns = range->start_ns + range->duration_ns;
        if (range->duration_ns && range->start_ns >= phase.from_ns - step_ns &&
            end_ns <= phase.to_ns + step_ns &&
            *(int64_t *)gt_map_put(&counts, range->label) >= GT_REPEATS)
            wider =
                (gt_interval){gt_min(wider.from_ns, range->start_ns), gt_max(wider.to_ns, end_ns)};
    }
    gt_map_clear(&counts);
    return wider;
}

/* False if nothing repeats on this rank. */
static bool find_rank_phase(const gt_query *query, const gt_rank_row *rank, bool on_gpu,
                            gt_interval window, gt_interval *phase)
{
    gt_map counts = GT_MAP_OF(int64_t);
    int64_t total = count_names(events_of(query, rank, on_gpu), &counts), seen = 0;
    int64_t edge = gt_max(total / EDGE_SHARE, 1), longest_step_ns = 0, previous_ns = 0;
    gt_interval head = {0}, tail = {0}; /* the longest pause in each */
    *phase = (gt_interval){GT_NEVER, -GT_NEVER};
    for (events all = events_of(query, rank, on_gpu); next_event(&all);) {
        if (*(int64_t *)gt_map_put(&counts, all.name) < GT_REPEATS)
            continue;
        gt_interval pause = {phase->to_ns, all.time.from_ns};
        gt_interval *longest = seen <= edge ? &head : seen >= total - edge ? &tail : NULL;
        if (seen && longest && gt_length(pause) > gt_length(*longest))
            *longest = pause;
        if (!longest)
            longest_step_ns = gt_max(longest_step_ns, all.time.from_ns - previous_ns);
        *phase = (gt_interval){gt_min(phase->from_ns, all.time.from_ns),
                               gt_max(phase->to_ns, all.time.to_ns)};
        previous_ns = all.time.from_ns;
        seen++;
    }
    gt_map_clear(&counts);
    if (gt_length(head) / PAUSE_FACTOR > longest_step_ns)
        phase->from_ns = head.to_ns;
    if (gt_length(tail) / PAUSE_FACTOR > longest_step_ns)
        phase->to_ns = tail.from_ns;
    if (!total)
        return false;
    int64_t step_ns = longest_step_ns + longest_step_ns / 4;
    *phase = with_ranges(query, rank, *phase, step_ns);
    phase->from_ns = phase->from_ns - window.from_ns <= step_ns ? window.from_ns : phase->from_ns;
    return true;
}

/* Whether it has most of the job's kernel time, or without GPU data, of its MPI calls. */
static bool holds_most(const gt_query *query, bool on_gpu, gt_interval phase)
{
    double surplus = 0;
    for (size_t i = 0; i < query->rank_count; i++)
        for (events all = events_of(query, &query->ranks[i], on_gpu); next_event(&all);) {
            bool is_inside = all.time.to_ns > phase.from_ns && all.time.from_ns < phase.to_ns;
            double weight = on_gpu ? (double)gt_length(all.time) : 1;
            surplus += is_inside ? weight : -weight;
        }
    return surplus > 0;
}

/* Frameworks load and tune their kernels in the first steps. Returns when those have ended. */
static int64_t skip_warm_up(const gt_query *query, int64_t from_ns)
{
    gt_beat beat = gt_find_beat(query);
    gt_steps steps = {0};
    for (size_t i = 0; i < query->rank_count && beat.name && !steps.count; i++) {
        free(steps.items);
        steps = gt_steps_of_beat(query, &query->ranks[i], beat, from_ns);
    }
    int64_t *lengths = gt_alloc(steps.count, sizeof *lengths);
    for (size_t i = 0; i < steps.count; i++)
        lengths[i] = gt_length(steps.items[i]);
    int64_t longest_ns = WARM_UP_FACTOR * gt_middle_of(lengths, steps.count);
    size_t first = 0;
    while (first < steps.count && steps.items[first].to_ns <= from_ns)
        first++;
    size_t steady = first;
    while (steady < steps.count &&
           steps.items[steady].to_ns - gt_max(steps.items[steady].from_ns, from_ns) > longest_ns)
        steady++;
    /* They are no warm-up if such steps come again and again. */
    size_t later = 0;
    for (size_t i = steady; i < steps.count && steady > first; i++)
        later += 2 * gt_length(steps.items[i]) > steps.items[steady - 1].to_ns - from_ns &&
                 gt_length(steps.items[i]) > longest_ns;
    if (steady > first && steady - first <= steps.count / GT_REPEATS && later < 2)
        from_ns = steps.items[steady - 1].to_ns;
    free(lengths);
    free(steps.items);
    return from_ns;
}

/* The phase begins once every rank is in it: until then, the early ones wait for start-up. */
gt_interval gt_repeating_phase(const gt_query *query, gt_interval window, int share)
{
    bool on_gpu = gt_job_has_gpu_data(query);
    gt_interval all = {-GT_NEVER, -GT_NEVER}, own;
    for (size_t i = 0; i < query->rank_count; i++)
        if (find_rank_phase(query, &query->ranks[i], on_gpu, window, &own))
            all = (gt_interval){gt_max(all.from_ns, own.from_ns), gt_max(all.to_ns, own.to_ns)};
    if (on_gpu && all.from_ns > -GT_NEVER)
        all.from_ns = skip_warm_up(query, all.from_ns);
    all = (gt_interval){all.from_ns / GT_US * GT_US, (all.to_ns + GT_US - 1) / GT_US * GT_US};
    int64_t length_ns = gt_min(all.to_ns, window.to_ns) - gt_max(all.from_ns, window.from_ns);
    bool stands_out = length_ns > gt_length(window) / (on_gpu ? SLIVER_ON_GPU : SLIVER_ON_HOST) &&
                      gt_length(window) - length_ns >= gt_length(window) / share;
    return stands_out && holds_most(query, on_gpu, all) ? all : window;
}

bool gt_captures_differ(const gt_query *query, gt_interval stretch)
{
    stretch = (gt_interval){gt_max(stretch.from_ns, query->limits.from_ns),
                            gt_min(stretch.to_ns, query->limits.to_ns)};
    gt_window all = {0};
    int64_t shortest_ns = GT_NEVER;
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));) {
        gt_window own = {0};
        gt_window_add(&own, stretch.from_ns, stretch.to_ns);
        gt_window captured = gt_window_captured(query, rank, &own);
        shortest_ns = gt_min(shortest_ns, gt_window_length(&captured));
        gt_window_absorb(&all, captured);
        free(own.items);
    }
    bool differ = shortest_ns < gt_window_length(&all) / 10 * 9;
    free(all.items);
    return differ;
}

gt_interval gt_main_stretch(const gt_query *query, gt_interval window, int share)
{
    if (query->is_narrowed || gt_captures_differ(query, window))
        return window;
    gt_interval phase = gt_repeating_phase(query, window, share);
    return (gt_interval){gt_max(phase.from_ns, window.from_ns), gt_min(phase.to_ns, window.to_ns)};
}

char *gt_stretch_flags(gt_interval stretch)
{
    long long from_us = stretch.from_ns / GT_US, to_us = (stretch.to_ns + GT_US - 1) / GT_US;
    return gt_format("--from %lld.%06llds --to %lld.%06llds", from_us / 1000000, from_us % 1000000,
                     to_us / 1000000, to_us % 1000000);
}
