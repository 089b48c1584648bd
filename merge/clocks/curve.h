/* The map from one clock to the common one. Plain arithmetic: no files. */
#ifndef GT_MERGE_CLOCKS_CURVE_H
#define GT_MERGE_CLOCKS_CURVE_H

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

/* As llround, which is no instruction. */
static inline int64_t gt_round(double value)
{
    int64_t whole = (int64_t)value;
    double rest = value - (double)whole;
    return whole + (rest >= 0.5) - (rest <= -0.5);
}

/* At a time from that knot up to the next. */
static inline int64_t gt_shift_after(const gt_knot *from, int64_t local_ns)
{
    double share = (double)(local_ns - from->at_ns) / (double)(from[1].at_ns - from->at_ns);
    return from->shift_ns + gt_round(share * (double)(from[1].shift_ns - from->shift_ns));
}

/* For gt_curve_apply. */
int64_t gt_curve_seek(const gt_curve *curve, size_t *near, int64_t local_ns);

/* The time on the common clock. Times come nearly in order, so the search begins at knot `*near`,
 * which may be any number, and is left where it ends. */
static inline int64_t gt_curve_apply(const gt_curve *curve, size_t *near, int64_t local_ns)
{
    if (!curve->count)
        return local_ns;
    if (*near + 1 < curve->count && curve->items[*near].at_ns <= local_ns &&
        local_ns < curve->items[*near + 1].at_ns)
        return local_ns + gt_shift_after(&curve->items[*near], local_ns);
    return local_ns + gt_curve_seek(curve, near, local_ns);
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
