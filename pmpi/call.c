#include "pmpi/call.h"

#include "pmpi/collective.h"

atomic_bool gt_mpi_started, gt_mpi_threaded;

bool gt_call_end_slowly(gt_call *call, gt_mpi_kind kind, size_t room)
{
    if (GT_UNLIKELY(call->outer_frame))
        return kind != GT_MPI_POLLS;
    if (kind == GT_MPI_POLLS) {
        gt_fold_add(call->name, call->site, call->start, call->end);
        return false;
    }
    if (GT_UNLIKELY(gt_self.folding))
        gt_fold_close();
    /* MPI_Init is kept in any case: it shows that MPI was being recorded. */
    if (!gt_is_captured(call->start) && kind != GT_MPI_INIT) {
        call->dropped = true;
        return true;
    }
    gt_call_record *record = gt_skips_flush() ? gt_ring_reserve(room) : NULL;
    if (GT_UNLIKELY(!record)) {
        call->dropped = true;
        gt_lose(call->start, call->end);
        return true;
    }
    gt_call_put(call, kind, record);
    return true;
}

/* When an error handler throws, we never learn the error. Yet a receive that was too small has
 * taken its message, and such a collective its place. */
void gt_call_unwind_slowly(gt_call *call)
{
    if (call->is_open) {
        gt_call_end(call, GT_MPI_OTHER, 0);
        if (call->receives)
            gt_skip_give_up(call->start);
        if (call->is_collective)
            gt_collectives_give_up();
    }
    if (call->holds)
        gt_comm_release(call->on);
}

/* Stacks grow downwards. Of a call that was left by longjmp, nothing is known but its start. */
bool gt_call_is_nested(uintptr_t frame)
{
    if (frame < gt_self.mpi_frame)
        return true;
    int64_t start = gt_self.ring->open_start;
    gt_lose(start, gt_clock());
    gt_skip_give_up(start);
    gt_collectives_give_up();
    return false;
}

/* The callbacks that copy and delete attributes may communicate, and that must not shift any count.
 * What else is nested in those calls is the same call, passed on by another tool. The lowest bit
 * of the frame says that we are in such a callback's call already. */
bool gt_call_enter_callback(gt_call *call)
{
    uint32_t outer = gt_self.ring->open_name;
    if (gt_self.mpi_frame & 1 || outer == call->name)
        return false;
    switch (outer - GT_NAMES_MPI) {
    case GT_ID_MPI_Comm_dup:
    case GT_ID_MPI_Comm_dup_with_info:
    case GT_ID_MPI_Comm_idup:
    case GT_ID_MPI_Comm_idup_with_info:
    case GT_ID_MPI_Comm_free:
    case GT_ID_MPI_Comm_disconnect:
    case GT_ID_MPI_Win_free:
        call->outer_frame = gt_self.mpi_frame;
        call->is_open = call->dropped = true;
        call->start = gt_clock();
        gt_self.mpi_frame |= 1;
        return true;
    default:
        return false;
    }
}

void gt_call_add_mark(gt_call *call, gt_op op, uint32_t comm, uint64_t serial)
{
    gt_call_add(call, &(gt_action){serial, 0, comm, GT_NOBODY, GT_NOBODY, op, GT_MEMORY_UNKNOWN});
}

void gt_call_add_unknown(gt_call *call)
{
    gt_call_add(
        call, &(gt_action){.bytes = -1, .peer = GT_NOBODY, .tag = GT_NOBODY, .op = GT_OP_UNKNOWN});
}

/* Open MPI's own codes are their classes, and it would abort if asked about a callback's. */
int gt_error_class(int code)
{
    int class = code;
#ifndef OPEN_MPI
    if (code != MPI_SUCCESS)
        gt_mpi.Error_class(code, &class);
#endif
    return class;
}
