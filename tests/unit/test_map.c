#include "tests/unit/unit.h"

#include "util/intern.h"

#include <stdio.h>

TEST(map_behaves_like_an_array)
{
    enum { KEYS = 300 };
    int64_t model[KEYS] = {0};
    gt_map map = GT_MAP_OF(int64_t);
    uint64_t seed = 1;
    for (int step = 1; step < 200000; step++) {
        /* Spaced like pointers, which is what MPI handles are. */
        int64_t index = draw(&seed, KEYS);
        uint64_t key = (uint64_t)index * 4096;
        const int64_t *found = gt_map_get(&map, key);
        assert_int_equal(found ? *found : 0, model[index]);
        if (draw(&seed, 2)) {
            int64_t *value = gt_map_put(&map, key);
            assert_int_equal(*value, model[index]);
            *value = model[index] = step;
        } else {
            gt_map_remove(&map, key);
            model[index] = 0;
        }
    }
    int64_t balance = 0;
    size_t position = 0, present = 0;
    for (size_t i = 0; i < KEYS; i++) {
        balance += model[i];
        present += model[i] != 0;
    }
    for (const int64_t *value; (value = gt_map_next(&map, &position));)
        balance -= *value;
    assert_int_equal(balance, 0);
    assert_int_equal(map.count, present);
    gt_map_clear(&map);
    assert_null(gt_map_get(&map, 0));
}

TEST(pool_numbers_texts_in_order_of_first_use)
{
    gt_pool pool = {0};
    char text[32];
    for (int round = 0; round < 2; round++)
        for (int i = 0; i < 5000; i++) {
            int length = snprintf(text, sizeof text, "step %d", i);
            assert_int_equal(gt_pool_intern(&pool, text, (size_t)length), i);
        }
    assert_string_equal(gt_pool_text(&pool, 42), "step 42");
    assert_int_equal(gt_pool_intern(&pool, "step 42", 6), 4);
    assert_int_equal(gt_pool_intern(&pool, "", 0), 5000);
    gt_pool_clear(&pool);
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(map_behaves_like_an_array),
                                       cmocka_unit_test(pool_numbers_texts_in_order_of_first_use)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
