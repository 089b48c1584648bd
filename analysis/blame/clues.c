#include "analysis/blame/clues.h"

#include "util/sorter.h"

enum { MOST_HELD = 1 << 17 };

struct gt_clues {
    const gt_catalogue *all;
    uint32_t waits_for_it;  /* the id, among a history's sightings, that counts those for a lane */
    unsigned *insights;     /* by rank */
    GT_VECTOR(bool) blamed; /* by deed, in the wait at hand */
    gt_map held;            /* of gt_clue */
    gt_sorter *spilled;
};

gt_clues *gt_clues_create(const gt_events *events, size_t stretch)
{
    const gt_query *query = events->scope.query;
    gt_clues *clues = gt_alloc(1, sizeof *clues);
    *clues =
        (gt_clues){&events->all, (uint32_t)(2 * events->all.spots.count + stretch),
                   gt_alloc(query->rank_count, sizeof *clues->insights), .held = GT_MAP_OF(gt_clue),
                   .spilled = gt_sorter_create(sizeof(gt_clue), 3, GT_SORTER_MEMORY)};
    for (size_t i = 0; i < query->rank_count; i++)
        clues->insights[i] = gt_rank_insight(query, &query->ranks[i]);
    while (clues->blamed.count < events->all.deeds.count)
        gt_push(&clues->blamed, false);
    return clues;
}

static int64_t root_key(int32_t rank, gt_deed deed)
{
    return (int64_t)gt_mix(gt_deed_hash(deed), (uint64_t)rank);
}

static gt_clue *clue_for(gt_clues *clues, int32_t rank, uint32_t deed, uint32_t spot)
{
    gt_deed what = clues->all->deeds.items[deed];
    int64_t root = root_key(rank, what);
    gt_clue *clue = gt_map_put(&clues->held, gt_mix((uint64_t)root, spot));
    if (!clue->root) {
        gt_site site = clues->all->spots.items[spot].site;
        uint64_t unit = what.state == GT_CAUSE_HOST || site.is_awaited ? gt_function_hash(site)
                                                                       : gt_line_hash(site);
        *clue = (gt_clue){root, (int64_t)unit, spot, .site = site};
    }
    return clue;
}

static void spill(gt_clues *clues)
{
    size_t position = 0;
    for (const gt_clue *clue; (clue = gt_map_next(&clues->held, &position));)
        gt_sorter_add(clues->spilled, clue);
    gt_map_clear(&clues->held);
}

/* One rank's part in a comparison. */
typedef struct {
    gt_party party;
    size_t first;
    double weight;  /* of its time; below 0 for the waiting rank */
    double repeats; /* by which the variance grows, as its samples are used again */
} side;

static void add_side(gt_clues *clues, int32_t root_rank, side of)
{
    const gt_history *history = of.party.history;
    double noise = of.weight * of.weight * of.repeats;
    for (size_t i = of.first; i < history->count; i++) {
        const gt_shares *shares = &history->items[i].sighted.shares;
        for (size_t s = 0; s < shares->count; s++) {
            gt_share share = shares->items[s];
            if (share.lane != of.party.lane || share.id / 2 >= clues->all->spots.count)
                continue;
            const gt_spot *spot = &clues->all->spots.items[share.id / 2];
            if (!clues->blamed.items[spot->deed])
                continue;
            gt_clue *clue = clue_for(clues, root_rank, spot->deed, share.id / 2);
            if (share.id % 2) {
                clue->variance += noise * (double)share.ns * GT_US * GT_US;
                continue;
            }
            clue->excess_ns += of.weight * (double)share.ns;
            clue->late_ns += of.weight > 0 ? of.weight * (double)share.ns : 0;
            clue->line_variance += noise * (double)share.ns * (double)spot->period_ns;
        }
    }
}

static int64_t sum_since(gt_party party, size_t first, bool is_sighted, uint32_t id)
{
    int64_t sum = 0;
    for (size_t i = first; i < party.history->count; i++) {
        const gt_stretch *at = &party.history->items[i];
        const gt_shares *shares = is_sighted ? &at->sighted.shares : &at->done.shares;
        for (size_t s = 0; s < shares->count; s++)
            if (shares->items[s].lane == party.lane && shares->items[s].id == id)
                sum += shares->items[s].ns;
    }
    return sum;
}

void gt_clues_add(gt_clues *clues, const gt_excess *excess, const gt_wait *wait, gt_charge charge,
                  gt_party waiter, gt_party late)
{
    int64_t counted_ns = gt_max(charge.mpi_wait_ns + charge.comm_wait_ns, charge.held_ns);
    double weight = (double)counted_ns / (double)excess->total_ns;
    /* A waiting rank that was not looked into may have done any of the same. */
    bool is_blind = clues->insights[wait->late] & ~clues->insights[wait->rank];
    bool has_any = false;
    for (size_t i = 0; i < excess->blamed.count && counted_ns; i++) {
        gt_share deed = excess->blamed.items[i];
        if (!gt_has_sites(clues->all->deeds.items[deed.id].state))
            continue;
        has_any = clues->blamed.items[deed.id] = true;
        int64_t unseen_ns = is_blind ? sum_since(waiter, excess->waiter_first, false, deed.id) : 0;
        gt_clue *whole = clue_for(clues, late.rank, deed.id, 0);
        whole->excess_ns += weight * (double)deed.ns;
        whole->doubt_ns += weight * (double)(excess->doubt_ns + unseen_ns);
    }
    if (!has_any)
        return;
    /* Samples that n waits share have n * n times the variance, which is the sum of these. */
    int64_t repeats = 1 + 2 * sum_since(late, excess->late_first, true, clues->waits_for_it);
    add_side(clues, late.rank, (side){late, excess->late_first, weight, (double)repeats});
    if (!is_blind)
        add_side(clues, late.rank, (side){waiter, excess->waiter_first, -weight, 1});
    gt_history_sight(late.history, (gt_share){late.lane, clues->waits_for_it, 1});
    for (size_t i = 0; i < excess->blamed.count; i++)
        clues->blamed.items[excess->blamed.items[i].id] = false;
    if (clues->held.count > MOST_HELD)
        spill(clues);
}

gt_map gt_clues_judge(gt_clues *clues)
{
    spill(clues);
    gt_sorter *spilled = clues->spilled;
    gt_map splits = GT_MAP_OF(gt_site_split);
    GT_VECTOR(gt_clue) own = {0};
    for (const gt_clue *clue = gt_sorter_first(spilled); clue; own.count = 0) {
        int64_t root = clue->root;
        for (; clue && clue->root == root; clue = gt_sorter_next(spilled))
            if (own.count && own.items[own.count - 1].spot == clue->spot)
                gt_clue_join(&own.items[own.count - 1], clue);
            else
                gt_push(&own, *clue);
        *(gt_site_split *)gt_map_put(&splits, (uint64_t)root) = gt_split_by(own.items, own.count);
    }
    free(own.items);
    gt_sorter_free(spilled);
    free(clues->blamed.items);
    free(clues->insights);
    free(clues);
    return splits;
}

const gt_site_split *gt_sites_of(const gt_map *splits, const gt_root *root)
{
    const gt_site_split *split =
        splits->count ? gt_map_get(splits, (uint64_t)root_key(root->rank, root->deed)) : NULL;
    return split && split->count ? split : NULL;
}

void gt_site_splits_free(gt_map *splits)
{
    size_t position = 0;
    for (gt_site_split *split; (split = gt_map_next(splits, &position));)
        free(split->items);
    gt_map_clear(splits);
}
