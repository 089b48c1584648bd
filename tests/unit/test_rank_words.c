#include "tests/unit/unit.h"

#include "util/rank_words.h"

#include <stdlib.h>

static void check(const char *list, size_t width, const char *expected)
{
    char *text = gt_name_ranks(list, width);
    assert_string_equal(text, expected);
    free(text);
}

TEST(one_rank_is_singular)
{
    check("3", 20, "rank 3");
    check("0-1", 20, "ranks 0-1");
    check("0,4-7", 5, "ranks 0,4-7");
}

TEST(a_long_list_is_never_cut_within_a_number)
{
    check("7,1000-1023,2048,4096", 20, "ranks 7,1000-1023,2048,... (27 in all)");
    check("7,1000-1023,2048,4096", 19, "ranks 7,1000-1023,... (27 in all)");
    check("7,1000-1023,2048,4096", 14, "ranks 7,... (27 in all)");
    check("1000-1023", 4, "ranks 1000-1023");
}

TEST(an_empty_list_has_no_name)
{
    assert_null(gt_rank_list_name(&(gt_rank_list){0}, 20));
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(one_rank_is_singular),
                                       cmocka_unit_test(a_long_list_is_never_cut_within_a_number),
                                       cmocka_unit_test(an_empty_list_has_no_name)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
