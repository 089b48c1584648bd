/* Reads a trace's MPI calls in order, each followed sooner or later by its ops. */
#ifndef GT_MERGE_WALK_H
#define GT_MERGE_WALK_H

#include "trace/source.h"
#include "util/number.h"

/* Rows last until the function returns. Their `thread` and `comm` have been checked. */
typedef struct {
    void *context;
    /* `fold` is NULL unless the call is one. */
    void (*call)(void *context, uint64_t row, const gt_mpi_call_row *call,
                 const gt_mpi_polls_row *fold);
    /* The op belongs to the last call of that thread. */
    void (*op)(void *context, uint64_t row, const gt_mpi_op_row *op, uint32_t thread);
    int64_t worth; /* what the walk adds to the progress line in all */
} gt_mpi_visitor;

void gt_walk_mpi(gt_source *source, gt_mpi_visitor visitor);

/* Polls that are long and mostly unbroken are waiting, and not a check between other work. */
static inline bool gt_is_spin(int64_t duration_ns, int64_t pause_ns)
{
    return duration_ns >= 50 * GT_US && pause_ns < duration_ns / 2;
}

/* What one without a name is called, as in "(window, 4 ranks)". The caller frees it. */
char *gt_comm_label(const gt_comm_row *comm);

#endif
