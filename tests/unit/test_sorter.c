#include "tests/unit/unit.h"

#include "util/sorter.h"

typedef struct {
    int64_t major, minor, position;
} item;

static size_t key_words;

static int by_key_then_position(const void *left, const void *right)
{
    const int64_t *a = left, *b = right;
    for (size_t i = 0; i < key_words; i++)
        if (a[i] != b[i])
            return GT_ORDER(a[i], b[i]);
    return GT_ORDER(a[2], b[2]);
}

static void check_against_qsort(uint64_t seed, size_t count, size_t memory)
{
    gt_sorter *sorter = gt_sorter_create(sizeof(item), key_words, memory);
    item *items = gt_alloc(count, sizeof *items);
    int64_t shape = draw(&seed, 4);
    for (size_t i = 0; i < count; i++) {
        /* Few values, nearly in order, over all 64 bits, and of every size. */
        int64_t any = (int64_t)gt_mix(seed, i % 1000), small = draw(&seed, 9) - 4;
        int64_t majors[] = {small, (int64_t)i + small, any, any >> draw(&seed, 64)};
        items[i] = (item){majors[shape], draw(&seed, 3), (int64_t)i};
        gt_sorter_add(sorter, &items[i]);
    }
    assert_int_equal(gt_sorter_count(sorter), count);
    qsort(items, count, sizeof *items, by_key_then_position);
    for (int pass = 0; pass < 2; pass++) {
        const item *next = gt_sorter_first(sorter);
        for (size_t i = 0; i < count; i++, next = gt_sorter_next(sorter)) {
            assert_non_null(next);
            assert_memory_equal(next, &items[i], sizeof *next);
        }
        assert_null(next);
    }
    gt_sorter_free(sorter);
    free(items);
}

TEST(sorts_stably_in_memory_and_through_files)
{
    const size_t counts[] = {0, 1, 2, 42, 43, 44, 86, 5000, 30000};
    const size_t memories[] = {1024, 300000, 1 << 20};
    uint64_t seed = 0;
    for (key_words = 0; key_words <= 2; key_words++)
        for (size_t c = 0; c < GT_COUNT(counts); c++)
            for (size_t m = 0; m < 12; m++)
                check_against_qsort(seed += 100000, counts[c], memories[m % 3]);
}

/* Such records are kept only briefly, until one comes too late for that. */
TEST(sorts_a_stream_that_is_nearly_in_order_and_then_strays)
{
    enum { COUNT = 200000, STRAY = 120000 };
    gt_sorter *sorter = gt_sorter_create(sizeof(item), 1, 1 << 20);
    for (int64_t i = 0; i < COUNT; i++)
        *(item *)gt_sorter_room(sorter) = (item){i == STRAY ? 0 : (i ^ 5) / 2, 0, i};
    item last = {-1, 0, 0};
    int64_t sum = 0;
    key_words = 1;
    for (const item *next = gt_sorter_first(sorter); next; next = gt_sorter_next(sorter)) {
        assert_true(by_key_then_position(&last, next) < 0);
        last = *next;
        sum += next->position;
    }
    assert_int_equal(sum, (int64_t)COUNT * (COUNT - 1) / 2);
    gt_sorter_free(sorter);
}

/* On failure the sorter ends the process. */
TEST(needs_no_temporary_folder_for_what_fits_on_one_thread)
{
    enum { COUNT = 1000 };
    setenv("TMPDIR", "/dev/null/absent", 1);
    gt_sorter_share_memory(8);
    key_words = 1;
    check_against_qsort(1, COUNT, COUNT * sizeof(item));
    gt_sorter_share_memory(1);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(sorts_stably_in_memory_and_through_files),
        cmocka_unit_test(sorts_a_stream_that_is_nearly_in_order_and_then_strays),
        cmocka_unit_test(needs_no_temporary_folder_for_what_fits_on_one_thread)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
