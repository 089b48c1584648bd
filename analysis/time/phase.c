#include "analysis/time/phase.h"

#include "analysis/each_rank.h"
#include "analysis/time/rank_phase.h"
#include "analysis/time/steps.h"

enum {
    WARM_UP_FACTOR = 2, /* a first step that takes this much longer than the others is warm-up */
    /* The least part of the window that a phase has. Without kernels, little else tells a main
     * loop from a few calls in a row. */
    SLIVER_ON_GPU = 100,
    SLIVER_ON_HOST = 10
};

typedef struct {
    const gt_query *query;
    bool on_gpu;
    gt_interval window, phase;
    double weight, outside; /* of all events, and of those outside the phase */
    gt_census census;       /* only on GPUs */
} search;

typedef struct {
    gt_rank_phase phase;
    gt_census census;
} finding;

static void search_rank(void *context, const gt_rank_row *rank, void *result)
{
    const search *job = context;
    finding *own = result;
    own->phase = gt_find_rank_phase(job->query, rank, job->on_gpu, job->window);
    if (job->on_gpu)
        own->census = gt_census_of(job->query, rank);
}

/* The phase begins once every rank is in it: until then, the early ones wait for start-up. */
static void take_finding(void *context, const gt_rank_row *rank, void *result)
{
    (void)rank;
    search *job = context;
    finding *own = result;
    if (own->phase.repeats)
        job->phase = (gt_interval){gt_max(job->phase.from_ns, own->phase.time.from_ns),
                                   gt_max(job->phase.to_ns, own->phase.time.to_ns)};
    job->weight += own->phase.weight;
    gt_census_add(&job->census, &own->census);
}

static void weigh_rank(void *context, const gt_rank_row *rank, void *weight)
{
    const search *job = context;
    *(double *)weight = gt_weight_outside(job->query, rank, job->on_gpu, job->phase);
}

static void take_weight(void *context, const gt_rank_row *rank, void *weight)
{
    (void)rank;
    ((search *)context)->outside += *(double *)weight;
}

/* Whether the phase has most of the job's kernel time, or without GPU data, of its MPI calls. */
static bool holds_most(search *job)
{
    gt_each_rank(job->query, &(gt_rank_job){"weighing the repeating phase", weigh_rank, take_weight,
                                            job, sizeof(double), .has_all_ranks = true});
    return job->weight > 2 * job->outside;
}

/* Frameworks load and tune their kernels in the first steps. Returns when those have ended. */
static int64_t skip_warm_up(const gt_query *query, gt_beat beat, int64_t from_ns)
{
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

static gt_interval find_phase(const gt_query *query, gt_interval window, int share)
{
    bool on_gpu = gt_job_has_gpu_data(query);
    search job = {query, on_gpu, window, .phase = {-GT_NEVER, -GT_NEVER}};
    gt_each_rank(query, &(gt_rank_job){"finding the repeating phase", search_rank, take_finding,
                                       &job, sizeof(finding), .has_all_ranks = true});
    gt_interval all = job.phase;
    if (on_gpu && all.from_ns > -GT_NEVER)
        all.from_ns = skip_warm_up(query, gt_choose_beat(query, &job.census), all.from_ns);
    gt_map_clear(&job.census.names);
    all = (gt_interval){all.from_ns / GT_US * GT_US, (all.to_ns + GT_US - 1) / GT_US * GT_US};
    int64_t length_ns = gt_min(all.to_ns, window.to_ns) - gt_max(all.from_ns, window.from_ns);
    bool stands_out = length_ns > gt_length(window) / (on_gpu ? SLIVER_ON_GPU : SLIVER_ON_HOST) &&
                      gt_length(window) - length_ns >= gt_length(window) / share;
    job.phase = all;
    return stands_out && holds_most(&job) ? all : window;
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
    gt_interval phase = find_phase(query, window, share);
    return (gt_interval){gt_max(phase.from_ns, window.from_ns), gt_min(phase.to_ns, window.to_ns)};
}

char *gt_stretch_flags(gt_interval stretch)
{
    long long from_us = stretch.from_ns / GT_US, to_us = (stretch.to_ns + GT_US - 1) / GT_US;
    return gt_format("--from %lld.%06llds --to %lld.%06llds", from_us / 1000000, from_us % 1000000,
                     to_us / 1000000, to_us % 1000000);
}
