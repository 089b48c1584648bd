/* Finds waits for a partner that had posted its side but was outside MPI: a large message moves
 * only while both ranks are in the library. */
#include "merge/traffic.h"

typedef struct {
    int64_t start_ns, end_ns;
    int64_t only_posts;
} visit;

/* A rank's MPI calls in order of start, with as much looking ahead as a query needs. */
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

/* The `offset`th call from the first that is not yet past, or NULL. */
static const visit *look_ahead(visits *calls, size_t offset)
{
    if (calls->first == calls->ahead.count)
        calls->first = calls->ahead.count = 0;
    if (calls->first + offset == calls->ahead.count) {
        const visit *next = gt_sorter_peek(calls->sorter);
        if (!next)
            return NULL;
        gt_push(&calls->ahead, *next);
        gt_sorter_next(calls->sorter);
    }
    return &calls->ahead.items[calls->first + offset];
}

/* When the rank entered MPI, or GT_NEVER if it was inside or came too late. */
static int64_t answer(visits *calls, const gt_progress_query *query)
{
    const visit *call = NULL;
    for (; (call = look_ahead(calls, 0)) && call->start_ns <= query->from_ns; calls->first++)
        if (!call->only_posts)
            calls->inside_until_ns = gt_max(calls->inside_until_ns, call->end_ns);
    int64_t entered_ns = GT_NEVER;
    if (calls->inside_until_ns > query->from_ns)
        return entered_ns;
    for (size_t i = 0; (call = look_ahead(calls, i)) && call->start_ns < query->to_ns; i++) {
        entered_ns = call->start_ns;
        if (!call->only_posts)
            break;
    }
    return entered_ns;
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
