/* Whether capture is on, and the ways in which the program switches it. Any thread may call.
 *
 * Only MPI calls are left out within the program. NVTX ranges and GPU work can begin before a
 * capture and reach into it, so the writer sifts those. */
#ifndef GT_COLLECT_CAPTURE_H
#define GT_COLLECT_CAPTURE_H

#include "wrap/collect/collect.h"

/* Whether capture has been on at some time from `start`, in ticks, to now. */
static inline bool gt_is_captured(int64_t start)
{
    int64_t word = atomic_load_explicit(&gt_config.capture->word, memory_order_relaxed);
    return !GT_UNLIKELY(word) || start < word ||
           ((word & GT_OFF_ANY) == GT_OFF_RANGE && start < gt_config.capture->shared_range_end);
}

static inline bool gt_capture_is_over(void)
{
    return atomic_load_explicit(&gt_config.capture->word, memory_order_relaxed) & GT_OFF_OVER;
}

/* False if this range does not count: another is open, capture is held back, or we have had all. */
bool gt_capture_begin_range(void) GT_SHARED(capture_begin_range);
void gt_capture_end_range(void) GT_SHARED(capture_end_range);

void gt_capture_pause(bool is_paused) GT_SHARED(capture_pause);

/* In the child of a fork. */
void gt_capture_forget(void);

#endif
