#include "analysis/gtview/page/lanes.h"

/* Deeper items share the last level. Beyond the coarsest grain, three days, joining has failed. */
enum { LEVELS = 16, FIRST_GRAIN_NS = 256 };
#define COARSEST_NS (INT64_C(1) << 48)

static bool can_join(const gt_item *item, int64_t grain_ns)
{
    return !item->is_in_focus && (item->is_block || item->end_ns - item->start_ns < grain_ns);
}

static gt_item as_block(const gt_item *item)
{
    if (item->is_block)
        return *item;
    int64_t length_ns = item->end_ns - item->start_ns;
    int64_t wait_ns = length_ns > 0 ? gt_scale(item->wait_ns, item->inside_ns, length_ns) : 0;
    gt_item block = *item;
    block.is_block = true;
    block.wait_ns = wait_ns - item->comm_wait_ns;
    block.inside_ns = item->is_state ? length_ns : item->inside_ns;
    block.longest_ns = length_ns;
    block.longest_wait_ns = item->late_rank < 0 ? 0 : wait_ns;
    block.bytes = GT_UNKNOWN;
    memset(block.facts, 0, sizeof block.facts);
    block.name = item->samples ? 0 : item->name;
    block.stack = block.samples = block.other_samples = 0;
    return block;
}

static void join(gt_item *last, const gt_item *item)
{
    gt_item before = as_block(last), next = as_block(item);
    const gt_item *waiter = next.longest_wait_ns > before.longest_wait_ns ? &next : &before;
    *last = next.longest_ns > before.longest_ns ? next : before;
    last->longest_wait_ns = waiter->longest_wait_ns;
    last->late_rank = waiter->late_rank;
    last->link_ns = waiter->link_ns;
    last->root = waiter->root;
    last->start_ns = before.start_ns;
    last->end_ns = gt_max(before.end_ns, next.end_ns);
    last->inside_ns = before.inside_ns + next.inside_ns;
    last->wait_ns = before.wait_ns + next.wait_ns;
    last->busy_ns = before.busy_ns + next.busy_ns;
    last->comm_wait_ns = before.comm_wait_ns + next.comm_wait_ns;
    last->count = before.count + next.count;
}

static void append(gt_lanes *lanes, gt_lane *lane, gt_item item)
{
    int64_t grain_ns = lanes->grain_ns;
    gt_item *last = lane->items.count ? &lane->items.items[lane->items.count - 1] : NULL;
    if (grain_ns == GT_NEVER && !item.is_in_focus) {
        lanes->is_reduced = true;
    } else if (grain_ns && last && can_join(last, grain_ns) && can_join(&item, grain_ns) &&
               (last->start_ns & -grain_ns) == (item.start_ns & -grain_ns)) {
        join(last, &item);
        lanes->is_reduced = true;
    } else {
        gt_push(&lane->items, item);
        lanes->items += !item.is_in_focus;
    }
}

bool gt_lanes_coarsen(gt_lanes *lanes)
{
    if (lanes->grain_ns == GT_NEVER)
        return false;
    lanes->grain_ns =
        lanes->grain_ns < COARSEST_NS ? gt_max(2 * lanes->grain_ns, FIRST_GRAIN_NS) : GT_NEVER;
    lanes->items = 0;
    for (gt_lane *lane = lanes->lanes.items; lane < lanes->lanes.items + lanes->lanes.count;
         lane++) {
        size_t count = lane->items.count;
        lane->items.count = 0;
        for (size_t i = 0; i < count; i++)
            append(lanes, lane, lane->items.items[i]);
        lane->items.capacity = lane->items.count + 1;
        lane->items.items = gt_resize(lane->items.items, lane->items.capacity, sizeof(gt_item));
    }
    return true;
}

static gt_lane *lane_of(gt_lanes *lanes, gt_lane_key key)
{
    lanes->places.value_size = sizeof(size_t);
    size_t *place = gt_map_put(
        &lanes->places, gt_mix(gt_mix(key.kind * LEVELS + key.level, key.owner), key.stream));
    if (!*place) {
        gt_push(&lanes->lanes, (gt_lane){key, .end_ns = -GT_NEVER});
        *place = lanes->lanes.count;
    }
    return &lanes->lanes.items[*place - 1];
}

void gt_lanes_add(gt_lanes *lanes, gt_lane_key key, gt_item item)
{
    gt_lane *lane = lane_of(lanes, key);
    while (key.kind >= GT_LANE_RANGES && lane->end_ns > item.start_ns && ++key.level < LEVELS)
        lane = lane_of(lanes, key);
    lane->end_ns = gt_max(lane->end_ns, item.end_ns);
    item.is_in_focus = gt_window_touches(lanes->focus, item.start_ns, item.end_ns - item.start_ns);
    append(lanes, lane, item);
    gt_lanes_limit(lanes, lanes->most_items);
}

void gt_lanes_limit(gt_lanes *lanes, size_t most_items)
{
    lanes->most_items = most_items;
    while (lanes->items > most_items && gt_lanes_coarsen(lanes))
        continue;
}

void gt_lanes_absorb(gt_lanes *lanes, gt_lanes *other)
{
    for (size_t i = 0; i < other->lanes.count; i++)
        gt_push(&lanes->lanes, other->lanes.items[i]);
    other->lanes.count = 0;
    gt_lanes_free(other);
}

/* The GPUs' states, the path, each thread's rows, and then the streams. */
static int section_of(gt_lane_kind kind)
{
    return kind > GT_LANE_RANGES && kind < GT_LANE_STREAM ? GT_LANE_RANGES : (int)kind;
}

static int by_place(const void *left, const void *right)
{
    const gt_lane_key *a = left, *b = right;
    int order = GT_ORDER(section_of(a->kind), section_of(b->kind));
    order = order ? order : GT_ORDER(a->owner, b->owner);
    order = order ? order : GT_ORDER(a->kind, b->kind);
    order = order ? order : GT_ORDER(a->stream, b->stream);
    return order ? order : GT_ORDER(a->level, b->level);
}

void gt_lanes_sort(gt_lanes *lanes)
{
    gt_sort(&lanes->lanes, by_place);
    gt_map_clear(&lanes->places);
}

void gt_lanes_free(gt_lanes *lanes)
{
    for (size_t i = 0; i < lanes->lanes.count; i++)
        free(lanes->lanes.items[i].items.items);
    free(lanes->lanes.items);
    gt_map_clear(&lanes->places);
}
