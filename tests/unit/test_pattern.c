#include "tests/unit/unit.h"

#include "wrap/pattern.h"

static const gt_identity third = {.pid = 77, .rank = 3, .size = 8};

static void check(const char *pattern, gt_identity who, const char *expected)
{
    gt_expansion name;
    assert_true(gt_pattern_expand(pattern, who, &name));
    assert_string_equal(name.stem, expected);
}

TEST(codes_expand)
{
    setenv("SLURM_JOB_ID", "8812", 1);
    setenv("CASE", "50%r", 1);
    check("run/%j/%q{CASE}-%%-%p-%r.h5", third, "run/8812/50%r-%-77-3");
}

TEST(names_that_ranks_would_share_get_the_rank)
{
    setenv("SLURM_PROCID", "3", 1);
    setenv("SLURM_LOCALID", "3", 1);
    setenv("STEPS", "3", 1);
    check("out.h5", third, "out.rank3");
    check("%q{STEPS}", third, "3.rank3");
    check("%q{SLURM_LOCALID}", third, "3.rank3");
    check("%q{SLURM_PROCID}", third, "3");
    check("out", (gt_identity){77, 0, 1}, "out");
    check("out", (gt_identity){77, -1, -1}, "out");
    check("out", (gt_identity){77, 0, -1}, "out.rank0");
}

TEST(bad_patterns_are_refused_with_a_reason)
{
    static char endless[2 * PATH_MAX];
    memset(endless, 'x', sizeof endless - 1);
    unsetenv("NOT_SET");
    const char *bad[] = {"",    "run/", ".h5",  "a%",          "%z",   "%q",
                         "%q{", "%q{}", "%q{X", "%q{NOT_SET}", endless};
    for (size_t i = 0; i < GT_COUNT(bad); i++) {
        gt_expansion name;
        assert_false(gt_pattern_expand(bad[i], third, &name));
        assert_true(*name.error);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(codes_expand),
                                       cmocka_unit_test(names_that_ranks_would_share_get_the_rank),
                                       cmocka_unit_test(bad_patterns_are_refused_with_a_reason)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
