/* Counts the messages that go unrecorded, because capture is off or a ring is full.
 *
 * gtmerge pairs the nth send of a channel with its nth receive, so it must learn how many it
 * missed. Counting only those keeps the work off the hot path. Times are ticks. Any thread may
 * call. */
#ifndef GT_PMPI_SKIPS_H
#define GT_PMPI_SKIPS_H

#include "trace/model.h"
#include "util/number.h"

#include <stdatomic.h>

/* A GT_OP_SEND or GT_OP_RECV that was posted by a call of that time. */
void gt_skip_message(gt_op op, uint32_t comm, int32_t peer, int32_t tag, gt_interval call);

/* A receive request. It is counted when it ends, as a wildcard has no channel before. If it is
 * still in flight when recording resumes, its posting is recorded then. */
void gt_skip_receive(uint64_t serial, uint32_t comm, int32_t peer, int32_t tag, gt_interval call);

/* Its GT_OP_RECV_DONE or GT_OP_CANCELLED. False if its posting has been recorded meanwhile. */
bool gt_skip_receive_ended(gt_op op, uint64_t serial, int32_t peer, int32_t tag);

/* The GT_OP_RECV_DONE or GT_OP_CANCELLED of a request whose posting was recorded. */
void gt_skip_outcome(gt_op op, uint64_t serial, int32_t peer, int32_t tag);

/* No message from `time` on can be paired for certain. */
void gt_skip_give_up(int64_t time);

extern atomic_bool gt_skips_pending;
bool gt_skips_flush_slowly(void);

static inline bool gt_skips_are_pending(void)
{
    return atomic_load_explicit(&gt_skips_pending, memory_order_relaxed);
}

/* Records the counts. While that fails, no later MPI call may be recorded. */
static inline bool gt_skips_flush(void)
{
    return !gt_skips_are_pending() || gt_skips_flush_slowly();
}

#endif
