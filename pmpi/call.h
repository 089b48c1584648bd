/* Recording one MPI call: what every wrapper of a back end is made of.
 *
 * A wrapper makes the real call between gt_call_begin and gt_call_end, then adds what the call
 * did. It asks MPI about an argument only after MPI has accepted it, so that we never raise an
 * error of our own. */
#ifndef GT_PMPI_CALL_H
#define GT_PMPI_CALL_H

#include "pmpi/abi.h"
#include "pmpi/site.h"
#include "pmpi/skips.h"
#include "wrap/collect/capture.h"

/* Where the call that has just reached its wrapper goes on to. Read it before any other MPI call.
 */
#define GT_NEXT(name)                                                                              \
    ((__typeof__(GT_WRAPPER(name)) *)gt_mpi.library->next[gt_self.door][GT_ID(name)])

/* Whether MPI has been initialised, and whether several threads may be in it at once. */
extern atomic_bool gt_mpi_started, gt_mpi_threaded;

typedef struct gt_comm gt_comm;

typedef struct {
    uint32_t name;
    bool is_open, dropped;
    bool receives, is_collective; /* it takes a place among messages, among collectives */
    bool is_on_comm, holds;
    gt_comm *on; /* see gt_on */
    MPI_Comm handle;
    int64_t start, end;
    uintptr_t site;
    uintptr_t outer_frame; /* if it is made by a callback, and so only counted */
} gt_call;

/* Goes on every gt_call, or struct that begins with one. It also runs when an MPI error handler
 * throws. */
#define GT_UNWOUND __attribute__((cleanup(gt_call_unwind)))
#define GT_INLINE static inline __attribute__((always_inline))

void gt_call_unwind_slowly(gt_call *call);

static inline void gt_call_unwind(void *state)
{
    gt_call *call = state;
    if (GT_UNLIKELY(call->is_open || call->holds))
        gt_call_unwind_slowly(call);
}

/* Whether the call in progress is still above `frame`, and was not left by longjmp. */
bool gt_call_is_nested(uintptr_t frame);

/* Begins a nested call as one that is dropped, if it comes from a callback of the program's. */
bool gt_call_enter_callback(gt_call *call);

/* False for a call that is made within another: pass that on unrecorded. */
GT_INLINE bool gt_call_enter(gt_call *call, gt_call_id id)
{
    uintptr_t frame = (uintptr_t)__builtin_frame_address(0);
    *call = (gt_call){.name = GT_NAMES_MPI + id};
    if (GT_UNLIKELY(gt_self.mpi_frame) && gt_call_is_nested(frame))
        return gt_call_enter_callback(call);
    if (GT_UNLIKELY(!gt_self.ring))
        gt_thread_attach();
    gt_self.mpi_frame = frame;
    call->is_open = true;
    call->site = gt_site_find();
    call->start = gt_clock();
    atomic_store_explicit(&gt_self.ring->open_site, call->site, memory_order_relaxed);
    atomic_store_explicit(&gt_self.ring->open_name, call->name, memory_order_relaxed);
    atomic_store_explicit(&gt_self.ring->open_start, call->start, memory_order_release);
    return true;
}

/* The same, and false before MPI has been initialised. */
GT_INLINE bool gt_call_begin(gt_call *call, gt_call_id id)
{
    call->is_open = call->holds = false;
    return gt_mpi_started && gt_call_enter(call, id);
}

GT_INLINE void gt_call_leave(gt_call *call, int64_t end)
{
    call->end = end;
    call->is_open = false;
    gt_self.mpi_frame = call->outer_frame;
    if (!call->outer_frame)
        atomic_store_explicit(&gt_self.ring->open_start, 0, memory_order_relaxed);
}

GT_INLINE void gt_call_put(const gt_call *call, gt_mpi_kind kind, gt_call_record *record)
{
    *record = (gt_call_record){
        {sizeof *record, GT_RECORD_MPI_CALL, kind, call->name}, call->start, call->end, call->site};
    gt_ring_publish(sizeof *record);
}

bool gt_call_end_slowly(gt_call *call, gt_mpi_kind kind, size_t room);

/* False if `kind` says that it was a poll which found nothing. Room is made for the ops too, so
 * that a full ring does not part them from their call. */
GT_INLINE bool gt_call_end(gt_call *call, gt_mpi_kind kind, size_t ops)
{
    enum { MOST_OPS = GT_RECORD_LIMIT / sizeof(gt_op_record) - 1 };
    bool is_special =
        kind == GT_MPI_POLLS || kind == GT_MPI_INIT || call->outer_frame || gt_self.folding;
    bool is_captured = gt_is_captured(call->start);
    /* Its end would only order it against the calls of other threads. */
    if (GT_UNLIKELY(!is_captured) && !is_special && !gt_mpi_threaded) {
        gt_call_leave(call, call->start);
        call->dropped = true;
        return true;
    }
    gt_call_leave(call, gt_clock());
    size_t room = sizeof(gt_call_record) + (ops < MOST_OPS ? ops : MOST_OPS) * sizeof(gt_op_record);
    if (GT_UNLIKELY(is_special || !is_captured || gt_skips_are_pending() ||
                    !gt_ring_has_room(room)))
        return gt_call_end_slowly(call, kind, room);
    gt_call_put(call, kind, gt_ring_slot());
    return true;
}

/* A buffer, as far as it takes part. */
typedef struct {
    int64_t bytes; /* -1 if unknown */
    uint8_t memory;
} gt_data;

/* A row of mpi_ops, less its call. */
typedef struct {
    uint64_t serial;
    int64_t bytes;
    uint32_t comm;
    int32_t peer, tag;
    uint8_t op, memory;
} gt_action;

/* False if it was dropped. */
GT_INLINE bool gt_call_add(gt_call *call, const gt_action *action)
{
    if (GT_UNLIKELY(call->dropped))
        return false;
    gt_op_record *record = gt_ring_reserve(sizeof *record);
    if (GT_UNLIKELY(!record)) {
        call->dropped = true;
        gt_lose(call->start, call->end);
        return false;
    }
    uint8_t kind = (uint8_t)(action->memory << GT_OP_BITS | action->op);
    *record = (gt_op_record){{sizeof *record, GT_RECORD_MPI_OP, kind, action->comm},
                             action->serial,
                             action->bytes,
                             action->peer,
                             action->tag};
    gt_ring_publish(sizeof *record);
    return true;
}

/* An op with no peer and no bytes. */
void gt_call_add_mark(gt_call *call, gt_op op, uint32_t comm, uint64_t serial);

/* The call met someone that we cannot name. */
void gt_call_add_unknown(gt_call *call);

/* Before the other ops: polls for what the call found have failed from `since` on, unless that is
 * 0 or the call itself. */
static inline void gt_call_add_polled(gt_call *call, int64_t since)
{
    if (since && since != call->start)
        gt_call_add_mark(call, GT_OP_POLLED, 0, (uint64_t)since);
}

/* The class of an MPI error code. */
int gt_error_class(int code);

#endif
