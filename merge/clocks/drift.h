/* What bounds on a clock's shift say about its slope. Plain arithmetic; see docs/clocks.md. */
#ifndef GT_MERGE_CLOCKS_DRIFT_H
#define GT_MERGE_CLOCKS_DRIFT_H

#include "merge/clocks/curve.h"

/* At local time `at_ns`, the shift to common time is at most, or else at least, `shift_ns`. */
typedef struct {
    int64_t at_ns, shift_ns;
    bool is_upper;
} gt_bound;

typedef struct {
    double low, high;
} gt_slopes;

#define GT_ANY_SLOPE ((gt_slopes){-GT_STEEPEST, GT_STEEPEST})

/* The bounds, at least one, are in order of time. Fills `slopes[i]` with what the slope may be on
 * the way to bound i, and `slopes[count]` with what it may be after the last. */
void gt_drift_find(const gt_bound *bounds, size_t count, gt_slopes *slopes);

/* Wider on both sides, as far as a clock can go. */
gt_slopes gt_slopes_widened(gt_slopes slopes, double by);

#endif
