#include "tests/unit/unit.h"

#include "merge/clocks/corridor.h"

#include <math.h>

#define LATENCY_NS GT_US

enum { ROUNDS = 300, SAMPLES = 1000 };

/* A clock that is up to an hour off. Its drift may jump once, and may swing. */
typedef struct {
    int64_t length_ns, shift_ns, bend_ns;
    double drift, jump, swing, period_ns;
} truth;

static int64_t true_shift(const truth *clock, int64_t at_ns)
{
    double turns = 6.283185307179586 / clock->period_ns;
    return clock->shift_ns +
           llround(clock->drift * (double)at_ns +
                   clock->jump * (double)gt_max(at_ns - clock->bend_ns, 0) +
                   clock->swing * sin(turns * (double)(at_ns - clock->bend_ns)) / turns);
}

static double draw_ppm(uint64_t *seed, int64_t most)
{
    return (double)(draw(seed, 2000 * most + 1) - 1000 * most) * 1e-9;
}

static truth steady_clock(uint64_t *seed)
{
    truth clock = {.length_ns = GT_SECOND + draw(seed, 60 * GT_SECOND), .period_ns = 1};
    clock.shift_ns = draw(seed, 7200 * GT_SECOND) - 3600 * GT_SECOND;
    clock.bend_ns = clock.length_ns / 10 + draw(seed, clock.length_ns * 8 / 10);
    clock.drift = draw_ppm(seed, 200);
    return clock;
}

/* Both sides get a bound somewhere in each of `count` equal parts of the span. */
static void plant(const truth *clock, uint64_t *seed, gt_interval span, int count, gt_bounds *to)
{
    int64_t step_ns = (span.to_ns - span.from_ns) / count;
    for (int i = 0; i < 2 * count; i++) {
        int64_t at_ns = span.from_ns + i / 2 * step_ns + draw(seed, step_ns);
        int64_t slack_ns = LATENCY_NS + draw(seed, LATENCY_NS);
        gt_push(to, (gt_bound){at_ns, true_shift(clock, at_ns) + (i % 2 ? slack_ns : -slack_ns),
                               i % 2});
    }
}

/* Checks that the truth lies within the error all through the run, and gives the error. */
static int64_t checked_error(const truth *clock, gt_bounds *bounds)
{
    gt_corridor corridor = {0};
    gt_curve curve = {0};
    gt_interval run = {0, clock->length_ns};
    assert_true(gt_corridor_fit(&corridor, bounds) && gt_corridor_is_closed(&corridor));
    gt_corridor_follow(&corridor, run, &curve);
    int64_t error_ns = gt_corridor_error(&corridor, run, &curve);
    for (int i = 0; i <= SAMPLES + 1; i++) {
        int64_t at_ns = i > SAMPLES ? clock->bend_ns : gt_scale(clock->length_ns, i, SAMPLES);
        assert_in_range(llabs(gt_curve_shift(&curve, at_ns) - true_shift(clock, at_ns)), 0,
                        error_ns);
    }
    gt_corridor_clear(&corridor);
    free(curve.items);
    free(bounds->items);
    return error_ns;
}

static int64_t error_with_even_traffic(const truth *clock, uint64_t *seed, int count)
{
    gt_bounds bounds = {0};
    plant(clock, seed, (gt_interval){0, clock->length_ns}, count, &bounds);
    return checked_error(clock, &bounds);
}

TEST(a_steady_clock_lies_within_a_small_error)
{
    uint64_t seed = 1;
    for (int round = 0; round < ROUNDS; round++) {
        truth clock = steady_clock(&seed);
        assert_in_range(error_with_even_traffic(&clock, &seed, 64), LATENCY_NS, 3 * LATENCY_NS);
    }
}

/* From 400 ppm down to changes so slight that one line still fits. */
TEST(a_change_of_drift_is_followed)
{
    enum { COUNT = 128 };
    uint64_t seed = 2;
    for (int round = 0; round < 4 * ROUNDS; round++) {
        truth clock = steady_clock(&seed);
        clock.jump = (draw_ppm(&seed, 200) - clock.drift) / pow(10, round % 4);
        double between_bounds = fabs(clock.jump) * (double)clock.length_ns / COUNT;
        assert_in_range(error_with_even_traffic(&clock, &seed, COUNT), 0,
                        8 * LATENCY_NS + 6 * llround(between_bounds));
    }
}

TEST(a_drift_that_wanders_is_followed)
{
    uint64_t seed = 3;
    for (int round = 0; round < ROUNDS; round++) {
        truth clock = steady_clock(&seed);
        clock.swing = draw_ppm(&seed, 2);
        clock.period_ns = (double)(20 * GT_SECOND + draw(&seed, 200 * GT_SECOND));
        assert_in_range(error_with_even_traffic(&clock, &seed, 256), 0, 4 * LATENCY_NS);
    }
}

TEST(a_pause_costs_little_unless_the_drift_changed_in_it)
{
    uint64_t seed = 4;
    for (int round = 0; round < ROUNDS; round++) {
        truth clock = steady_clock(&seed);
        int64_t burst_ns = clock.length_ns / 10;
        /* Large enough to show within a burst. */
        clock.jump = round % 2 ? copysign(20 * LATENCY_NS, -clock.drift) / (double)burst_ns : 0;
        gt_bounds bounds = {0};
        plant(&clock, &seed, (gt_interval){0, burst_ns}, 32, &bounds);
        plant(&clock, &seed, (gt_interval){9 * burst_ns, clock.length_ns}, 32, &bounds);
        assert_in_range(checked_error(&clock, &bounds), 0,
                        8 * LATENCY_NS + llround(4 * fabs(clock.jump) * (double)clock.length_ns));
    }
}

TEST(bounds_of_one_moment_leave_the_drift_open)
{
    uint64_t seed = 5;
    truth clock = steady_clock(&seed);
    gt_bounds bounds = {0};
    plant(&clock, &seed, (gt_interval){0, 100 * GT_US}, 10, &bounds);
    assert_in_range(checked_error(&clock, &bounds), clock.length_ns / 1001, clock.length_ns / 990);
}

TEST(one_side_leaves_the_corridor_open_and_crossed_sides_give_none)
{
    gt_corridor corridor = {0};
    gt_bounds bounds = {0};
    gt_push(&bounds, (gt_bound){GT_SECOND, 500, false});
    assert_true(gt_corridor_fit(&corridor, &bounds));
    assert_false(gt_corridor_is_closed(&corridor));
    assert_int_equal(gt_track_shift(&corridor.low, 2 * GT_SECOND), 500 - GT_MS);
    assert_int_equal(gt_track_shift(&corridor.low, 0), 500 - GT_MS);
    gt_push(&bounds, (gt_bound){GT_SECOND + 10, -500, true});
    assert_false(gt_corridor_fit(&corridor, &bounds));
    gt_corridor_clear(&corridor);
    free(bounds.items);
}

TEST(a_move_arrives_and_never_turns_time_backwards)
{
    uint64_t seed = 6;
    gt_curve curve = {0};
    for (int64_t at_ns = 0; at_ns <= 10 * GT_MS; at_ns += GT_MS)
        gt_curve_append(&curve, (gt_knot){at_ns, 0});
    for (int round = 0; round < ROUNDS; round++) {
        int64_t at_ns = draw(&seed, 10 * GT_MS), size_ns = INT64_C(1) << draw(&seed, 24);
        int64_t step_ns = round % 2 ? size_ns : -size_ns;
        int64_t wanted_ns = gt_curve_shift(&curve, at_ns) + step_ns;
        gt_curve_add_joint(&curve, at_ns, size_ns);
        gt_curve_move(&curve, at_ns, step_ns);
        assert_in_range(llabs(gt_curve_shift(&curve, at_ns) - wanted_ns), 0, 2);
        for (const gt_knot *knot = curve.items; knot + 1 < curve.items + curve.count; knot++)
            assert_true(knot[0].at_ns + knot[0].shift_ns < knot[1].at_ns + knot[1].shift_ns);
    }
    free(curve.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_steady_clock_lies_within_a_small_error),
        cmocka_unit_test(a_change_of_drift_is_followed),
        cmocka_unit_test(a_drift_that_wanders_is_followed),
        cmocka_unit_test(a_pause_costs_little_unless_the_drift_changed_in_it),
        cmocka_unit_test(bounds_of_one_moment_leave_the_drift_open),
        cmocka_unit_test(one_side_leaves_the_corridor_open_and_crossed_sides_give_none),
        cmocka_unit_test(a_move_arrives_and_never_turns_time_backwards)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
