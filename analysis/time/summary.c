#include "analysis/time/summary.h"

#include "analysis/each_rank.h"

#include <string.h>

typedef struct {
    const gt_query *query;
    gt_interval outer;
    gt_leads_of leads;
    gt_summary all;
} job;

static void summarise_rank(void *context, const gt_rank_row *rank, void *result)
{
    const job *of = context;
    const gt_query *query = of->query;
    gt_summary *own = result;
    gt_window window = gt_rank_window(query, rank, of->outer);
    gt_window captured = gt_window_captured(query, rank, &window);
    gt_gpus gpus = gt_rank_gpus(query, rank);
    gt_line line = {.rank = rank,
                    .has_gpu = gpus.count > 0,
                    .is_first_of_rank = true,
                    .window_ns = gt_window_length(&window),
                    .capture_off_ns = gt_window_length(&window) - gt_window_length(&captured)};
    if (!line.has_gpu) {
        line.mpi_time = gt_measure_mpi(query, rank, &window, NULL);
        gt_push(&own->lines, line);
    }
    for (size_t i = 0; i < gpus.count; i++) {
        gt_gpu_visitor visitor = {.leads = of->leads,
                                  .mpi = i ? NULL : gt_mpi_sweep_begin(query, rank, &window, NULL)};
        line.is_first_of_rank = i == 0;
        line.gpu = gpus.items[i];
        line.gpu_time = gt_measure_gpu(query, rank, &line.gpu, &window, &visitor);
        if (visitor.mpi)
            line.mpi_time = gt_mpi_sweep_end(visitor.mpi);
        gt_push(&own->lines, line);
    }
    free(gpus.items);
    free(captured.items);
    free(window.items);
}

static void take_lines(void *context, const gt_rank_row *rank, void *result)
{
    (void)rank;
    job *to = context;
    gt_summary *own = result;
    for (size_t i = 0; i < own->lines.count; i++)
        gt_push(&to->all.lines, own->lines.items[i]);
    free(own->lines.items);
}

gt_summary gt_summarise(const gt_query *query, gt_interval outer, gt_leads_of leads)
{
    job state = {query, outer, .leads = leads};
    gt_each_rank(query, &(gt_rank_job){"adding up idle time and waits", summarise_rank, take_lines,
                                       &state, .result_size = sizeof(gt_summary)});
    return state.all;
}

void gt_summary_free(gt_summary *summary)
{
    for (size_t i = 0; i < summary->lines.count; i++)
        free(summary->lines.items[i].gpu_time.causes.items);
    free(summary->lines.items);
}

gt_totals gt_add_up(const gt_summary *summary)
{
    gt_totals sum = {0};
    for (size_t i = 0; i < summary->lines.count; i++) {
        const gt_line *line = &summary->lines.items[i];
        sum.longest_window_ns = gt_max(sum.longest_window_ns, line->window_ns);
        sum.gpus += line->has_gpu;
        sum.gpu_window_ns += line->has_gpu ? line->window_ns : 0;
        sum.idle_ns += line->gpu_time.idle_ns;
        sum.unknown_ns += line->gpu_time.unknown_ns;
        sum.comm_wait_ns += line->gpu_time.comm_wait_ns;
        sum.comm_unmatched_ns += line->gpu_time.comm_unmatched_ns;
        sum.comm_error_ns = gt_larger_error(sum.comm_error_ns, line->gpu_time.comm_error_ns);
        sum.idle_in_wait_ns += line->gpu_time.idle_in_wait_ns;
        sum.round_trips.count += line->gpu_time.round_trips.count;
        sum.round_trips.idle_ns += line->gpu_time.round_trips.idle_ns;
        sum.round_trips.bytes =
            gt_add_bytes(sum.round_trips.bytes, line->gpu_time.round_trips.bytes);
        for (size_t c = 0; c < line->gpu_time.causes.count; c++)
            gt_push(&sum.causes, line->gpu_time.causes.items[c]);
        if (!line->is_first_of_rank || line->rank->mpi_state == GT_MPI_NOT_RECORDED)
            continue;
        const gt_mpi_time *mpi = &line->mpi_time;
        sum.ranks_with_wait += line->rank->mpi_state == GT_MPI_RECORDED;
        sum.mpi_window_ns += line->window_ns;
        sum.mpi_ns += mpi->total_ns;
        sum.wait_ns += mpi->wait_ns;
        sum.unmatched_ns += mpi->unmatched_ns;
        sum.polling_ns += mpi->polling_ns;
        sum.unrecorded_ns += mpi->unrecorded_ns;
        sum.error_ns = gt_larger_error(sum.error_ns, mpi->error_ns);
    }
    gt_causes_tidy(&sum.causes);
    return sum;
}

static void add_remark(char **note, const char *lead, const char *text)
{
    gt_append(note, "%s%s%s", **note ? "; " : "", lead, text);
}

/* The window ends with the last operation that is known, so it may not show this. */
static bool gpu_records_stop_early(const gt_query *query, const gt_rank_row *rank)
{
    bool stop = false;
    gt_cursor rows = gt_cursor_over(query->timeline, GT_TIMELINE_UNKNOWN, rank->unknown);
    for (const gt_span *span; (span = gt_cursor_next(&rows));)
        stop = stop || (span->start_ns <= rank->gpu_end_ns && span->start_ns < rank->end_ns &&
                        span->start_ns + span->duration_ns >= rank->end_ns);
    return stop;
}

char *gt_rank_note(const gt_query *query, const gt_rank_row *rank)
{
    char *note = gt_strdup("");
    const char *ended = gt_query_string(query, rank->ended);
    if (rank->capture_note)
        add_remark(&note, "", gt_query_string(query, rank->capture_note));
    if (rank->gpu_note)
        add_remark(&note, "no GPU data: ", gt_query_string(query, rank->gpu_note));
    if (rank->work.count && rank->cuda_extras & GT_CUDA_WHOLE_GRAPHS)
        add_remark(&note, "", "a CUDA graph counts as busy from end to end");
    if (rank->mpi_note)
        add_remark(&note, "no MPI data: ", gt_query_string(query, rank->mpi_note));
    if (rank->mpi_state == GT_MPI_NO_PARTNERS)
        add_remark(&note, "", "no MPI partner was recorded, so the wait is unknown");
    if (rank->error_ns < 0)
        add_remark(&note, "", "the clock's error is unknown");
    if (rank->lost) {
        char *count = gt_format("%llu", (unsigned long long)rank->lost);
        add_remark(&note, count, rank->lost == 1 ? " record was lost" : " records were lost");
        free(count);
    }
    if (gpu_records_stop_early(query, rank))
        add_remark(&note, "", "the GPU's records stop before the end, and the rest is unknown");
    if (rank->open_call)
        add_remark(&note, "last seen in ", gt_query_string(query, rank->open_call));
    if (!gt_rank_has_ended(query, rank))
        add_remark(&note, "the trace is ",
                   gt_rank_is_running(query, rank) ? "still being written" : ended);
    else if (!gt_rank_has_exited(query, rank))
        add_remark(&note, "ended by ", ended);
    return note;
}

gt_cause_total gt_largest_cause(const gt_causes *tidied)
{
    gt_causes totals = {0};
    for (size_t i = 0; i < tidied->count; i++) {
        gt_push(&totals, tidied->items[i]);
        totals.items[i].range = 0;
    }
    gt_causes_tidy(&totals);
    gt_cause_total largest = totals.count ? totals.items[0] : (gt_cause_total){0};
    free(totals.items);
    for (size_t i = 0; i < tidied->count; i++) {
        const gt_cause_total *part = &tidied->items[i];
        if (gt_shown_cause(part->cause) == gt_shown_cause(largest.cause) && part->range &&
            part->idle_ns > largest.idle_ns / 2)
            return *part;
    }
    return largest;
}
