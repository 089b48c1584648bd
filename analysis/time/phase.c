#include "analysis/time/phase.h"

enum {
    REPEATS = 4,
    EDGE_SHARE = 10, /* warm-up is looked for in the first tenth of the events, and so at the end */
    PAUSE_FACTOR = 8, /* it ends in a pause this much longer than any in the middle */
    LARGE_SHARE = 5,  /* start-up and shutdown are shown apart from a fifth of the window on */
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
        repeating += count == REPEATS ? REPEATS : count > REPEATS;
    }
    return repeating;
}

static int64_t length_of(gt_interval interval)
{
    return interval.to_ns - interval.from_ns;
}

/* False if nothing repeats on this rank. */
static bool find_rank_phase(const gt_query *query, const gt_rank_row *rank, bool on_gpu,
                            gt_interval *phase)
{
    gt_map counts = GT_MAP_OF(int64_t);
    int64_t total = count_names(events_of(query, rank, on_gpu), &counts), seen = 0;
    int64_t edge = gt_max(total / EDGE_SHARE, 1), longest_step_ns = 0, previous_ns = 0;
    gt_interval head = {0}, tail = {0}; /* the longest pause in each */
    *phase = (gt_interval){GT_NEVER, -GT_NEVER};
    for (events all = events_of(query, rank, on_gpu); next_event(&all);) {
        if (*(int64_t *)gt_map_put(&counts, all.name) < REPEATS)
            continue;
        gt_interval pause = {phase->to_ns, all.time.from_ns};
        gt_interval *longest = seen <= edge ? &head : seen >= total - edge ? &tail : NULL;
        if (seen && longest && length_of(pause) > length_of(*longest))
            *longest = pause;
        if (!longest)
            longest_step_ns = gt_max(longest_step_ns, all.time.from_ns - previous_ns);
        *phase = (gt_interval){gt_min(phase->from_ns, all.time.from_ns),
                               gt_max(phase->to_ns, all.time.to_ns)};
        previous_ns = all.time.from_ns;
        seen++;
    }
    gt_map_clear(&counts);
    if (length_of(head) / PAUSE_FACTOR > longest_step_ns)
        phase->from_ns = head.to_ns;
    if (length_of(tail) / PAUSE_FACTOR > longest_step_ns)
        phase->to_ns = tail.from_ns;
    return total > 0;
}

/* Whether it has most of the job's kernel time, or without GPU data, of its MPI calls. */
static bool holds_most(const gt_query *query, bool on_gpu, gt_interval phase)
{
    double surplus = 0;
    for (size_t i = 0; i < query->rank_count; i++)
        for (events all = events_of(query, &query->ranks[i], on_gpu); next_event(&all);) {
            bool is_inside = all.time.to_ns > phase.from_ns && all.time.from_ns < phase.to_ns;
            double weight = on_gpu ? (double)length_of(all.time) : 1;
            surplus += is_inside ? weight : -weight;
        }
    return surplus > 0;
}

/* The phase begins once every rank is in it: until then, the early ones wait for start-up. */
gt_interval gt_repeating_phase(const gt_query *query, gt_interval window)
{
    bool on_gpu = gt_job_has_gpu_data(query);
    gt_interval all = {-GT_NEVER, -GT_NEVER}, own;
    for (size_t i = 0; i < query->rank_count; i++)
        if (find_rank_phase(query, &query->ranks[i], on_gpu, &own))
            all = (gt_interval){gt_max(all.from_ns, own.from_ns), gt_max(all.to_ns, own.to_ns)};
    all = (gt_interval){all.from_ns / GT_US * GT_US, (all.to_ns + GT_US - 1) / GT_US * GT_US};
    int64_t length_ns = gt_min(all.to_ns, window.to_ns) - gt_max(all.from_ns, window.from_ns);
    bool stands_out = length_ns > length_of(window) / (on_gpu ? SLIVER_ON_GPU : SLIVER_ON_HOST) &&
                      length_of(window) - length_ns >= length_of(window) / LARGE_SHARE;
    return stands_out && holds_most(query, on_gpu, all) ? all : window;
}
