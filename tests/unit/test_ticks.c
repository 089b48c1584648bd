#include "tests/unit/unit.h"

#include "wrap/writer/ticks.h"

/* A 2.9 GHz counter on a host that has been up for a year. */
static int64_t ticks_at(int64_t ns)
{
    return gt_scale(ns, 29, 10) + 12345;
}

TEST(old_and_new_ticks_convert_after_the_readings_were_thinned)
{
    static gt_tick_map map;
    const int64_t first_ns = 31536000 * GT_SECOND;
    int64_t now_ns = first_ns;
    uint64_t seed = 1;
    gt_ticks_add(&map, (gt_reading){ticks_at(now_ns), now_ns});
    for (int i = 0; i < 20 * GT_READINGS; i++) {
        now_ns += 1 + draw(&seed, 10 * GT_MS);
        gt_ticks_add(&map, (gt_reading){ticks_at(now_ns), now_ns});
        int64_t old_ns = first_ns + draw(&seed, now_ns - first_ns);
        assert_true(llabs(gt_ticks_to_ns(&map, ticks_at(old_ns)) - old_ns) <= 2);
        assert_true(llabs(gt_ticks_to_ns(&map, ticks_at(now_ns)) - now_ns) <= 2);
    }
    assert_int_equal(gt_ticks_to_ns(&map, INT64_MIN), first_ns);
    assert_true(llabs(gt_ticks_to_ns(&map, INT64_MAX) - now_ns) <= 2);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(old_and_new_ticks_convert_after_the_readings_were_thinned)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
