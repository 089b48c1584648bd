#include "tests/unit/unit.h"

#include "merge/curve.h"

enum { BOUNDS = 64, LATENCY_NS = 1000 };

/* A clock that is seconds off, and whose drift changes halfway. */
typedef struct {
    int64_t length_ns, shift_ns, early_ppm, late_ppm;
} truth;

static int64_t true_shift(const truth *clock, int64_t at_ns)
{
    int64_t early_ns = gt_min(at_ns, clock->length_ns / 2);
    return clock->shift_ns + gt_scale(early_ns, clock->early_ppm, 1000000) +
           gt_scale(at_ns - early_ns, clock->late_ppm, 1000000);
}

static gt_fit_input plant(const truth *clock, uint64_t *seed, gt_knot *lower, gt_knot *upper)
{
    int64_t step_ns = clock->length_ns / BOUNDS;
    for (int i = 0; i < BOUNDS; i++) {
        int64_t at_ns = i * step_ns + draw(seed, step_ns),
                back_ns = i * step_ns + draw(seed, step_ns);
        lower[i] = (gt_knot){at_ns, true_shift(clock, at_ns) - LATENCY_NS - draw(seed, LATENCY_NS)};
        upper[i] =
            (gt_knot){back_ns, true_shift(clock, back_ns) + LATENCY_NS + draw(seed, LATENCY_NS)};
    }
    return (gt_fit_input){
        .lower = {lower, BOUNDS}, .upper = {upper, BOUNDS}, .last_ns = clock->length_ns};
}

TEST(a_steady_clock_lies_within_a_small_error)
{
    uint64_t seed = 1;
    gt_knot lower[BOUNDS], upper[BOUNDS];
    gt_curve curve = {0};
    for (int round = 0; round < 300; round++) {
        int64_t ppm = draw(&seed, 401) - 200, error_ns = 0;
        truth clock = {GT_SECOND + draw(&seed, 60 * GT_SECOND),
                       draw(&seed, 7200 * GT_SECOND) - 3600 * GT_SECOND, ppm, ppm};
        gt_fit_input input = plant(&clock, &seed, lower, upper);
        assert_int_equal(gt_curve_fit(&input, &curve, &error_ns), GT_FIT_FOUND);
        assert_true(error_ns >= LATENCY_NS && error_ns < 5 * (int64_t)LATENCY_NS);
        for (int64_t at_ns = 0; at_ns <= clock.length_ns; at_ns += clock.length_ns / 100)
            assert_true(llabs(gt_curve_shift(&curve, at_ns) - true_shift(&clock, at_ns)) <=
                        error_ns);
    }
    free(curve.items);
}

TEST(a_change_of_drift_is_followed)
{
    uint64_t seed = 2;
    gt_knot lower[BOUNDS], upper[BOUNDS];
    gt_curve curve = {0};
    truth clock = {2 * GT_SECOND, 5 * GT_SECOND, 100, -100};
    gt_fit_input input = plant(&clock, &seed, lower, upper);
    int64_t error_ns = 0;
    assert_int_equal(gt_curve_fit(&input, &curve, &error_ns), GT_FIT_FOUND);
    assert_true(error_ns < 20 * GT_US);
    for (int64_t at_ns = 0; at_ns <= clock.length_ns; at_ns += GT_MS)
        assert_true(llabs(gt_curve_shift(&curve, at_ns) - true_shift(&clock, at_ns)) <= error_ns);
    free(curve.items);
}

TEST(one_sided_and_crossed_bounds_give_no_fit)
{
    gt_knot lower = {GT_SECOND, 500}, upper = {GT_SECOND + 10, -500};
    gt_curve curve = {0};
    int64_t error_ns = 0;
    gt_fit_input input = {.lower = {&lower, 1}, .last_ns = 2 * GT_SECOND};
    assert_int_equal(gt_curve_fit(&input, &curve, &error_ns), GT_FIT_ONE_SIDED);
    input.upper = (gt_bound_list){&upper, 1};
    assert_int_equal(gt_curve_fit(&input, &curve, &error_ns), GT_FIT_CONTRADICTORY);
    free(curve.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(a_steady_clock_lies_within_a_small_error),
                                       cmocka_unit_test(a_change_of_drift_is_followed),
                                       cmocka_unit_test(one_sided_and_crossed_bounds_give_no_fit)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
