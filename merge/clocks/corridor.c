#include "merge/clocks/corridor.h"

#include <math.h>

/* Less than this many nanoseconds is rounding. */
#define NEGLIGIBLE 0.01

/* Enough to triple the narrowest range of slopes until it allows any. */
#define LEAST_WIDENING 1e-9
enum { WIDENINGS = 16 };

/* The upper side is worked out as the lower side of the mirror image. */
typedef struct {
    const gt_bound *bounds;
    size_t count;
    gt_slopes *slopes; /* as gt_drift_find gives them */
    double *floors[2]; /* at each bound's time, counted from the first bound's shift */
} fitter;

static int by_time(const void *left, const void *right)
{
    const gt_bound *a = left, *b = right;
    if (a->at_ns != b->at_ns)
        return GT_ORDER(a->at_ns, b->at_ns);
    return a->shift_ns != b->shift_ns ? GT_ORDER(a->shift_ns, b->shift_ns)
                                      : GT_ORDER(a->is_upper, b->is_upper);
}

static gt_slopes slopes_to(const fitter *fit, size_t index, bool is_upper)
{
    gt_slopes slopes = fit->slopes[index];
    return is_upper ? (gt_slopes){-slopes.high, -slopes.low} : slopes;
}

static double time_to(const fitter *fit, size_t index)
{
    return (double)(fit->bounds[index].at_ns - fit->bounds[index - 1].at_ns);
}

/* A bound also holds before and after its time, less what the slope may take from it. */
static void spread(fitter *fit, bool is_upper)
{
    double *floors = fit->floors[is_upper];
    for (size_t i = 0; i < fit->count; i++) {
        double own = (double)(fit->bounds[i].shift_ns - fit->bounds[0].shift_ns);
        floors[i] = fit->bounds[i].is_upper != is_upper ? -INFINITY : is_upper ? -own : own;
        if (i > 0)
            floors[i] =
                fmax(floors[i], floors[i - 1] + slopes_to(fit, i, is_upper).low * time_to(fit, i));
    }
    for (size_t i = fit->count - 1; i > 0; i--)
        floors[i - 1] =
            fmax(floors[i - 1], floors[i] - slopes_to(fit, i, is_upper).high * time_to(fit, i));
}

static bool crosses_at(const fitter *fit, size_t index)
{
    return fit->floors[0][index] + fit->floors[1][index] > NEGLIGIBLE;
}

static bool spread_both(fitter *fit)
{
    spread(fit, false);
    spread(fit, true);
    for (size_t i = 0; i < fit->count; i++)
        if (crosses_at(fit, i))
            return false;
    return true;
}

static void triple(gt_slopes *slopes)
{
    *slopes = gt_slopes_widened(*slopes, fmax(slopes->high - slopes->low, LEAST_WIDENING));
}

/* Where the sides cross, the drift did more than its pieces show. Slopes that only just explain it
 * would claim to know the shift exactly, so they are widened once more. */
static bool make_way(fitter *fit)
{
    bool *was_tight = gt_alloc(fit->count, sizeof *was_tight);
    for (int round = 0; round < WIDENINGS && !spread_both(fit); round++)
        for (size_t i = 1; i < fit->count; i++)
            if (crosses_at(fit, i - 1) && crosses_at(fit, i)) {
                triple(&fit->slopes[i]);
                was_tight[i] = true;
            }
    for (size_t i = 1; i < fit->count; i++)
        if (was_tight[i])
            triple(&fit->slopes[i]);
    free(was_tight);
    return spread_both(fit);
}

typedef struct {
    gt_curve *curve;
    int64_t origin_ns;
    double sign, last_slope;
} pen;

static void draw_to(pen *line, int64_t at_ns, double floor, double slope)
{
    if (slope == line->last_slope)
        line->curve->count--;
    gt_push(line->curve, (gt_knot){at_ns, line->origin_ns + llround(line->sign * floor)});
    line->last_slope = slope;
}

/* Between two bounds the side falls away as fast as it may, and comes back just in time. */
static void draw_side(const fitter *fit, bool is_upper, gt_track *side)
{
    const double *floors = fit->floors[is_upper];
    pen line = {&side->curve, fit->bounds[0].shift_ns, is_upper ? -1 : 1, NAN};
    side->curve.count = 0;
    if (isinf(floors[0]))
        return;
    draw_to(&line, fit->bounds[0].at_ns, floors[0], NAN);
    for (size_t i = 1; i < fit->count; i++) {
        gt_slopes slopes = slopes_to(fit, i, is_upper);
        double length = time_to(fit, i), rise = floors[i] - floors[i - 1];
        double over = rise - slopes.low * length, under = slopes.high * length - rise;
        if (over > NEGLIGIBLE && under > NEGLIGIBLE) {
            double turn = length * under / (over + under);
            draw_to(&line, fit->bounds[i - 1].at_ns + gt_min(llround(turn), (int64_t)length),
                    floors[i - 1] + slopes.low * turn, slopes.low);
        }
        draw_to(&line, fit->bounds[i].at_ns, floors[i],
                over > NEGLIGIBLE ? slopes.high : slopes.low);
    }
    side->slope_before = line.sign * slopes_to(fit, 0, is_upper).high;
    side->slope_after = line.sign * slopes_to(fit, fit->count, is_upper).low;
}

bool gt_corridor_fit(gt_corridor *corridor, gt_bounds *bounds)
{
    size_t count = bounds->count;
    if (!count) {
        gt_corridor_clear(corridor);
        return true;
    }
    gt_sort(bounds, by_time);
    fitter fit = {bounds->items,
                  count,
                  gt_alloc(count + 1, sizeof *fit.slopes),
                  {gt_alloc(count, sizeof(double)), gt_alloc(count, sizeof(double))}};
    for (size_t i = 0; i <= count; i++)
        fit.slopes[i] = GT_ANY_SLOPE;
    bool fits = spread_both(&fit);
    if (fits && !isinf(fit.floors[0][0]) && !isinf(fit.floors[1][0])) {
        gt_drift_find(fit.bounds, count, fit.slopes);
        fits = spread_both(&fit) || make_way(&fit);
    }
    if (fits) {
        draw_side(&fit, false, &corridor->low);
        draw_side(&fit, true, &corridor->high);
    }
    free(fit.slopes);
    free(fit.floors[0]);
    free(fit.floors[1]);
    return fits;
}

int64_t gt_corridor_middle(const gt_corridor *corridor, int64_t local_ns)
{
    int64_t low_ns = gt_track_shift(&corridor->low, local_ns);
    return low_ns + (gt_track_shift(&corridor->high, local_ns) - low_ns) / 2;
}

static int64_t knot_after(const gt_curve *curve, int64_t local_ns)
{
    if (!curve->count)
        return GT_NEVER;
    size_t index = gt_curve_knot_before(curve, local_ns);
    index += curve->items[index].at_ns <= local_ns;
    return index < curve->count ? curve->items[index].at_ns : GT_NEVER;
}

static int64_t turn_after(const gt_corridor *corridor, int64_t local_ns)
{
    return gt_min(knot_after(&corridor->low.curve, local_ns),
                  knot_after(&corridor->high.curve, local_ns));
}

void gt_corridor_follow(const gt_corridor *corridor, gt_interval span, gt_curve *curve)
{
    int64_t at_ns = span.from_ns - GT_CLOSEST_KNOTS, end_ns = span.to_ns + GT_CLOSEST_KNOTS;
    while (at_ns <= end_ns) {
        gt_curve_append(curve, (gt_knot){at_ns, gt_corridor_middle(corridor, at_ns)});
        at_ns = gt_max(gt_min(turn_after(corridor, at_ns), end_ns), at_ns + GT_CLOSEST_KNOTS);
    }
}

int64_t gt_corridor_error(const gt_corridor *corridor, gt_interval span, const gt_curve *curve)
{
    int64_t error_ns = 0;
    for (int64_t at_ns = span.from_ns;;) {
        int64_t shift_ns = gt_curve_shift(curve, at_ns);
        error_ns = gt_max(error_ns, gt_max(gt_track_shift(&corridor->high, at_ns) - shift_ns,
                                           shift_ns - gt_track_shift(&corridor->low, at_ns)));
        if (at_ns >= span.to_ns)
            return error_ns;
        at_ns = gt_min(gt_min(turn_after(corridor, at_ns), knot_after(curve, at_ns)), span.to_ns);
    }
}

void gt_corridor_clear(gt_corridor *corridor)
{
    free(corridor->low.curve.items);
    free(corridor->high.curve.items);
    *corridor = (gt_corridor){0};
}
