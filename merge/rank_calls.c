/* A rank's host calls for the timeline: MPI calls with their waits, CUDA calls and stalls. */
#include "merge/rank.h"

/* A thread that polls for ever between other events must not fill the memory. */
enum { MOST_PENDING_FOLDS = 1 << 16 };

/* All of one call's arrivals. */
typedef struct {
    int64_t until_ns;
    int64_t earliest_ns, latest_ns; /* where `until_ns` could be, given the clocks' errors */
    int32_t late_rank;
    uint8_t pattern;
    bool is_unmatched, error_is_unknown;
} verdict;

static const verdict no_wait = {-GT_NEVER, -GT_NEVER, -GT_NEVER, -1, GT_PATTERN_NONE, false, false};

/* Folds of polls that wait for the call which shows what they were polling for. */
typedef GT_VECTOR(gt_call_row) fold_list;

static verdict take_arrivals(gt_sorter *arrivals, size_t input, uint64_t call)
{
    verdict all = no_wait;
    for (const gt_arrival *arrival = gt_sorter_peek(arrivals);
         arrival && arrival->input == (int64_t)input && arrival->call == (int64_t)call;
         arrival = gt_sorter_next(arrivals)) {
        if (arrival->pattern == GT_PATTERN_NONE) {
            all.is_unmatched = true;
            continue;
        }
        all.error_is_unknown = all.error_is_unknown || arrival->error_ns < 0;
        all.earliest_ns = gt_max(all.earliest_ns, arrival->until_ns - arrival->error_ns);
        all.latest_ns = gt_max(all.latest_ns, arrival->until_ns + arrival->error_ns);
        if (arrival->until_ns > all.until_ns ||
            (arrival->until_ns == all.until_ns && arrival->pattern < all.pattern)) {
            all.until_ns = arrival->until_ns;
            all.late_rank = arrival->late_rank;
            all.pattern = arrival->pattern;
        }
    }
    return all;
}

static void add_judged(gt_sorter *sorted, gt_call_row row, const verdict *found)
{
    row.wait_ns = gt_clamp(found->until_ns - row.start_ns, 0, row.duration_ns);
    int64_t least_ns = gt_clamp(found->earliest_ns - row.start_ns, 0, row.duration_ns);
    int64_t most_ns = gt_clamp(found->latest_ns - row.start_ns, 0, row.duration_ns);
    row.wait_error_ns = found->error_is_unknown
                            ? GT_UNKNOWN
                            : gt_max(most_ns - row.wait_ns, row.wait_ns - least_ns);
    row.late_rank = row.wait_ns ? found->late_rank : -1;
    row.pattern = row.wait_ns ? found->pattern : GT_PATTERN_NONE;
    row.cause = found->is_unmatched ? GT_CAUSE_MPI_UNMATCHED : GT_CAUSE_MPI_TRANSFER;
    gt_sorter_add(sorted, &row);
}

static void judge_folds(gt_sorter *sorted, fold_list *folds, const verdict *found)
{
    for (size_t i = 0; i < folds->count; i++)
        add_judged(sorted, folds->items[i], found);
    folds->count = 0;
}

static gt_call_row plain_call(gt_rank_writer *writer, int64_t start_ns, int64_t duration_ns,
                              uint32_t thread, uint32_t name, gt_cause cause)
{
    gt_span span = gt_rank_span(writer, start_ns, duration_ns);
    return (gt_call_row){.start_ns = span.start_ns,
                         .duration_ns = span.duration_ns,
                         .count = 1,
                         .thread = gt_rank_thread(writer, thread),
                         .name = gt_rank_string(writer, name),
                         .late_rank = -1,
                         .cause = cause};
}

static void add_mpi_calls(gt_rank_writer *writer, gt_sorter *arrivals, gt_sorter *sorted)
{
    verdict unmatched = no_wait;
    unmatched.is_unmatched = true;
    fold_list *pending = gt_alloc(writer->thread_count, sizeof *pending);
    gt_cursor calls = gt_cursor_all(writer->source, GT_TRACE_MPI_CALLS);
    gt_cursor folds = gt_cursor_all(writer->source, GT_TRACE_MPI_POLLS);
    const gt_mpi_polls_row *fold = gt_cursor_next(&folds);
    for (const gt_mpi_call_row *call; (call = gt_cursor_next(&calls));) {
        gt_call_row row = plain_call(writer, call->start_ns, call->duration_ns, call->thread,
                                     call->name, GT_CAUSE_MPI_TRANSFER);
        verdict found = take_arrivals(arrivals, writer->input, calls.next - 1);
        writer->row.mpi_state = GT_MPI_RECORDED;
        if (call->kind == GT_MPI_INIT)
            writer->row.init_ns = row.start_ns + row.duration_ns;
        if (call->kind == GT_MPI_FINALIZE)
            writer->row.finalize_ns = row.start_ns;
        if (call->kind == GT_MPI_COMPLETE)
            judge_folds(sorted, &pending[row.thread], &found);
        if (call->kind != GT_MPI_POLLS) {
            add_judged(sorted, row, &found);
            continue;
        }
        if (!fold || fold->call != calls.next - 1)
            gt_source_reject(writer->source, "a fold of polls lacks its row in mpi_polls");
        row.is_fold = true;
        row.count = fold->count;
        if (call->duration_ns)
            row.pause_ns = gt_scale(gt_clamp(fold->pause_ns, 0, call->duration_ns), row.duration_ns,
                                    call->duration_ns);
        fold = gt_cursor_next(&folds);
        if (pending[row.thread].count == MOST_PENDING_FOLDS)
            judge_folds(sorted, &pending[row.thread], &unmatched);
        gt_push(&pending[row.thread], row);
    }
    gt_cursor_close(&folds);
    for (size_t i = 0; i < writer->thread_count; i++) {
        judge_folds(sorted, &pending[i], &unmatched);
        free(pending[i].items);
    }
    free(pending);
}

/* A call that never returned lasts to the end of the trace. If several threads were in one, the
 * one that had been there longest is the rank's. */
static void add_open_calls(gt_rank_writer *writer, gt_sorter *sorted)
{
    const gt_facts *facts = &writer->job->inputs.items[writer->input].facts;
    int64_t end_ns = gt_facts_number(facts, "end_ns", 0), oldest_ns = GT_NEVER;
    gt_cursor calls = gt_cursor_all(writer->source, GT_TRACE_OPEN_CALLS);
    for (const gt_open_call_row *call; (call = gt_cursor_next(&calls));) {
        if (call->seen_ns != end_ns)
            continue;
        int64_t start_ns = gt_clamp(call->start_ns, 0, end_ns);
        gt_call_row row = plain_call(writer, start_ns, end_ns - start_ns, call->thread, call->name,
                                     GT_CAUSE_MPI_UNMATCHED);
        gt_sorter_add(sorted, &row);
        writer->row.mpi_state = GT_MPI_RECORDED;
        if (start_ns < oldest_ns) {
            oldest_ns = start_ns;
            writer->row.open_call = row.name;
        }
    }
}

static void add_cuda_calls(gt_rank_writer *writer, gt_sorter *sorted)
{
    static const gt_cause causes[] = {[GT_CUDA_OTHER] = GT_CAUSE_CUDA_OTHER,
                                      [GT_CUDA_LAUNCH] = GT_CAUSE_CUDA_LAUNCH,
                                      [GT_CUDA_SYNC] = GT_CAUSE_CUDA_SYNC,
                                      [GT_CUDA_COPY] = GT_CAUSE_CUDA_COPY,
                                      [GT_CUDA_ALLOC] = GT_CAUSE_CUDA_ALLOC};
    gt_cursor calls = gt_cursor_all(writer->source, GT_TRACE_CUDA_CALLS);
    for (const gt_cuda_call_row *call; (call = gt_cursor_next(&calls));) {
        gt_call_row row =
            plain_call(writer, call->start_ns, call->duration_ns, call->thread, call->name,
                       causes[call->kind < GT_COUNT(causes) ? call->kind : GT_CUDA_OTHER]);
        row.correlation = call->correlation;
        gt_sorter_add(sorted, &row);
    }
}

static void add_stalls(gt_rank_writer *writer, gt_sorter *sorted)
{
    gt_cursor stalls = gt_cursor_all(writer->source, GT_TRACE_STALLS);
    for (const gt_stall_row *stall; (stall = gt_cursor_next(&stalls));) {
        gt_call_row row = plain_call(writer, stall->start_ns, stall->duration_ns, stall->thread,
                                     stall->name, GT_CAUSE_PROFILER);
        gt_sorter_add(sorted, &row);
    }
}

void gt_rank_write_calls(gt_rank_writer *writer, gt_sorter *arrivals)
{
    gt_sorter *sorted = gt_sorter_create(sizeof(gt_call_row), 1, GT_SORTER_MEMORY);
    add_mpi_calls(writer, arrivals, sorted);
    add_open_calls(writer, sorted);
    add_cuda_calls(writer, sorted);
    add_stalls(writer, sorted);
    writer->row.calls = gt_write_sorted(writer->sink, GT_TIMELINE_CALLS, sorted);
    writer->row.events += gt_source_rows(writer->source, GT_TRACE_MPI_CALLS) +
                          gt_source_rows(writer->source, GT_TRACE_CUDA_CALLS);
}
