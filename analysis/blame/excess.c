#include "analysis/blame/excess.h"

#include <string.h>

enum { MOST_PASSED_ON = 32 };

gt_excess gt_excess_create(const gt_events *events)
{
    gt_excess excess = {events, .root_ids = GT_MAP_OF(uint32_t)};
    gt_push(&excess.roots, (gt_root){-1, .deed.state = GT_STATE_SCATTERED});
    return excess;
}

void gt_excess_free(gt_excess *excess)
{
    gt_map_clear(&excess->root_ids);
    free(excess->roots.items);
    free(excess->deeds.by_id.items);
    free(excess->deeds.used.items);
    free(excess->passed.by_id.items);
    free(excess->passed.used.items);
    free(excess->parts.items);
    free(excess->blamed.items);
}

static int64_t *sum_for(gt_balance *balance, uint32_t id)
{
    while (balance->by_id.count <= id)
        gt_push(&balance->by_id, 0);
    if (!balance->by_id.items[id])
        gt_push(&balance->used, id);
    return &balance->by_id.items[id];
}

static int64_t take(gt_balance *balance, uint32_t id)
{
    int64_t *sum = sum_for(balance, id), ns = *sum;
    *sum = 0;
    return ns;
}

/* Moves what exceeds `least_ns` to the end of `to`, clears the rest, and returns the total. */
static int64_t take_surplus(gt_balance *balance, int64_t least_ns, gt_shares *to)
{
    int64_t total_ns = 0;
    for (size_t i = 0; i < balance->used.count; i++) {
        uint32_t id = balance->used.items[i];
        int64_t ns = balance->by_id.items[id] - least_ns;
        balance->by_id.items[id] = 0;
        if (ns > 0) {
            gt_push(to, (gt_share){GT_ROOT_LANE, id, ns});
            total_ns += ns;
        }
    }
    balance->used.count = 0;
    return total_ns;
}

/* Returns the total of the roots. */
static int64_t add_since(gt_excess *excess, gt_party party, size_t first, int64_t sign)
{
    int64_t roots_ns = 0;
    for (size_t i = first; i < party.history->count; i++) {
        const gt_shares *shares = &party.history->items[i].done.shares;
        for (size_t s = 0; s < shares->count; s++) {
            gt_share share = shares->items[s];
            if (share.lane == party.lane)
                *sum_for(&excess->deeds, share.id) += sign * share.ns;
            if (share.lane == GT_ROOT_LANE) {
                *sum_for(&excess->passed, share.id) += sign * share.ns;
                roots_ns += share.ns;
            }
        }
    }
    return roots_ns;
}

/* A rank's roots are those of all its lanes, and count only as far as this lane has waited. */
static void add_waiter(gt_excess *excess, gt_party waiter, size_t first, int64_t wait_ns)
{
    int64_t roots_ns = add_since(excess, waiter, first, -1);
    int64_t *earlier_ns = sum_for(&excess->deeds, GT_DEED_WAITS);
    *earlier_ns = gt_min(*earlier_ns + wait_ns, 0);
    for (size_t i = 0; i < excess->passed.used.count && -*earlier_ns < roots_ns; i++) {
        int64_t *ns = &excess->passed.by_id.items[excess->passed.used.items[i]];
        *ns = gt_scale(*ns, -*earlier_ns, gt_max(roots_ns, 1));
    }
}

static uint32_t id_of(gt_excess *excess, gt_root root)
{
    uint64_t key = gt_mix(gt_deed_hash(root.deed),
                          (uint64_t)root.rank << 8 | (unsigned)root.origin << 1 | root.is_chained);
    uint32_t *id = gt_map_put(&excess->root_ids, key);
    if (!*id) {
        *id = (uint32_t)excess->roots.count;
        gt_push(&excess->roots, root);
    }
    return *id;
}

/* Keeps their proportions, and their sum exact. */
static void scale(gt_share *shares, size_t count, int64_t from_ns, int64_t to_ns)
{
    for (int64_t i = 0, sum_ns = 0, given_ns = 0; i < (int64_t)count && from_ns > 0; i++) {
        sum_ns += shares[i].ns;
        shares[i].ns = gt_scale(sum_ns, to_ns, from_ns) - given_ns;
        given_ns += shares[i].ns;
    }
}

/* The late rank's waiting goes to the roots that held it up more than they did the waiting one. */
static int64_t pass_on(gt_excess *excess, int64_t waited_ns)
{
    gt_shares *parts = &excess->parts;
    size_t own = excess->own_parts;
    int64_t total_ns = take_surplus(&excess->passed, 0, parts);
    if (!total_ns || waited_ns <= 0) {
        parts->count = own;
        return 0;
    }
    gt_shares passed = {parts->items + own, parts->count - own, parts->count - own};
    if (passed.count > MOST_PASSED_ON)
        gt_shares_tidy(&passed, MOST_PASSED_ON);
    scale(passed.items, passed.count, total_ns, waited_ns);
    parts->count = own + passed.count;
    return waited_ns;
}

static bool follows_same_range(const gt_excess *excess, gt_share own, uint32_t range)
{
    int64_t same_ns = 0;
    for (size_t i = excess->own_parts; i < excess->parts.count; i++) {
        const gt_root *root = &excess->roots.items[excess->parts.items[i].id];
        if (root->deed.range == range && root->origin != GT_ORIGIN_MEETING)
            same_ns += excess->parts.items[i].ns;
    }
    return same_ns > own.ns / 2;
}

void gt_excess_split(gt_excess *excess, const gt_wait *wait, gt_party waiter, gt_party late)
{
    int64_t wait_ns = gt_max(wait->wait_ns, 1);
    gt_history_common(waiter.history, late.history, wait->start_ns, &excess->waiter_first,
                      &excess->late_first);
    add_waiter(excess, waiter, excess->waiter_first, wait_ns);
    add_since(excess, late, excess->late_first, 1);

    /* Where less is known of the waiting rank, it may have done any of the same. */
    int64_t unknown_ns = take(&excess->deeds, GT_DEED_UNKNOWN), doubt_ns = gt_max(-unknown_ns, 0);
    int64_t waited_ns = gt_max(take(&excess->deeds, GT_DEED_WAITS) - doubt_ns, 0);
    gt_shares *parts = &excess->parts;
    parts->count = 0;
    int64_t explained_ns = take_surplus(&excess->deeds, doubt_ns, parts);
    int64_t total_ns = gt_max(explained_ns + waited_ns + gt_max(unknown_ns, 0), wait_ns);
    excess->blamed.count = 0;
    for (size_t i = 0; i < parts->count && excess->events->scope.has_sites; i++)
        gt_push(&excess->blamed, parts->items[i]);
    excess->total_ns = total_ns;
    excess->doubt_ns = doubt_ns;
    gt_push(parts, (gt_share){GT_ROOT_LANE, GT_DEED_UNKNOWN, 0});
    excess->own_parts = parts->count;
    explained_ns += pass_on(excess, waited_ns);
    parts->items[excess->own_parts - 1].ns = total_ns - explained_ns;

    for (size_t i = 0; i < excess->own_parts; i++) {
        gt_share *own = &parts->items[i];
        gt_root root = {late.rank, excess->events->all.deeds.items[own->id], wait->origin, false};
        root.is_chained =
            root.origin != GT_ORIGIN_MEETING && follows_same_range(excess, *own, root.deed.range);
        own->id = id_of(excess, root);
    }
    scale(parts->items, parts->count, total_ns, wait_ns);
}
