/* The map from one clock to the common one. Plain arithmetic: no files. */
#ifndef GT_MERGE_CURVE_H
#define GT_MERGE_CURVE_H

#include "util/memory.h"
#include "util/number.h"

/* No two clocks differ by more in rate. */
#define GT_STEEPEST 1e-3

/* A fit follows no finer detail than this. */
#define GT_CLOSEST_KNOTS GT_MS

/* At local time `at_ns`, common time is `shift_ns` later. */
typedef struct {
    int64_t at_ns, shift_ns;
} gt_knot;

/* Straight between knots and level outside them; with none, the identity. */
typedef GT_VECTOR(gt_knot) gt_curve;

/* The last knot at or before the time, or else the first. The curve must have one. */
size_t gt_curve_knot_before(const gt_curve *curve, int64_t local_ns);

int64_t gt_curve_shift(const gt_curve *curve, int64_t local_ns);

static inline int64_t gt_curve_apply(const gt_curve *curve, int64_t local_ns)
{
    return curve->count ? local_ns + gt_curve_shift(curve, local_ns) : local_ns;
}

/* Shifts one time by `step_ns`, moving the two knots around it as little as possible. */
void gt_curve_move(gt_curve *curve, int64_t local_ns, int64_t step_ns);

/* Adds a knot that leaves the curve as it is, unless moving that knot by `step_ns` would drag its
 * neighbours along. The step is positive. */
void gt_curve_add_joint(gt_curve *curve, int64_t local_ns, int64_t step_ns);

/* Adds a knot at the end, unless it would lie too close to the last. */
void gt_curve_append(gt_curve *curve, gt_knot knot);

/* A curve that goes on beyond its knots. */
typedef struct {
    gt_curve curve;
    double slope_before, slope_after;
} gt_track;

int64_t gt_track_shift(const gt_track *track, int64_t local_ns);

#endif
