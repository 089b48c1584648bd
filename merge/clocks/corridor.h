/* All the shifts to common time that a clock's bounds allow. Plain arithmetic: no files. */
#ifndef GT_MERGE_CLOCKS_CORRIDOR_H
#define GT_MERGE_CLOCKS_CORRIDOR_H

#include "merge/clocks/drift.h"

/* A side that nothing bounds has no knots. All zero is empty. */
typedef struct {
    gt_track low, high;
} gt_corridor;

typedef GT_VECTOR(gt_bound) gt_bounds;

/* Sorts the bounds and replaces the corridor. If no clock could keep them all, it gives false and
 * leaves the corridor as it was. */
bool gt_corridor_fit(gt_corridor *corridor, gt_bounds *bounds);

static inline bool gt_corridor_is_closed(const gt_corridor *corridor)
{
    return corridor->low.curve.count && corridor->high.curve.count;
}

/* The next three need a closed corridor. */

int64_t gt_corridor_middle(const gt_corridor *corridor, int64_t local_ns);

/* Appends knots that follow the middle, from a little before the span to a little after it. */
void gt_corridor_follow(const gt_corridor *corridor, gt_interval span, gt_curve *curve);

/* The greatest distance from a curve to the farther side within a span, both ends included. */
int64_t gt_corridor_error(const gt_corridor *corridor, gt_interval span, const gt_curve *curve);

void gt_corridor_clear(gt_corridor *corridor);

#endif
