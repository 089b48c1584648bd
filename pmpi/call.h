/* Recording one MPI call: what every wrapper of a back end is made of.
 *
 * A wrapper makes the real call between gt_call_begin and gt_call_end, then adds what the call
 * did. It asks MPI about an argument only after MPI has accepted it, so that we never raise an
 * error of our own. */
#ifndef GT_PMPI_CALL_H
#define GT_PMPI_CALL_H

#include "pmpi/backend.h"
#include "pmpi/skips.h"
#include "wrap/collect/collect.h"

#include <mpi.h>

extern gt_function gt_next[GT_ID_COUNT];
#define GT_NEXT(name) ((__typeof__(PMPI_##name) *)gt_next[GT_ID_##name])

/* Declared by MPI's own prototypes, so that the compiler checks each wrapper against them. */
#define GT_CALL(name, ...) __typeof__(PMPI_##name) gt_wrap_##name;
#define GT_COLLECTIVE GT_CALL
#define GT_BY_HAND GT_CALL
#include "pmpi/calls.def"

/* True between the return of MPI_Init and that of MPI_Finalize. */
extern bool gt_mpi_active;

/* Guard the tables of communicators, requests and skips, and cost nothing unless the program has
 * MPI_THREAD_MULTIPLE. Not recursive. */
extern bool gt_mpi_threaded;
void gt_mpi_lock_slowly(bool lock);

static inline void gt_mpi_lock(void)
{
    if (gt_mpi_threaded)
        gt_mpi_lock_slowly(true);
}

static inline void gt_mpi_unlock(void)
{
    if (gt_mpi_threaded)
        gt_mpi_lock_slowly(false);
}

typedef struct {
    uint32_t name;
    bool is_open, dropped;
    int64_t start, end;
} gt_call;

/* Goes on every gt_call, or struct that begins with one: an MPI error handler may throw. */
#define GT_UNWOUND __attribute__((cleanup(gt_call_unwind)))

static inline void gt_call_enter(gt_call *call, gt_call_id id)
{
    if (GT_UNLIKELY(!gt_self.ring))
        gt_thread_attach();
    gt_self.in_mpi = true;
    *call = (gt_call){.name = GT_NAMES_MPI + id, .is_open = true, .start = gt_clock()};
    atomic_store_explicit(&gt_self.ring->open_name, call->name, memory_order_relaxed);
    atomic_store_explicit(&gt_self.ring->open_start, call->start, memory_order_release);
}

/* False for a call that MPI makes within another: pass that on unrecorded. */
static inline bool gt_call_begin(gt_call *call, gt_call_id id)
{
    call->is_open = false;
    if (GT_UNLIKELY(gt_self.in_mpi || !gt_mpi_active))
        return false;
    gt_call_enter(call, id);
    return true;
}

static inline void gt_call_leave(gt_call *call)
{
    call->end = gt_clock();
    call->is_open = gt_self.in_mpi = false;
    atomic_store_explicit(&gt_self.ring->open_start, 0, memory_order_relaxed);
}

/* Ends a poll that found nothing. */
static inline void gt_call_fold(gt_call *call)
{
    gt_call_leave(call);
    gt_fold_add(call->name, call->start, call->end);
}

/* Room is made for the ops too, so that a full ring does not part them from their call. */
static inline void gt_call_end(gt_call *call, gt_mpi_kind kind, size_t ops)
{
    enum { MOST_OPS = GT_RECORD_LIMIT / sizeof(gt_op_record) - 1 };
    gt_call_leave(call);
    if (GT_UNLIKELY(gt_self.folding))
        gt_fold_close();
    size_t room = sizeof(gt_span_record) + (ops < MOST_OPS ? ops : MOST_OPS) * sizeof(gt_op_record);
    gt_span_record *record = gt_skips_flush() ? gt_ring_reserve(room) : NULL;
    if (GT_UNLIKELY(!record)) {
        call->dropped = true;
        gt_lose(call->start, call->end);
        return;
    }
    *record = (gt_span_record){
        {sizeof *record, GT_RECORD_MPI_CALL, kind, call->name}, call->start, call->end};
    gt_ring_publish(sizeof *record);
}

void gt_call_thrown(gt_call *call);

static inline void gt_call_unwind(void *call)
{
    if (GT_UNLIKELY(((gt_call *)call)->is_open))
        gt_call_thrown(call);
}

/* False if it was dropped. */
static inline bool gt_call_add(gt_call *call, gt_op op, uint32_t comm, uint64_t serial,
                               int32_t peer, int32_t tag, int64_t bytes)
{
    if (GT_UNLIKELY(call->dropped))
        return false;
    gt_op_record *record = gt_ring_reserve(sizeof *record);
    if (GT_UNLIKELY(!record)) {
        call->dropped = true;
        gt_lose(call->start, call->end);
        return false;
    }
    *record =
        (gt_op_record){{sizeof *record, GT_RECORD_MPI_OP, op, comm}, serial, bytes, peer, tag};
    gt_ring_publish(sizeof *record);
    return true;
}

/* With a count of 0 the type may be MPI_DATATYPE_NULL. */
static inline int64_t gt_bytes(int64_t count, MPI_Datatype type)
{
    MPI_Count size = 0;
    if (count > 0 && type != MPI_DATATYPE_NULL)
        PMPI_Type_size_x(type, &size);
    return count * size;
}

#endif
