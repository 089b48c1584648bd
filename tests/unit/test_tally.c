#include "tests/unit/unit.h"

#include "analysis/gtstats/tally.h"
#include "analysis/time/steps.h"

#include <math.h>

typedef GT_VECTOR(int64_t) numbers;

static int by_value(const void *a, const void *b)
{
    return GT_ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

/* Also checks gt_middle_of, and frees `all`. */
static void check_by_sorting(const gt_figures *figures, numbers all)
{
    size_t count = all.count;
    int64_t middle = gt_middle_of(all.items, count);
    gt_sort(&all, by_value);
    int64_t lower = all.items[(count - 1) / 2], upper = all.items[count / 2];
    assert_int_equal(middle, lower);
    assert_int_equal(figures->count, count);
    assert_int_equal(gt_least(figures).number, all.items[0]);
    assert_int_equal(gt_most(figures).number, all.items[count - 1]);
    assert_true(gt_median(figures).real == (double)lower / 2 + (double)upper / 2);
    long double mean = 0, squares = 0;
    for (size_t i = 0; i < count; i++)
        mean += (long double)(all.items[i] - all.items[0]) / count;
    for (size_t i = 0; i < count; i++)
        squares += (all.items[i] - all.items[0] - mean) * (all.items[i] - all.items[0] - mean);
    double deviation = count > 1 ? sqrt((double)(squares / (count - 1))) : 0;
    assert_true(fabs(gt_deviation(figures).real - deviation) <= deviation * 1e-12);
    free(all.items);
}

TEST(figures_are_those_of_the_sorted_values)
{
    enum { GROUPS = 400, PARTS = 3 };
    uint64_t seed = 1;
    numbers all[GROUPS] = {0};
    gt_tally whole = {0};
    for (int part = 0; part < PARTS; part++) {
        gt_tally own = {0};
        for (int64_t g = 0; g < GROUPS; g++)
            for (int64_t left = draw(&seed, 1 + g / 2) + !part; left > 0; left--) {
                int64_t value = (g % 2 ? INT64_MAX / 2 : 0) + draw(&seed, INT64_C(1) << g % 63);
                int64_t times = g % 3 ? 1 : 1 + draw(&seed, 4);
                gt_tally_add_times(&own, gt_tally_group(&own, (gt_key){.numbers = {g}}), 0, value,
                                   times);
                while (times--)
                    gt_push(&all[g], value);
            }
        gt_tally_join(&whole, &own);
    }
    gt_tally_finish(&whole, NULL);
    assert_int_equal(whole.groups.count, GROUPS);
    for (size_t g = 0; g < GROUPS; g++)
        check_by_sorting(whole.groups.items[g]->series, all[g]);
    gt_tally_free(&whole);
}

/* Each of two groups gets 0 to COUNT - 1, shuffled. */
TEST(values_that_spill_give_the_same_figures)
{
    enum { COUNT = 1200000, STRIDE = 7919 };
    gt_tally whole = {0}, own = {0};
    for (int64_t i = 0; i < 2 * (int64_t)COUNT; i++)
        gt_tally_add(&own, gt_tally_group(&own, (gt_key){.numbers = {i % 2}}), 0,
                     i / 2 * STRIDE % COUNT);
    assert_true(own.spool.size > 0);
    gt_tally_join(&whole, &own);
    assert_true(whole.spool.size > 0);
    gt_tally_finish(&whole, NULL);
    for (size_t g = 0; g < 2; g++) {
        const gt_figures *figures = whole.groups.items[g]->series;
        assert_int_equal(gt_most(figures).number, COUNT - 1);
        assert_true(gt_median(figures).real == (COUNT - 1) / 2.0);
        assert_true(fabs(gt_deviation(figures).real - sqrt(COUNT * (COUNT + 1.0) / 12)) < 1e-6);
    }
    gt_tally_free(&whole);
}

/* Bytes in MB often lie next to a half of the last digit. */
TEST(numbers_are_written_as_printf_would)
{
    uint64_t seed = 2;
    char expected[64];
    for (int i = 0; i < 100000; i++) {
        int64_t number = draw(&seed, INT64_C(1) << i % 52) * (i % 3 ? 1 : 500) * (i % 11 ? 1 : -1);
        snprintf(expected, sizeof expected, "%lld", (long long)number);
        assert_string_equal(gt_cell_label(GT_NUMBER, gt_number(number), false).text, expected);
        snprintf(expected, sizeof expected, "%.3f", (double)number / 1e6);
        assert_string_equal(gt_cell_label(GT_NSYS_BYTES, gt_number(number), false).text, expected);
        double ratio = (double)number / 32;
        snprintf(expected, sizeof expected, "%.4f", ratio);
        assert_string_equal(gt_cell_label(GT_RATIO, gt_real_if(true, ratio), false).text, expected);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(figures_are_those_of_the_sorted_values),
                                       cmocka_unit_test(values_that_spill_give_the_same_figures),
                                       cmocka_unit_test(numbers_are_written_as_printf_would)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
