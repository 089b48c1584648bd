/* --osrt-threshold, for the hot path. */
#ifndef GT_COLLECT_THRESHOLD_H
#define GT_COLLECT_THRESHOLD_H

#include "wrap/collect/collect.h"

/* To about a thousandth. It takes 50 microseconds. */
static inline int64_t gt_ticks_per_ms(void)
{
    if (!gt_config.cycles)
        return GT_MS;
    gt_reading first = gt_read_clocks(true), last = first;
    while (last.ns - first.ns < 50 * GT_US)
        last = gt_read_clocks(true);
    return gt_scale(last.ticks - first.ticks, GT_MS, last.ns - first.ns);
}

static inline int64_t gt_threshold_ticks(int64_t ticks_per_ms)
{
    return gt_scale(gt_min(gt_config.plan.osrt_threshold_ns, GT_NEVER / 16), ticks_per_ms, GT_MS);
}

#endif
