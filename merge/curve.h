/* The map from one clock to the common one, and how it is fitted between bounds.
 * Plain arithmetic: no files. */
#ifndef GT_MERGE_CURVE_H
#define GT_MERGE_CURVE_H

#include "util/memory.h"
#include "util/number.h"

/* At local time `at_ns`, common time is `shift_ns` later. Also serves as a bound on that. */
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

/* Adds a knot that leaves the curve as it is, unless moving that knot by `step_ns` would take more
 * drift than any clock has. */
void gt_curve_add_joint(gt_curve *curve, int64_t local_ns, int64_t step_ns);

typedef struct {
    const gt_knot *items;
    size_t count;
} gt_bound_list;

typedef struct {
    gt_bound_list lower, upper; /* each in order of time */
    int64_t first_ns, last_ns;  /* the local times that the curve must cover */
    double realtime_slope;      /* the shift's slope according to CLOCK_REALTIME */
} gt_fit_input;

typedef enum { GT_FIT_FOUND, GT_FIT_ONE_SIDED, GT_FIT_CONTRADICTORY } gt_fit_result;

/* Replaces `curve`. The true shift lies within `*error_ns` of it; see docs/method.md for the
 * assumptions. */
gt_fit_result gt_curve_fit(const gt_fit_input *input, gt_curve *curve, int64_t *error_ns);

#endif
