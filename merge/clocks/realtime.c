/* What CLOCK_REALTIME says about a clock, with NTP's steps and slews taken out. */
#include "merge/clocks.h"
#include "trace/capacity.h"

#include <math.h>

/* Readings closer than this say little about a rate. */
#define SHORTEST_BASE (10 * GT_MS)

/* Oscillators stay within 200 ppm, and adjtime() slews by 500. */
#define FASTEST_OSCILLATOR 250e-6

/* The hosts of a job start within about this of each other. */
#define LAUNCH_SPREAD GT_SECOND

enum { MOST_KNOTS = 128, FEWEST_VOTES = 3 };

static gt_knot lead_of(const gt_clock_row *reading)
{
    int64_t at_ns = gt_clamp(reading->time_ns, 0, GT_NEVER / 4);
    return (gt_knot){at_ns, gt_clamp(reading->realtime_ns, 0, GT_NEVER) - at_ns};
}

/* From one reading to the next; false if that is not the oscillator's own rate. */
static bool find_rate(const gt_clock_row *reading, double *rate)
{
    gt_knot from = lead_of(reading), to = lead_of(reading + 1);
    if (to.at_ns - from.at_ns < SHORTEST_BASE)
        return false;
    *rate = (double)(to.shift_ns - from.shift_ns) / (double)(to.at_ns - from.at_ns);
    return fabs(*rate) < FASTEST_OSCILLATOR;
}

static int by_value(const void *a, const void *b)
{
    return GT_ORDER(*(const double *)a, *(const double *)b);
}

/* Of two in the middle, the smaller: the other may hold a step. Sorts the rates. */
static double median(double *rates, size_t count)
{
    if (!count)
        return 0;
    qsort(rates, count, sizeof *rates, by_value);
    double low = rates[(count - 1) / 2], high = rates[count / 2];
    return fabs(low) < fabs(high) ? low : high;
}

typedef struct {
    double early, usual, late;
} lasting_rates;

/* A change of drift lasts, and a slew passes. */
static lasting_rates find_lasting_rates(const gt_clock_row *readings, size_t count)
{
    double *rates = gt_alloc(count, sizeof *rates);
    size_t found = 0;
    for (size_t i = 0; i + 1 < count; i++)
        found += find_rate(&readings[i], &rates[found]);
    size_t third = found / 3;
    double early = median(rates, third), late = median(rates + found - third, third);
    double usual = median(rates, found);
    free(rates);
    return third < FEWEST_VOTES ? (lasting_rates){usual, usual, usual}
                                : (lasting_rates){early, usual, late};
}

void gt_clock_set_realtime(gt_clock *clock, const gt_clock_row *readings, size_t count)
{
    if (!count)
        return;
    lasting_rates rates = find_lasting_rates(readings, count);
    double least = fmin(rates.usual, fmin(rates.early, rates.late));
    double most = fmax(rates.usual, fmax(rates.early, rates.late));
    gt_knot first = lead_of(&readings[0]), last = lead_of(&readings[count - 1]), now = first;
    gt_curve curve = {0};
    gt_push(&curve, first);
    double rate = rates.early, gained = 0;
    for (size_t i = 1; i < count; i++) {
        double own = 0;
        if (find_rate(&readings[i - 1], &own))
            rate = fmin(fmax(own, least), most);
        int64_t at_ns = gt_max(lead_of(&readings[i]).at_ns, now.at_ns);
        gained += rate * (double)(at_ns - now.at_ns);
        now = (gt_knot){at_ns, first.shift_ns + llround(gained)};
        if (i % (count / MOST_KNOTS + 1) == 0 || i + 1 == count)
            gt_curve_append(&curve, now);
    }
    clock->realtime_step_ns = last.shift_ns - now.shift_ns;
    for (size_t k = 0; k < curve.count; k++)
        curve.items[k].shift_ns += clock->realtime_step_ns;
    clock->realtime = (gt_track){curve, rates.early, rates.late};
}

/* The shift from a clock to the common one, if CLOCK_REALTIME there is `ahead_ns` ahead. */
static int64_t shift_at(const gt_clock *clock, const gt_clock *common, int64_t local_ns,
                        int64_t ahead_ns)
{
    enum { REFINEMENTS = 3 };
    const int64_t most_ns = GT_LATEST_IN_TIMELINE - GT_LATEST_IN_TRACE;
    int64_t lead_ns = gt_track_shift(&clock->realtime, local_ns), common_ns = common->first_ns;
    for (int i = 0; i < REFINEMENTS; i++) {
        int64_t shift_ns = lead_ns - gt_track_shift(&common->realtime, common_ns);
        common_ns = local_ns +
                    gt_clamp(gt_clamp(shift_ns, -GT_NEVER, GT_NEVER) - ahead_ns, -most_ns, most_ns);
    }
    return common_ns - local_ns;
}

/* NTP sets a clock towards the truth, so the last setting counts, unless it tears the start of the
 * job apart and the first does not. */
static int64_t find_false_step(const gt_clock *clock, const gt_clock *common)
{
    int64_t own_ns = gt_clamp(clock->realtime_step_ns, -GT_NEVER / 2, GT_NEVER / 2);
    int64_t common_ns = gt_clamp(common->realtime_step_ns, -GT_NEVER / 2, GT_NEVER / 2);
    const int64_t steps[] = {0, own_ns, -common_ns, own_ns - common_ns};
    int64_t best_ns = 0, least_apart_ns = GT_NEVER;
    for (size_t i = 0; i < GT_COUNT(steps); i++) {
        int64_t start_ns = clock->first_ns + shift_at(clock, common, clock->first_ns, steps[i]);
        int64_t apart_ns = llabs(start_ns - common->first_ns);
        if (apart_ns < least_apart_ns - LAUNCH_SPREAD) {
            best_ns = steps[i];
            least_apart_ns = apart_ns;
        }
    }
    return best_ns;
}

void gt_clocks_place_by_realtime(const gt_clocks *clocks, size_t index, gt_curve *curve)
{
    const gt_clock *common = &clocks->items[0], *clock = &clocks->items[index];
    curve->count = 0;
    if (index == 0)
        return;
    int64_t ahead_ns = find_false_step(clock, common), length_ns = clock->last_ns - clock->first_ns;
    int64_t parts = gt_clamp(length_ns / GT_SECOND, 1, MOST_KNOTS);
    /* The job, at whose start the offset is reported, may have begun on the common clock. */
    int64_t start_ns = clock->first_ns + shift_at(clock, common, clock->first_ns, ahead_ns);
    int64_t early_ns = clock->first_ns - gt_max(start_ns - common->first_ns, 0);
    gt_curve_append(curve, (gt_knot){early_ns, shift_at(clock, common, early_ns, ahead_ns)});
    for (int64_t i = 0; i <= parts; i++) {
        int64_t at_ns = clock->first_ns + gt_scale(length_ns, i, parts);
        gt_curve_append(curve, (gt_knot){at_ns, shift_at(clock, common, at_ns, ahead_ns)});
    }
}
