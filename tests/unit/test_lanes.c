#include "tests/unit/unit.h"

#include "analysis/gtview/page/lanes.h"

enum { EVENTS = 3000 };

static const gt_lane_key key = {.kind = GT_LANE_MPI};

static void invent(uint64_t seed, gt_item events[EVENTS])
{
    int64_t now_ns = 0;
    for (size_t i = 0; i < EVENTS; i++) {
        int64_t length_ns = draw(&seed, INT64_C(1) << draw(&seed, 16));
        int64_t wait_ns = draw(&seed, 2) * draw(&seed, length_ns + 1);
        now_ns += draw(&seed, 300);
        events[i] = (gt_item){now_ns,
                              now_ns + length_ns,
                              length_ns,
                              wait_ns,
                              now_ns + wait_ns,
                              .count = 1,
                              .name = (uint32_t)i,
                              .late_rank = wait_ns ? (int32_t)i : -1};
        now_ns += length_ns;
    }
}

/* Each item must be the sum of the next few events. */
static void check_item(const gt_lanes *lanes, const gt_item *item, const gt_item *first)
{
    const gt_item *end = first + item->count, *longest = first, *waiter = first;
    int64_t inside_ns = 0, wait_ns = 0;
    for (const gt_item *event = first; event < end; event++) {
        inside_ns += event->inside_ns;
        wait_ns += event->wait_ns;
        longest = event->inside_ns > longest->inside_ns ? event : longest;
        waiter = event->wait_ns > waiter->wait_ns ? event : waiter;
        if (item->count > 1) {
            assert_true(event->inside_ns < lanes->grain_ns);
            assert_false(gt_window_touches(lanes->focus, event->start_ns, event->inside_ns));
        }
    }
    assert_int_equal(item->is_block, item->count > 1);
    assert_int_equal(item->start_ns, first->start_ns);
    assert_int_equal(item->end_ns, end[-1].end_ns);
    assert_int_equal(item->inside_ns, inside_ns);
    assert_int_equal(item->wait_ns, wait_ns);
    assert_int_equal(item->name, longest->name);
    assert_int_equal(item->late_rank, waiter->late_rank);
    assert_int_equal(item->link_ns, waiter->link_ns);
}

static void joins_only_short_events_outside_the_focus_and_loses_nothing(void **state)
{
    (void)state;
    static gt_item events[EVENTS];
    for (uint64_t seed = 1; seed <= 20; seed++) {
        invent(seed * 100000, events);
        gt_interval when = {events[1000].start_ns, events[1100].start_ns};
        gt_window focus = {&when, 1, 1};
        gt_lanes lanes = {&focus, .most_items = 100 * seed};
        for (size_t i = 0; i < EVENTS; i++)
            gt_lanes_add(&lanes, key, events[i]);
        assert_true(lanes.is_reduced);
        assert_int_equal(lanes.lanes.count, 1);
        const gt_lane *lane = lanes.lanes.items;
        assert_in_range(lane->items.count, 100, lanes.most_items + 102);
        const gt_item *next = events;
        for (size_t i = 0; i < lane->items.count; next += lane->items.items[i++].count)
            check_item(&lanes, &lane->items.items[i], next);
        assert_ptr_equal(next, events + EVENTS);
        gt_lanes_free(&lanes);
    }
}

static void puts_what_overlaps_one_level_deeper(void **state)
{
    (void)state;
    static const gt_interval spans[] = {{0, 100}, {10, 50}, {20, 30}, {50, 120}, {100, 110}};
    static const size_t on_level[] = {2, 2, 1};
    gt_lanes lanes = {&(gt_window){0}, .most_items = 10};
    for (size_t i = 0; i < GT_COUNT(spans); i++)
        gt_lanes_add(&lanes, key, (gt_item){spans[i].from_ns, spans[i].to_ns, .count = 1});
    gt_lanes_sort(&lanes);
    assert_false(lanes.is_reduced);
    assert_int_equal(lanes.lanes.count, GT_COUNT(on_level));
    for (size_t level = 0; level < GT_COUNT(on_level); level++)
        assert_int_equal(lanes.lanes.items[level].items.count, on_level[level]);
    gt_lanes_free(&lanes);
}

static void keeps_only_the_focus_where_there_is_no_room(void **state)
{
    (void)state;
    gt_interval when = {1000, 2000};
    gt_lanes lanes = {&(gt_window){&when, 1, 1}, .most_items = 0};
    for (int64_t at_ns = 0; at_ns < 3000; at_ns += 100)
        gt_lanes_add(&lanes, key, (gt_item){at_ns, at_ns + 50, .count = 1});
    assert_true(lanes.is_reduced && lanes.grain_ns == GT_NEVER);
    assert_int_equal(lanes.lanes.items[0].items.count, 10);
    gt_lanes_free(&lanes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(joins_only_short_events_outside_the_focus_and_loses_nothing),
        cmocka_unit_test(puts_what_overlaps_one_level_deeper),
        cmocka_unit_test(keeps_only_the_focus_where_there_is_no_room)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
