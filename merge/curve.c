#include "merge/curve.h"

#include <math.h>

#define STEEPEST 1e-3
#define REALTIME_TOLERANCE 1e-5
#define LONGEST_PIECE (16 * GT_SECOND)

/* Knots this close are joined, so that a small step between pieces cannot turn time backwards. */
#define CLOSEST_KNOTS GT_MS

enum {
    BOUNDS_PER_SIDE = 4, /* that a half needs before a piece is split for its length alone */
    SEARCH_STEPS = 60,
    READING_ERROR_NS = 50 /* of the writer's conversion from the cycle counter */
};

size_t gt_curve_knot_before(const gt_curve *curve, int64_t local_ns)
{
    size_t low = 0, high = curve->count;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(curve->items[middle].at_ns <= local_ns ? &low : &high) = middle;
    }
    return low;
}

int64_t gt_curve_shift(const gt_curve *curve, int64_t local_ns)
{
    if (!curve->count)
        return 0;
    size_t index = gt_curve_knot_before(curve, local_ns);
    const gt_knot *from = &curve->items[index];
    if (index + 1 == curve->count || local_ns <= from->at_ns)
        return from->shift_ns;
    double share = (double)(local_ns - from->at_ns) / (double)(from[1].at_ns - from->at_ns);
    return from->shift_ns + llround(share * (double)(from[1].shift_ns - from->shift_ns));
}

void gt_curve_move(gt_curve *curve, int64_t local_ns, int64_t step_ns)
{
    if (!curve->count)
        return;
    size_t index = gt_curve_knot_before(curve, local_ns);
    gt_knot *from = &curve->items[index];
    if (index + 1 == curve->count || local_ns <= from->at_ns) {
        from->shift_ns += step_ns;
        return;
    }
    double share = (double)(local_ns - from->at_ns) / (double)(from[1].at_ns - from->at_ns);
    double step = (double)step_ns / (share * share + (1 - share) * (1 - share));
    from[0].shift_ns += llround(step * (1 - share));
    from[1].shift_ns += llround(step * share);
}

static void insert_knot(gt_curve *curve, size_t index, gt_knot knot)
{
    gt_push(curve, knot);
    for (size_t i = curve->count - 1; i > index; i--)
        curve->items[i] = curve->items[i - 1];
    curve->items[index] = knot;
}

void gt_curve_add_joint(gt_curve *curve, int64_t local_ns, int64_t step_ns)
{
    size_t next = curve->count ? gt_curve_knot_before(curve, local_ns) + 1 : 0;
    if (next == curve->count)
        return;
    int64_t nearest_ns =
        gt_min(local_ns - curve->items[next - 1].at_ns, curve->items[next].at_ns - local_ns);
    if (nearest_ns >= CLOSEST_KNOTS && (double)step_ns <= STEEPEST * (double)nearest_ns)
        insert_knot(curve, next, (gt_knot){local_ns, gt_curve_shift(curve, local_ns)});
}

/* Bounds that one straight line is to pass between. Its doubles count from `origin`. */
typedef struct {
    gt_bound_list lower, upper;
    gt_knot origin;
    int64_t length_ns;
} piece;

typedef struct {
    double low, high;
} range;

static piece make_piece(gt_bound_list lower, gt_bound_list upper)
{
    int64_t first_ns = gt_min(lower.items[0].at_ns, upper.items[0].at_ns);
    int64_t last_ns =
        gt_max(lower.items[lower.count - 1].at_ns, upper.items[upper.count - 1].at_ns);
    return (piece){lower, upper, {first_ns, lower.items[0].shift_ns}, last_ns - first_ns};
}

static double at_origin(const piece *part, gt_knot bound, double slope)
{
    return (double)(bound.shift_ns - part->origin.shift_ns) -
           slope * (double)(bound.at_ns - part->origin.at_ns);
}

/* Where a line of this slope may begin; nowhere if low > high. */
static range starts(const piece *part, double slope)
{
    range allowed = {-INFINITY, INFINITY};
    for (size_t i = 0; i < part->lower.count; i++)
        allowed.low = fmax(allowed.low, at_origin(part, part->lower.items[i], slope));
    for (size_t i = 0; i < part->upper.count; i++)
        allowed.high = fmin(allowed.high, at_origin(part, part->upper.items[i], slope));
    return allowed;
}

static double room(const piece *part, double slope)
{
    range allowed = starts(part, slope);
    return allowed.high - allowed.low;
}

/* The last slope on the way from `fitting` to `limit` that still fits. */
static double furthest_slope(const piece *part, double fitting, double limit)
{
    for (int i = 0; i < SEARCH_STEPS; i++) {
        double middle = (fitting + limit) / 2;
        *(room(part, middle) >= 0 ? &fitting : &limit) = middle;
    }
    return fitting;
}

/* The room is concave in the slope, so the slopes that fit form one range around its peak. */
static bool find_slopes(const piece *part, range *slopes)
{
    double low = -STEEPEST, high = STEEPEST;
    for (int i = 0; i < SEARCH_STEPS; i++) {
        double third = (high - low) / 3;
        if (room(part, low + third) < room(part, high - third))
            low += third;
        else
            high -= third;
    }
    if (room(part, low) < 0)
        return false;
    *slopes = (range){furthest_slope(part, low, -STEEPEST), furthest_slope(part, low, STEEPEST)};
    return true;
}

/* One end of the curve so far, from which it is carried on to where there is no traffic. */
typedef struct {
    range slopes;
    double error;
} edge;

typedef struct {
    const gt_fit_input *input;
    gt_curve *curve;
    edge first, last;
    double error;
    bool is_bent;
} fitter;

static void add_knot(fitter *fit, gt_knot knot, double error)
{
    gt_curve *curve = fit->curve;
    gt_knot *last = curve->count ? &curve->items[curve->count - 1] : NULL;
    if (last && knot.at_ns - last->at_ns < CLOSEST_KNOTS) {
        int64_t step = knot.shift_ns - last->shift_ns;
        last->shift_ns += step / 2;
        error = fmax(error, fit->last.error) + fabs((double)step) / 2;
    } else {
        gt_push(curve, knot);
    }
    fit->last.error = error;
    fit->error = fmax(fit->error, error);
}

static void add_piece(fitter *fit, const piece *part, range slopes)
{
    double prior = fit->input->realtime_slope, length = (double)part->length_ns;
    range likely = slopes;
    if (slopes.high - slopes.low > 2 * REALTIME_TOLERANCE && slopes.low <= prior &&
        prior <= slopes.high)
        likely = (range){fmax(slopes.low, prior - REALTIME_TOLERANCE),
                         fmin(slopes.high, prior + REALTIME_TOLERANCE)};
    double slope = (likely.low + likely.high) / 2;
    range allowed = starts(part, slope), flat = starts(part, slopes.low),
          steep = starts(part, slopes.high);
    double start = (allowed.low + allowed.high) / 2, end = start + slope * length;

    /* All that the bounds allow lies between the flattest and the steepest line at the two ends. */
    double start_error = fmax(flat.high - start, start - steep.low);
    double end_error =
        fmax(steep.high + slopes.high * length - end, end - flat.low - slopes.low * length);
    if (!fit->curve->count)
        fit->first = (edge){likely, start_error};
    gt_knot origin = part->origin;
    add_knot(fit, (gt_knot){origin.at_ns, origin.shift_ns + llround(start)}, start_error);
    add_knot(fit, (gt_knot){origin.at_ns + part->length_ns, origin.shift_ns + llround(end)},
             end_error);
    fit->last.slopes = likely;
}

static size_t count_before(gt_bound_list bounds, int64_t time_ns)
{
    size_t count = 0;
    while (count < bounds.count && bounds.items[count].at_ns < time_ns)
        count++;
    return count;
}

/* Cuts at the middle of the time that has bounds on both sides; false if a half would have fewer
 * than `least` on a side. */
static bool split(const piece *part, size_t least, piece halves[2])
{
    gt_bound_list lower = part->lower, upper = part->upper;
    int64_t from_ns = gt_max(lower.items[0].at_ns, upper.items[0].at_ns);
    int64_t to_ns = gt_min(lower.items[lower.count - 1].at_ns, upper.items[upper.count - 1].at_ns);
    size_t lowers = count_before(lower, from_ns + (to_ns - from_ns + 1) / 2);
    size_t uppers = count_before(upper, from_ns + (to_ns - from_ns + 1) / 2);
    if (lowers < least || uppers < least || lower.count - lowers < least ||
        upper.count - uppers < least)
        return false;
    halves[0] =
        make_piece((gt_bound_list){lower.items, lowers}, (gt_bound_list){upper.items, uppers});
    halves[1] = make_piece((gt_bound_list){lower.items + lowers, lower.count - lowers},
                           (gt_bound_list){upper.items + uppers, upper.count - uppers});
    return true;
}

/* Whether a line that bends could pass where no straight one does. */
static bool fits_bent(const piece *part)
{
    for (size_t l = 0; l < part->lower.count; l++)
        for (size_t u = 0; u < part->upper.count; u++) {
            gt_knot lower = part->lower.items[l], upper = part->upper.items[u];
            if ((double)(lower.shift_ns - upper.shift_ns) >
                STEEPEST * (double)llabs(lower.at_ns - upper.at_ns))
                return false;
        }
    return true;
}

/* The few bounds right at a bend are left out; gt_restore_causality bends the curve to them. */
static bool fit_pieces(fitter *fit)
{
    GT_VECTOR(piece) pending = {0};
    gt_push(&pending, make_piece(fit->input->lower, fit->input->upper));
    bool fits = true;
    while (pending.count && fits) {
        piece part = pending.items[--pending.count], halves[2];
        range slopes = {0};
        fits = find_slopes(&part, &slopes);
        fit->is_bent = fit->is_bent || !fits;
        if ((!fits || part.length_ns > LONGEST_PIECE) &&
            split(&part, fits ? BOUNDS_PER_SIDE : 1, halves)) {
            gt_push(&pending, halves[1]);
            gt_push(&pending, halves[0]);
            fits = true;
        } else if (fits) {
            add_piece(fit, &part, slopes);
        } else {
            fits = fits_bent(&part);
        }
    }
    free(pending.items);
    return fits;
}

/* No clock jumps. Pieces that lie further apart than drift explains come from false bounds. */
static bool is_continuous(const fitter *fit)
{
    const gt_knot *knots = fit->curve->items;
    for (size_t i = 1; i < fit->curve->count; i++) {
        double step = fabs((double)(knots[i].shift_ns - knots[i - 1].shift_ns));
        double span = (double)(knots[i].at_ns - knots[i - 1].at_ns);
        if (step > STEEPEST * span + 2 * fit->error + READING_ERROR_NS || step >= span)
            return false;
    }
    return true;
}

static gt_knot carry_on(fitter *fit, gt_knot from, edge end, int64_t to_ns)
{
    double distance = (double)(to_ns - from.at_ns);
    fit->error =
        fmax(fit->error, end.error + (end.slopes.high - end.slopes.low) / 2 * fabs(distance));
    return (gt_knot){to_ns,
                     from.shift_ns + llround((end.slopes.low + end.slopes.high) / 2 * distance)};
}

gt_fit_result gt_curve_fit(const gt_fit_input *input, gt_curve *curve, int64_t *error_ns)
{
    fitter fit = {.input = input, .curve = curve};
    curve->count = 0;
    if (!input->lower.count || !input->upper.count)
        return GT_FIT_ONE_SIDED;
    if (!fit_pieces(&fit) || !curve->count || !is_continuous(&fit))
        return GT_FIT_CONTRADICTORY;

    gt_knot first = curve->items[0], last = curve->items[curve->count - 1];
    if (input->last_ns > last.at_ns)
        gt_push(curve, carry_on(&fit, last, fit.last, input->last_ns));
    if (input->first_ns < first.at_ns)
        insert_knot(curve, 0, carry_on(&fit, first, fit.first, input->first_ns));
    /* A clock that bends may also bend within a piece, anywhere between the bounds. */
    *error_ns = llround(ceil(fit.error * (fit.is_bent ? 2 : 1))) + READING_ERROR_NS;
    return GT_FIT_FOUND;
}
