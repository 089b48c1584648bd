#include "tests/unit/unit.h"

#include "util/text.h"

static int64_t time_of(const char *text)
{
    int64_t ns = 0;
    return gt_parse_time(text, &ns) ? ns : -1;
}

TEST(times_are_read_exactly)
{
    assert_int_equal(time_of("2.5s"), 2500000000);
    assert_int_equal(time_of("300ms"), 300000000);
    assert_int_equal(time_of(".5us"), 500);
    assert_int_equal(time_of("40ns"), 40);
    assert_int_equal(time_of("3"), 3000000000);
    assert_int_equal(time_of("1.5min"), 90000000000);
    assert_int_equal(time_of("86400.000000001s"), 86400000000001);
    const char *bad[] = {
        "", ".", "s", "-1s", "1 s", "1,5s", "1e3", "5sec", "99999999999999999999", "9999999999s"};
    for (size_t i = 0; i < GT_COUNT(bad); i++)
        assert_int_equal(time_of(bad[i]), -1);
}

static int64_t size_of(const char *text)
{
    int64_t bytes = 0;
    return gt_parse_size(text, &bytes) ? bytes : -1;
}

TEST(sizes_are_read_exactly)
{
    assert_int_equal(size_of("4.35MB"), 4350000);
    assert_int_equal(size_of("1.5k"), 1536);
    assert_int_equal(size_of("2GiB"), INT64_C(1) << 31);
    assert_int_equal(size_of("9007199254740993B"), INT64_C(9007199254740993));
    const char *bad[] = {"",    "M",    "-0",  " 1",  "1.5",     "1,5M",
                         "1e6", "0x1B", "inf", "1iB", "4194304T"};
    for (size_t i = 0; i < GT_COUNT(bad); i++)
        assert_int_equal(size_of(bad[i]), -1);
}

TEST(labels_round_into_the_next_unit)
{
    assert_string_equal(gt_label_time(0).text, "0");
    assert_string_equal(gt_label_time(999).text, "999 ns");
    assert_string_equal(gt_label_time(9996).text, "10.0 us");
    assert_string_equal(gt_label_time(999600).text, "1.00 ms");
    assert_string_equal(gt_label_time(-12345678).text, "-12.3 ms");
    assert_string_equal(gt_label_time(7200 * GT_SECOND).text, "7200 s");
    assert_string_equal(gt_label_bytes(1250000).text, "1.25 MB");
}

TEST(percentages_never_claim_none_or_all_falsely)
{
    assert_string_equal(gt_label_percent(0, 1000).text, "0%");
    assert_string_equal(gt_label_percent(1, 1000).text, "<1%");
    assert_string_equal(gt_label_percent(375, 1000).text, "38%");
    assert_string_equal(gt_label_percent(999, 1000).text, ">99%");
    assert_string_equal(gt_label_percent(1000, 1000).text, "100%");
}

static void check_printable(const char *text, size_t width, const char *expected)
{
    char *copy = gt_printable(text, width);
    assert_string_equal(copy, expected);
    free(copy);
}

TEST(printable_text_is_valid_and_cut_by_columns)
{
    check_printable("a\033[2J\n", 20, "a?[2J?");
    check_printable("\xff|\xc0\xaf|\xed\xa0\x80|\xc2\x9b|\xe2\x82", 20, "?|\?\?|\?\?\?|?|\?\?");
    check_printable("\u00e9\u00e9\u00e9\u00e9\u00e9", 5, "\u00e9\u00e9\u00e9\u00e9\u00e9");
    check_printable("\u00e9\u00e9\u00e9\u00e9\u00e9\u00e9", 5, "\u00e9\u00e9...");
    check_printable("\u8a08\u7b97\u8a08", 6, "\u8a08\u7b97\u8a08");
    check_printable("\u8a08\u7b97\u8a08!", 6, "\u8a08...");
}

TEST(rank_lists_join_runs)
{
    gt_rank_list list = {0};
    const int ranks[] = {0, 4, 5, 5, 6, 7, 9};
    for (size_t i = 0; i < GT_COUNT(ranks); i++)
        gt_rank_list_add(&list, ranks[i], ranks[i]);
    char *text = gt_rank_list_take(&list);
    assert_string_equal(text, "0,4-7,9");
    free(text);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(times_are_read_exactly),
        cmocka_unit_test(sizes_are_read_exactly),
        cmocka_unit_test(labels_round_into_the_next_unit),
        cmocka_unit_test(percentages_never_claim_none_or_all_falsely),
        cmocka_unit_test(printable_text_is_valid_and_cut_by_columns),
        cmocka_unit_test(rank_lists_join_runs)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
