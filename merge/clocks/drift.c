#include "merge/clocks/drift.h"

#include <math.h>

/* A piece ends once it is this long and tells the drift this well: oscillators wander. */
#define LONG_ENOUGH (16 * GT_SECOND)
#define SHARP_ENOUGH 1e-6

/* A parabola that just hides between two lines strays from their slope by this many times their
 * distance over their length. */
#define HIDDEN_BEND 4

/* A bend takes room between the sides from a piece, but hardly from its halves. Chance leaves a
 * piece this share of theirs; less is a sign of a bend, which near an end may be this much sharper.
 */
#define USUAL_SHARE 0.75
#define SUSPECTED_BEND 64

/* Bounds that one straight line passes between. */
typedef struct {
    size_t first, last;
    gt_slopes slopes;         /* of all such lines */
    bool met_bend;            /* no line also takes in the next bound */
    double pause_share;       /* of its length, in the longest pause */
    double hidden, suspected; /* by how much the slope may stray: always, and by the signs */
} piece;

typedef GT_VECTOR(piece) piece_list;

typedef struct {
    double x, y;
} point;

typedef GT_VECTOR(point) hull;

gt_slopes gt_slopes_widened(gt_slopes slopes, double by)
{
    return (gt_slopes){fmax(slopes.low - by, -GT_STEEPEST), fmin(slopes.high + by, GT_STEEPEST)};
}

/* Keeps only the bounds of one side that a line can touch. */
static void add_to_hull(hull *side, point next, bool is_upper)
{
    for (; side->count > 1; side->count--) {
        point a = side->items[side->count - 2], b = side->items[side->count - 1];
        double turn = (b.x - a.x) * (next.y - a.y) - (b.y - a.y) * (next.x - a.x);
        if (is_upper ? turn > 0 : turn < 0)
            break;
        /* Three bounds of one moment make no turn, yet the middle one may be the tightest. */
        if (b.x == next.x && (is_upper ? b.y <= next.y : b.y >= next.y))
            return;
    }
    gt_push(side, next);
}

static gt_slopes narrowed(gt_slopes slopes, const hull *opposite, point next, bool is_upper)
{
    for (size_t i = 0; i < opposite->count; i++) {
        point earlier = opposite->items[i];
        double slope = (next.y - earlier.y) / fmax(next.x - earlier.x, 1);
        if (is_upper && slope < slopes.high)
            slopes.high = slope;
        if (!is_upper && slope > slopes.low)
            slopes.low = slope;
    }
    return slopes;
}

/* After a pause, a piece waits for a bound on the other side too. */
static bool is_enough(gt_slopes slopes, const hull *opposite, point next)
{
    return next.x > (double)LONG_ENOUGH && slopes.high - slopes.low <= SHARP_ENOUGH &&
           opposite->count && opposite->items[opposite->count - 1].x > next.x * 0.9;
}

/* The longest piece from bound `from` towards bound `to`, which may be the earlier one. */
static piece grow(const gt_bound *bounds, size_t from, size_t to)
{
    bool is_back = to < from, met_bend = false;
    hull sides[2] = {{0}, {0}};
    gt_slopes slopes = GT_ANY_SLOPE;
    size_t end = from;
    for (size_t i = from;; i = is_back ? i - 1 : i + 1) {
        bool is_upper = bounds[i].is_upper;
        point next = {fabs((double)(bounds[i].at_ns - bounds[from].at_ns)),
                      (double)bounds[i].shift_ns - (double)bounds[from].shift_ns};
        gt_slopes left = narrowed(slopes, &sides[!is_upper], next, is_upper);
        met_bend = left.low > left.high;
        if (met_bend)
            break;
        slopes = left;
        end = i;
        if (i == to || is_enough(slopes, &sides[!is_upper], next))
            break;
        add_to_hull(&sides[is_upper], next, is_upper);
    }
    free(sides[0].items);
    free(sides[1].items);
    return (piece){.first = is_back ? end : from,
                   .last = is_back ? from : end,
                   .slopes = is_back ? (gt_slopes){-slopes.high, -slopes.low} : slopes,
                   .met_bend = met_bend};
}

/* The latest bound from which on a piece has both sides. */
static size_t last_pair(const gt_bound *bounds, const piece *part)
{
    for (size_t i = part->last; i > part->first + 1; i--)
        if (bounds[i - 1].is_upper != bounds[i].is_upper)
            return i - 1;
    return part->last;
}

/* Pieces overlap, so that each pause in the traffic lies within one. The last is grown from the
 * end, since what is left over could be too short to tell anything. */
static piece_list cut_into_pieces(const gt_bound *bounds, size_t count)
{
    piece_list pieces = {0};
    piece part = grow(bounds, 0, count - 1);
    while (part.last < count - 1) {
        gt_push(&pieces, part);
        size_t reached = part.last, starts[] = {last_pair(bounds, &part), reached, reached + 1};
        for (size_t i = 0; i < GT_COUNT(starts) && part.last <= reached; i++)
            part = grow(bounds, starts[i], count - 1);
    }
    piece from_end = pieces.count ? grow(bounds, count - 1, 0) : part;
    gt_push(&pieces, from_end.first < part.first ? from_end : part);
    return pieces;
}

static double middle(gt_slopes slopes)
{
    return (slopes.low + slopes.high) / 2;
}

/* How far apart a piece's two sides lie along a line of this slope. */
static double room(const gt_bound *bounds, const piece *part, double slope)
{
    const gt_bound *origin = &bounds[part->first];
    double low = -INFINITY, high = INFINITY;
    for (size_t i = part->first; i <= part->last; i++) {
        double start = (double)bounds[i].shift_ns - (double)origin->shift_ns -
                       slope * (double)(bounds[i].at_ns - origin->at_ns);
        if (bounds[i].is_upper && start < high)
            high = start;
        if (!bounds[i].is_upper && start > low)
            low = start;
    }
    return high - low;
}

/* The bound that a piece's longest pause follows, and that pause's share of the piece. */
static size_t find_longest_pause(const gt_bound *bounds, const piece *part, double *share)
{
    int64_t longest_ns = 0, length_ns = bounds[part->last].at_ns - bounds[part->first].at_ns;
    size_t found = part->first;
    for (size_t i = part->first; i < part->last; i++)
        if (bounds[i + 1].at_ns - bounds[i].at_ns > longest_ns) {
            longest_ns = bounds[i + 1].at_ns - bounds[i].at_ns;
            found = i;
        }
    *share = (double)longest_ns / (double)gt_max(length_ns, 1);
    return found;
}

static void weigh_bends(const gt_bound *bounds, piece *part)
{
    size_t pause = find_longest_pause(bounds, part, &part->pause_share);
    size_t centre = part->pause_share > 0.5 ? pause : (part->first + part->last) / 2;
    piece halves[] = {grow(bounds, part->first, centre),
                      grow(bounds, part->last, centre + (centre < part->last))};
    double least = INFINITY;
    for (size_t i = 0; i < GT_COUNT(halves); i++) {
        gt_slopes own = halves[i].slopes;
        bool tells_slope = own.low > -GT_STEEPEST && own.high < GT_STEEPEST;
        least = fmin(least, room(bounds, &halves[i], middle(tells_slope ? own : part->slopes)));
    }
    double whole = room(bounds, part, middle(part->slopes));
    double length = fmax((double)(bounds[part->last].at_ns - bounds[part->first].at_ns), 1);
    part->hidden = HIDDEN_BEND * fmax(isinf(least) ? whole : least, 0) / length;
    part->suspected =
        isinf(least) ? 0 : SUSPECTED_BEND * fmax(USUAL_SHARE * least - whole, 0) / length;
}

static gt_slopes joined(gt_slopes a, gt_slopes b)
{
    return (gt_slopes){fmin(a.low, b.low), fmax(a.high, b.high)};
}

static bool differ(const piece *earlier, const piece *later)
{
    return earlier->met_bend || earlier->slopes.low > later->slopes.high ||
           earlier->slopes.high < later->slopes.low;
}

/* Where the drift changed between two pieces, it may have done so anywhere in either. A piece that
 * is mostly one pause shows only a mean, and the drift may have been on either side of that. */
static gt_slopes with_neighbours(const piece_list *pieces, size_t index)
{
    const piece *part = &pieces->items[index];
    gt_slopes slopes = part->slopes;
    if (index > 0 && differ(part - 1, part))
        slopes = joined(slopes, part[-1].slopes);
    if (index + 1 < pieces->count && differ(part, part + 1))
        slopes = joined(slopes, part[1].slopes);
    double change = fmax(slopes.high - part->slopes.high, part->slopes.low - slopes.low);
    return gt_slopes_widened(slopes, 2 * change * part->pause_share);
}

void gt_drift_find(const gt_bound *bounds, size_t count, gt_slopes *slopes)
{
    piece_list pieces = cut_into_pieces(bounds, count);
    for (size_t i = 0; i <= count; i++)
        slopes[i] = (gt_slopes){INFINITY, -INFINITY};
    for (size_t p = 0; p < pieces.count; p++) {
        piece *part = &pieces.items[p];
        weigh_bends(bounds, part);
        gt_slopes within =
            gt_slopes_widened(with_neighbours(&pieces, p), part->hidden + part->suspected);
        for (size_t i = part->first + 1; i <= part->last; i++)
            slopes[i] = joined(slopes[i], within);
        /* Rounding can keep even two bounds from forming a piece. */
        if (p > 0 && part->first > part[-1].last)
            slopes[part->first] = GT_ANY_SLOPE;
    }
    const piece *first = &pieces.items[0], *last = &pieces.items[pieces.count - 1];
    slopes[0] = gt_slopes_widened(first->slopes, first->suspected);
    slopes[count] = gt_slopes_widened(last->slopes, last->suspected);
    free(pieces.items);
}
