#include "util/number.h"
#include "util/race.h"
#include "util/tape.h"

#include <setjmp.h>
#include <stdarg.h>

#include <cmocka.h>

/* Of every length, from none to eight bytes. */
static uint64_t number_at(uint64_t tape, uint64_t index)
{
    uint64_t bits = gt_mix(tape, index);
    return bits % 65 == 64 ? 0 : bits >> bits % 65;
}

static void assert_pair(gt_reel *reel, uint64_t tape, uint64_t index)
{
    gt_pair pair = gt_reel_get(reel);
    assert_true(pair.a == number_at(tape, 2 * index) && pair.b == number_at(tape, 2 * index + 1));
}

/* Together they are 40 MB, which is more than stays in memory. */
static void tapes_give_back_what_they_got(void **state)
{
    (void)state;
    enum { TAPES = 40, PAIRS = 100000, MARKS = 100 };
    gt_shelf *shelf = gt_shelf_create(10000);
    gt_tape *tapes = gt_alloc(TAPES, sizeof *tapes);
    uint64_t marks[MARKS];
    for (uint64_t i = 0; i < PAIRS; i++)
        for (uint64_t t = 0; t < TAPES; t++) {
            tapes[t].shelf = shelf;
            if (!t && i % (PAIRS / MARKS) == 0)
                marks[i / (PAIRS / MARKS)] = gt_tape_place(&tapes[t]);
            gt_tape_put(&tapes[t], number_at(t, 2 * i), number_at(t, 2 * i + 1));
        }
    for (uint64_t t = 0; t < TAPES; t++) {
        gt_tape_seal(&tapes[t]);
        assert_non_null(tapes[t].chunks.items[0].bytes);
        assert_null(tapes[t].chunks.items[tapes[t].chunks.count - 1].bytes);
        gt_reel reel = {.tape = &tapes[t]};
        for (uint64_t i = 0; i < PAIRS; i++)
            assert_pair(&reel, t, i);
        assert_false(gt_reel_has_more(&reel));
    }
    gt_reel reel = {.tape = &tapes[0]};
    for (uint64_t mark = MARKS; mark-- > 0;) {
        gt_reel_seek(&reel, marks[mark]);
        assert_pair(&reel, 0, mark * (PAIRS / MARKS));
    }
    gt_reel_close(&reel);
    gt_tapes_free(tapes, TAPES);
    gt_shelf_free(shelf);
}

static void steps_lead_back_to_any_value(void **state)
{
    (void)state;
    const int64_t values[] = {0, 1, -1, 1000, INT64_MAX, INT64_MIN};
    for (size_t i = 0; i < GT_COUNT(values); i++)
        for (size_t j = 0; j < GT_COUNT(values); j++)
            assert_int_equal(gt_step_from(values[j], gt_step_to(values[i], values[j])), values[i]);
    assert_true(gt_step_to(999, 1000) < 3 && gt_step_to(1001, 1000) < 3);
}

static void the_first_of_the_least_leads(void **state)
{
    (void)state;
    int64_t keys[13];
    for (size_t runners = 1; runners <= GT_COUNT(keys); runners++) {
        gt_race race = gt_race_create(runners);
        for (size_t turn = 0; turn < 200; turn++) {
            size_t runner = turn < runners ? turn : gt_mix(runners, turn) % runners, least = 0;
            keys[runner] = (int64_t)(gt_mix(turn, runners) % 5) - 2;
            gt_race_set(&race, runner, keys[runner]);
            for (size_t i = 0; i < runners && i <= turn; i++)
                least = keys[i] < keys[least] ? i : least;
            assert_int_equal(gt_race_leader(&race).runner, least);
            assert_int_equal(gt_race_leader(&race).key, keys[least]);
        }
        free(race.entries);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(tapes_give_back_what_they_got),
                                       cmocka_unit_test(steps_lead_back_to_any_value),
                                       cmocka_unit_test(the_first_of_the_least_leads)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
