/* Finds waits for a partner that had posted its side but was outside MPI: a large message moves
 * only while both ranks are in the library. */
#include "merge/traffic.h"

typedef struct {
    int64_t start_ns, end_ns;
    int64_t only_posts;
} visit;

/* A rank's MPI calls in order of start. Those that have been looked at but are not yet past lie in
 * `ahead` from `first` on, and all but the last of them only post. */
typedef struct {
    gt_sorter *sorter;
    GT_VECTOR(visit) ahead;
    size_t first;
    int64_t inside_until_ns;
} visits;

static gt_sorter *read_visits(const gt_job *job, size_t input)
{
    gt_sorter *sorter = gt_sorter_create(sizeof(visit), 1, GT_SORTER_MEMORY);
    gt_source *source = gt_input_open(&job->inputs.items[input]);
    gt_cursor calls = gt_cursor_all(source, GT_TRACE_MPI_CALLS);
    for (const gt_mpi_call_row *call; (call = gt_cursor_next(&calls));)
        gt_sorter_add(sorter, &(visit){gt_job_time(job, input, call->start_ns),
                                       gt_job_time(job, input, call->start_ns + call->duration_ns),
                                       call->kind == GT_MPI_POST});
    gt_source_close(source);
    gt_sorter_rewind(sorter);
    return sorter;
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
        if (!call->only_posts)
            calls->inside_until_ns = gt_max(calls->inside_until_ns, call->end_ns);
    }
}

/* When the rank next entered MPI, or GT_NEVER if it came too late. Each of n requests asks about
 * the same n postings, so these are searched and not walked. */
static int64_t next_entry(visits *calls, const gt_progress_query *query)
{
    if (calls->first == calls->ahead.count)
        return GT_NEVER;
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
    return low > calls->first ? calls->ahead.items[low - 1].start_ns : GT_NEVER;
}

/* A rank that is just leaving another call, such as a barrier, is as good as outside. */
static int64_t answer(visits *calls, const gt_progress_query *query)
{
    pass_until(calls, query->from_ns);
    int64_t left_ns = gt_max(calls->inside_until_ns, query->from_ns);
    int64_t entered_ns = next_entry(calls, query);
    return entered_ns - left_ns > left_ns - query->from_ns ? entered_ns : GT_NEVER;
}

void gt_progress_find_waits(const gt_job *job, gt_traffic *traffic)
{
    for (const gt_progress_query *query = gt_sorter_first(traffic->queries); query;) {
        size_t partner = (size_t)query->partner;
        visits calls = {.sorter = read_visits(job, partner), .inside_until_ns = -GT_NEVER};
        for (; query && (size_t)query->partner == partner;
             query = gt_sorter_next(traffic->queries)) {
            int64_t entered_ns = answer(&calls, query);
            /* A partner that posts late and waits a microsecond later is still just late. */
            bool was_mostly_late = query->from_ns - query->start_ns > entered_ns - query->from_ns;
            if (entered_ns != GT_NEVER)
                gt_sorter_add(
                    traffic->arrivals,
                    &(gt_arrival){query->input, query->call, entered_ns,
                                  gt_job_error(job, (size_t)query->input, partner),
                                  job->inputs.items[partner].rank,
                                  was_mostly_late ? query->pattern : GT_PATTERN_LATE_PROGRESS});
        }
        gt_sorter_free(calls.sorter);
        free(calls.ahead.items);
    }
}
