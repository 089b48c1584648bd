/* Finds waits for a partner that had posted its side but was outside MPI: a large message moves
 * only while both ranks are in the library. */
#include "merge/traffic.h"
#include "merge/uncaptured.h"
#include "util/progress.h"

/* The polls of a fold that is mostly pauses are placed no closer than this. */
#define POLL_SPACING (50 * GT_US)

typedef struct {
    int64_t start_ns, end_ns;
    bool only_posts;
    bool is_guess;  /* a poll within a fold */
    bool is_unseen; /* no call, but a time in which calls went unrecorded */
} visit;

/* A rank's MPI calls in order of start. Those that have been looked at but are not yet past lie in
 * `ahead` from `first` on, and all but the last of them only post. */
typedef struct {
    gt_sorter *sorter;
    GT_VECTOR(visit) ahead;
    size_t first;
    int64_t inside_until_ns, unseen_until_ns;
} visits;

/* As the trace has it. */
typedef struct {
    int64_t start_ns, duration_ns;
    int64_t pause_ns;
    int32_t polls; /* of a fold that is mostly pauses, else 0 */
    bool only_posts, is_unseen;
} sighting;

gt_sorter *gt_visits_create(void)
{
    return gt_sorter_create(sizeof(sighting), 0, GT_SPOOL_MEMORY);
}

void gt_visits_add_call(gt_sorter *sightings, const gt_mpi_call_row *call,
                        const gt_mpi_polls_row *fold)
{
    sighting *seen = gt_sorter_room(sightings);
    *seen = (sighting){call->start_ns, call->duration_ns, .only_posts = call->kind == GT_MPI_POST};
    if (fold && fold->count >= 2 && fold->pause_ns > call->duration_ns / 2) {
        seen->polls = (int32_t)(fold->count < INT32_MAX ? fold->count : INT32_MAX);
        seen->pause_ns = fold->pause_ns;
    }
}

void gt_visits_add_unseen(gt_sorter *sightings, const gt_input *input, gt_source *source)
{
    gt_intervals off = gt_read_uncaptured(input, source);
    for (size_t i = 0; i < off.count; i++)
        gt_sorter_add(sightings,
                      &(sighting){off.items[i].from_ns, off.items[i].to_ns - off.items[i].from_ns,
                                  .is_unseen = true});
    free(off.items);
    gt_cursor holes = gt_cursor_all(source, GT_TRACE_HOLES);
    for (const gt_hole_row *hole; (hole = gt_cursor_next(&holes));)
        if (hole->duration_ns)
            gt_sorter_add(sightings,
                          &(sighting){hole->start_ns, hole->duration_ns, .is_unseen = true});
}

/* A rank that works between its polls is mostly outside MPI, and a transfer may need many of them.
 * So they count like postings, spread evenly between the first and the last. */
static void add_visits(gt_sorter *sorted, const gt_job *job, size_t input, const sighting *seen)
{
    int64_t start_ns = gt_job_time(job, input, seen->start_ns);
    int64_t end_ns = gt_job_time(job, input, seen->start_ns + seen->duration_ns);
    if (!seen->polls) {
        *(visit *)gt_sorter_room(sorted) =
            (visit){start_ns, end_ns, seen->only_posts, .is_unseen = seen->is_unseen};
        return;
    }
    int64_t steps = gt_min(seen->polls - 1, gt_min(seen->duration_ns / POLL_SPACING + 1, 1 << 20));
    int64_t last_ns = end_ns - gt_max(seen->duration_ns - seen->pause_ns, 0) / seen->polls;
    for (int64_t i = 0; i <= steps; i++) {
        int64_t at_ns = start_ns + gt_scale(last_ns - start_ns, i, steps);
        *(visit *)gt_sorter_room(sorted) =
            (visit){at_ns, at_ns, true, .is_guess = i > 0 && i < steps};
    }
}

/* Moves the sightings on to the next input's. Empty unless `is_wanted`. */
static gt_sorter *read_visits(const gt_job *job, size_t input, gt_sorter *sightings, bool is_wanted)
{
    gt_sorter *sorted = gt_sorter_create(sizeof(visit), 1, GT_SORTER_MEMORY);
    const sighting *seen = gt_sorter_peek(sightings);
    for (uint64_t i = 0; i < job->inputs.items[input].visits; i++, seen = gt_sorter_next(sightings))
        if (is_wanted)
            add_visits(sorted, job, input, seen);
    gt_sorter_rewind(sorted);
    return sorted;
}

static bool read_ahead(visits *calls)
{
    const visit *next = gt_sorter_peek(calls->sorter);
    if (!next)
        return false;
    if (calls->first == calls->ahead.count)
        calls->first = calls->ahead.count = 0;
    gt_push(&calls->ahead, *next);
    gt_sorter_next(calls->sorter);
    return true;
}

static void pass_until(visits *calls, int64_t time_ns)
{
    for (; calls->first < calls->ahead.count || read_ahead(calls); calls->first++) {
        const visit *call = &calls->ahead.items[calls->first];
        if (call->start_ns > time_ns)
            return;
        if (call->is_unseen)
            calls->unseen_until_ns = gt_max(calls->unseen_until_ns, call->end_ns);
        if (!call->only_posts)
            calls->inside_until_ns = gt_max(calls->inside_until_ns, call->end_ns);
    }
}

/* The call by which the rank next entered MPI, or NULL if it came too late. Each of n requests asks
 * about the same n postings, so these are searched and not walked. */
static const visit *next_entry(visits *calls, const gt_progress_query *query)
{
    if (calls->first == calls->ahead.count)
        return NULL;
    for (;;) {
        const visit *last = &calls->ahead.items[calls->ahead.count - 1];
        if (!last->only_posts || last->start_ns >= query->to_ns || !read_ahead(calls))
            break;
    }
    size_t low = calls->first, high = calls->ahead.count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (calls->ahead.items[middle].start_ns < query->to_ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low > calls->first ? &calls->ahead.items[low - 1] : NULL;
}

/* A rank that is just leaving another call, such as a barrier, is as good as outside. */
static const visit *answer(visits *calls, const gt_progress_query *query)
{
    pass_until(calls, query->from_ns);
    int64_t left_ns = gt_max(calls->inside_until_ns, query->from_ns);
    const visit *entry = next_entry(calls, query);
    return entry && entry->start_ns - left_ns > left_ns - query->from_ns ? entry : NULL;
}

static void add_arrival(const gt_job *job, gt_traffic *traffic, const gt_progress_query *query,
                        const visit *entry)
{
    /* A partner that posts late and waits a microsecond later is still just late. */
    bool was_mostly_late = query->from_ns - query->start_ns > entry->start_ns - query->from_ns;
    size_t partner = (size_t)query->partner;
    gt_arrival arrival = gt_arrival_of(job, query->input, query->call, partner, entry->start_ns,
                                       gt_job_error(job, (size_t)query->input, partner),
                                       was_mostly_late ? query->pattern : GT_PATTERN_LATE_PROGRESS);
    if (entry->is_guess) {
        arrival.earliest_ns = gt_min(arrival.earliest_ns, query->from_ns);
        arrival.latest_ns = gt_max(arrival.latest_ns, query->to_ns);
    }
    gt_post_add(traffic->post.arrivals, &arrival);
}

void gt_visits_ask(gt_traffic *traffic, gt_progress_query query, int64_t completing_ns)
{
    query.from_ns = gt_max(query.from_ns, query.start_ns);
    if (query.partner != query.input && query.from_ns < query.to_ns &&
        completing_ns > query.from_ns)
        gt_post_add(traffic->post.queries, &query);
}

void gt_visits_find_waits(const gt_job *job, gt_traffic *traffic)
{
    gt_sorter *queries = gt_post_deliver(traffic->post.queries);
    gt_team_begin_step(job->team, "finding late progress", gt_sorter_count(queries));
    gt_sorter_rewind(traffic->visits);
    const gt_progress_query *query = gt_sorter_first(queries);
    for (size_t partner = job->first_own, answered = 0; query; partner++) {
        visits calls = {
            .sorter = read_visits(job, partner, traffic->visits, (size_t)query->partner == partner),
            .inside_until_ns = -GT_NEVER,
            .unseen_until_ns = -GT_NEVER};
        for (; query && (size_t)query->partner == partner; query = gt_sorter_next(queries)) {
            if (++answered % GT_BLOCK_ROWS == 0)
                gt_progress_add(GT_BLOCK_ROWS);
            const visit *entry = answer(&calls, query);
            if (entry)
                add_arrival(job, traffic, query, entry);
            /* From there on, nobody can say when it came. */
            if (entry ? entry->is_unseen : calls.unseen_until_ns > query->from_ns)
                gt_traffic_unmatched(traffic, (uint32_t)query->input, query->call);
        }
        gt_sorter_free(calls.sorter);
        free(calls.ahead.items);
    }
    gt_sorter_free(queries);
    gt_sorter_free(traffic->visits);
}
