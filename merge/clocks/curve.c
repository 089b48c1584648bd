#include "merge/clocks/curve.h"

#include <math.h>

/* No move makes a curve steeper than one in this many, so time never runs backwards. */
enum { RUN_PER_RISE = 100 };

/* Among `count` knots from `first` on. */
static inline size_t search(const gt_knot *knots, size_t first, size_t count, int64_t local_ns)
{
    for (; count > 1; count -= count / 2)
        first += knots[first + count / 2].at_ns <= local_ns ? count / 2 : 0;
    return first;
}

size_t gt_curve_knot_before(const gt_curve *curve, int64_t local_ns)
{
    return search(curve->items, 0, curve->count, local_ns);
}

static inline int64_t shift_from(const gt_curve *curve, size_t index, int64_t local_ns)
{
    const gt_knot *from = &curve->items[index];
    return index + 1 == curve->count || local_ns <= from->at_ns ? from->shift_ns
                                                                : gt_shift_after(from, local_ns);
}

int64_t gt_curve_shift(const gt_curve *curve, int64_t local_ns)
{
    return curve->count ? shift_from(curve, gt_curve_knot_before(curve, local_ns), local_ns) : 0;
}

int64_t gt_curve_seek(const gt_curve *curve, size_t *near, int64_t local_ns)
{
    enum { BEHIND = 2, WINDOW = 8 };
    size_t first = *near > BEHIND ? *near - BEHIND : 0;
    bool is_close = first + WINDOW < curve->count && curve->items[first].at_ns <= local_ns &&
                    local_ns < curve->items[first + WINDOW].at_ns;
    *near = is_close ? search(curve->items, first, WINDOW, local_ns)
                     : gt_curve_knot_before(curve, local_ns);
    return shift_from(curve, *near, local_ns);
}

/* Gives whether `knot` had to follow `leader`. */
static bool drag(gt_knot *knot, const gt_knot *leader)
{
    int64_t leash_ns = llabs(knot->at_ns - leader->at_ns) / RUN_PER_RISE, was_ns = knot->shift_ns;
    knot->shift_ns = gt_clamp(was_ns, leader->shift_ns - leash_ns, leader->shift_ns + leash_ns);
    return knot->shift_ns != was_ns;
}

static void move_knot(gt_curve *curve, size_t index, int64_t step_ns)
{
    gt_knot *knots = curve->items;
    knots[index].shift_ns += step_ns;
    for (size_t i = index; i > 0 && drag(&knots[i - 1], &knots[i]); i--)
        continue;
    for (size_t i = index + 1; i < curve->count && drag(&knots[i], &knots[i - 1]); i++)
        continue;
}

void gt_curve_move(gt_curve *curve, int64_t local_ns, int64_t step_ns)
{
    if (!curve->count)
        return;
    size_t index = gt_curve_knot_before(curve, local_ns);
    const gt_knot *from = &curve->items[index];
    if (index + 1 == curve->count || local_ns <= from->at_ns) {
        move_knot(curve, index, step_ns);
        return;
    }
    double share = (double)(local_ns - from->at_ns) / (double)(from[1].at_ns - from->at_ns);
    double step = (double)step_ns / (share * share + (1 - share) * (1 - share));
    gt_knot moved[] = {{from[0].at_ns, from[0].shift_ns + llround(step * (1 - share))},
                       {from[1].at_ns, from[1].shift_ns + llround(step * share)}};
    if (drag(&moved[0], &moved[1])) {
        moved[0].shift_ns = from[0].shift_ns + step_ns;
        moved[1].shift_ns = from[1].shift_ns + step_ns;
    }
    for (size_t i = 0; i < 2; i++)
        move_knot(curve, index + i, moved[i].shift_ns - from[i].shift_ns);
}

void gt_curve_add_joint(gt_curve *curve, int64_t local_ns, int64_t step_ns)
{
    size_t next = curve->count ? gt_curve_knot_before(curve, local_ns) + 1 : 0;
    if (next == curve->count)
        return;
    int64_t nearest_ns =
        gt_min(local_ns - curve->items[next - 1].at_ns, curve->items[next].at_ns - local_ns);
    if (step_ns > nearest_ns / RUN_PER_RISE)
        return;
    gt_knot joint = {local_ns, gt_curve_shift(curve, local_ns)};
    gt_push(curve, joint);
    for (size_t i = curve->count - 1; i > next; i--)
        curve->items[i] = curve->items[i - 1];
    curve->items[next] = joint;
}

void gt_curve_append(gt_curve *curve, gt_knot knot)
{
    if (!curve->count || knot.at_ns - curve->items[curve->count - 1].at_ns >= GT_CLOSEST_KNOTS)
        gt_push(curve, knot);
}

int64_t gt_track_shift(const gt_track *track, int64_t local_ns)
{
    const gt_curve *curve = &track->curve;
    if (!curve->count)
        return 0;
    double early = (double)gt_min(local_ns - curve->items[0].at_ns, 0);
    double late = (double)gt_max(local_ns - curve->items[curve->count - 1].at_ns, 0);
    return gt_curve_shift(curve, local_ns) +
           gt_round(track->slope_before * early + track->slope_after * late);
}
