#include "merge/walk.h"

#include "util/memory.h"
#include "util/progress.h"

/* An op's call is nearly always the last of all. `last_calls` holds rows plus 1. */
static uint32_t thread_of(gt_source *source, const uint64_t *last_calls, size_t count,
                          uint32_t likely, uint64_t call)
{
    if (last_calls[likely] == call + 1)
        return likely;
    for (size_t i = 0; i < count; i++)
        if (last_calls[i] == call + 1)
            return (uint32_t)i;
    gt_source_reject(source, "its MPI ops are out of order");
}

void gt_walk_mpi(gt_source *source, gt_mpi_visitor visitor)
{
    size_t thread_count = gt_source_rows(source, GT_TRACE_THREADS);
    uint64_t *last_calls = gt_alloc(thread_count, sizeof *last_calls);
    gt_cursor calls = gt_cursor_all(source, GT_TRACE_MPI_CALLS);
    gt_cursor ops = gt_cursor_all(source, GT_TRACE_MPI_OPS);
    gt_cursor folds = gt_cursor_all(source, GT_TRACE_MPI_POLLS);
    const gt_mpi_op_row *op = gt_cursor_next(&ops);
    const gt_mpi_polls_row *fold = gt_cursor_next(&folds);
    int64_t step = visitor.worth / (int64_t)(calls.end / GT_BLOCK_ROWS + 1);
    for (const gt_mpi_call_row *call; (call = gt_cursor_next(&calls));) {
        uint64_t row = calls.next - 1;
        if (calls.next % GT_BLOCK_ROWS == 0)
            gt_progress_add((uint64_t)step);
        bool is_fold = call->kind == GT_MPI_POLLS;
        if (is_fold && (!fold || fold->call != row))
            gt_source_reject(source, "a fold of polls lacks its row in mpi_polls");
        last_calls[call->thread] = row + 1;
        visitor.call(visitor.context, row, call, is_fold ? fold : NULL);
        if (is_fold)
            fold = gt_cursor_next(&folds);
        for (; op && op->call <= row; op = gt_cursor_next(&ops))
            visitor.op(visitor.context, ops.next - 1, op,
                       thread_of(source, last_calls, thread_count, call->thread, op->call));
    }
    if (op)
        gt_source_reject(source, "a row names an MPI call that is not there");
    gt_progress_add((uint64_t)step);
    gt_cursor_close(&ops);
    gt_cursor_close(&folds);
    free(last_calls);
}

char *gt_comm_label(const gt_comm_row *comm)
{
    static const char *const nouns[GT_COMM_KINDS] = {"communicator", "window", "file",
                                                     "partitioned"};
    return gt_format("(%s, %d rank%s)", nouns[comm->kind < GT_COMM_KINDS ? comm->kind : 0],
                     comm->size, comm->size == 1 ? "" : "s");
}
