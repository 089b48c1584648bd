/* A rank's MPI calls with their waits, its CUDA and system calls and stalls, for the timeline. */
#include "merge/rank.h"

#include <string.h>

/* Rows are filled in where they will lie: they are large, and there is one for most events. */
void gt_rank_call(gt_rank_writer *writer, gt_call_row *row, gt_span span, uint32_t thread,
                  uint32_t name, gt_cause cause)
{
    static const gt_call_row plain = {.count = 1,
                                      .late_rank = -1,
                                      .send_peer = GT_NOBODY,
                                      .send_tag = GT_NOBODY,
                                      .recv_peer = GT_NOBODY,
                                      .recv_tag = GT_NOBODY,
                                      .send_bytes = GT_UNKNOWN,
                                      .recv_bytes = GT_UNKNOWN};
    span = gt_rank_span(writer, span.start_ns, span.duration_ns);
    memcpy(row, &plain, sizeof *row);
    row->start_ns = span.start_ns;
    row->duration_ns = span.duration_ns;
    row->thread = thread;
    row->name = gt_rank_string(writer, name);
    row->cause = cause;
}

void gt_rank_fold(gt_call_row *row, uint64_t count, int64_t duration_ns, int64_t pause_ns)
{
    row->is_fold = true;
    row->count = count;
    if (duration_ns)
        row->pause_ns = gt_scale(gt_clamp(pause_ns, 0, duration_ns), row->duration_ns, duration_ns);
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
        gt_call_row *row = gt_sorter_room(sorted);
        gt_rank_call(writer, row, (gt_span){start_ns, end_ns - start_ns}, call->thread, call->name,
                     GT_CAUSE_MPI_UNMATCHED);
        row->bytes = GT_UNKNOWN;
        row->role = GT_ROLE_OTHER;
        row->stack = gt_rank_stack(writer, call->stack);
        writer->row.mpi_state = GT_MPI_RECORDED;
        if (start_ns < oldest_ns) {
            oldest_ns = start_ns;
            writer->row.open_call = row->name;
        }
    }
}

static void add_cuda_calls(gt_rank_writer *writer, gt_sorter *sorted)
{
    static const gt_cause causes[] = {
        [GT_CUDA_OTHER] = GT_CAUSE_CUDA_OTHER, [GT_CUDA_LAUNCH] = GT_CAUSE_CUDA_LAUNCH,
        [GT_CUDA_SYNC] = GT_CAUSE_CUDA_SYNC,   [GT_CUDA_COPY] = GT_CAUSE_CUDA_COPY,
        [GT_CUDA_ALLOC] = GT_CAUSE_CUDA_ALLOC, [GT_CUDA_MODULE] = GT_CAUSE_MODULE_LOAD};
    gt_cursor calls = gt_cursor_all(writer->source, GT_TRACE_CUDA_CALLS);
    for (const gt_cuda_call_row *call; (call = gt_cursor_next(&calls));) {
        gt_call_row *row = gt_sorter_room(sorted);
        gt_rank_call(writer, row, (gt_span){call->start_ns, call->duration_ns}, call->thread,
                     call->name,
                     causes[call->kind < GT_COUNT(causes) ? call->kind : GT_CUDA_OTHER]);
        row->correlation = call->correlation;
        row->result = call->result;
        row->stack = gt_rank_stack(writer, call->stack);
        if (call->polls)
            gt_rank_fold(row, call->polls, call->duration_ns, call->pause_ns);
    }
}

static void add_stalls(gt_rank_writer *writer, gt_sorter *sorted)
{
    gt_cursor stalls = gt_cursor_all(writer->source, GT_TRACE_STALLS);
    for (const gt_stall_row *stall; (stall = gt_cursor_next(&stalls));) {
        gt_call_row *row = gt_sorter_room(sorted);
        gt_rank_call(writer, row, (gt_span){stall->start_ns, stall->duration_ns}, stall->thread,
                     stall->name,
                     stall->kind == GT_STALL_MODULE ? GT_CAUSE_MODULE_LOAD : GT_CAUSE_PROFILER);
    }
}

void gt_rank_write_calls(gt_rank_writer *writer, gt_sorter *arrivals)
{
    gt_sorter *sorted = gt_sorter_create(sizeof(gt_call_row), 1, GT_SORTER_MEMORY);
    gt_rank_add_mpi_calls(writer, arrivals, sorted);
    add_open_calls(writer, sorted);
    add_cuda_calls(writer, sorted);
    add_stalls(writer, sorted);
    gt_rank_add_os_calls(writer, sorted);
    writer->row.calls = gt_share_add_sorted(writer->share, GT_TIMELINE_CALLS, sorted);
    writer->row.events += gt_source_rows(writer->source, GT_TRACE_MPI_CALLS) +
                          gt_source_rows(writer->source, GT_TRACE_CUDA_CALLS);
}
