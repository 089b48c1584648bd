#include "analysis/gtanalyze/diagnosis/ledger.h"

static void offer_peak(gt_entry_of_rank *entry, gt_interval piece, int64_t ns)
{
    if (gt_length(piece) && ns > entry->peak_ns) {
        entry->peak = piece;
        entry->peak_ns = ns;
    }
}

static uint64_t key_of(gt_deed deed, int rule)
{
    return gt_mix(gt_deed_hash(deed), (uint64_t)rule);
}

static size_t place_of_account(gt_ledger *ledger, int rule, uint32_t range)
{
    ledger->places.value_size = sizeof(size_t);
    size_t *place = gt_map_put(&ledger->places, (uint64_t)range << 8 | (unsigned)rule);
    if (!*place) {
        gt_push(&ledger->accounts, (gt_account){rule, .range = range});
        *place = ledger->accounts.count;
    }
    return *place - 1;
}

/* In a rank's own ledger, `deeds` has their places. */
static gt_claimed_deed *deed_for(gt_rank_ledger *ledger, int rule, gt_deed deed)
{
    ledger->own.deeds.value_size = sizeof(size_t);
    size_t *place = gt_map_put(&ledger->own.deeds, key_of(deed, rule));
    if (!*place) {
        size_t account = place_of_account(&ledger->own, rule, deed.range);
        gt_push(&ledger->deeds, (gt_claimed_deed){rule, deed, .account = account});
        *place = ledger->deeds.count;
    }
    return &ledger->deeds.items[*place - 1];
}

static void add_sightings(gt_rank_ledger *ledger, int rule, const gt_claim *claim,
                          const gt_piece *piece)
{
    ledger->site_places.value_size = sizeof(size_t);
    for (size_t i = 0; i < piece->seen.count && claim->deed.state == piece->cause; i++) {
        gt_sighting seen = piece->seen.items[i];
        uint64_t key = key_of(claim->deed, rule);
        size_t *place = gt_map_put(&ledger->site_places, gt_mix(key, gt_line_hash(seen.site)));
        if (!*place) {
            gt_push(&ledger->sites, (gt_claimed_site){key, {.site = seen.site}});
            *place = ledger->sites.count;
        }
        gt_sighting *sum = &ledger->sites.items[*place - 1].seen;
        double share = (double)claim->ns / (double)(piece->to_ns - piece->from_ns);
        sum->ns += (int64_t)((double)seen.ns * share);
        sum->variance += seen.variance * share * share;
    }
}

void gt_rank_ledger_add(gt_rank_ledger *ledger, int rule, uint32_t gpu, const gt_claim *claim,
                        const gt_piece *piece)
{
    gt_claimed_deed *deed = deed_for(ledger, rule, claim->deed);
    deed->ns += claim->ns;
    deed->last_claim = ledger->claims++;
    gt_account *account = &ledger->own.accounts.items[deed->account];
    if (!account->entries.count || account->entries.items[account->entries.count - 1].gpu != gpu)
        gt_push(&account->entries,
                (gt_entry_of_rank){ledger->rank, gpu, .last_event_ns = GT_UNKNOWN});
    gt_entry_of_rank *entry = &account->entries.items[account->entries.count - 1];
    entry->ns += claim->ns;
    if (claim->event_ns > entry->last_event_ns) {
        entry->last_event_ns = claim->event_ns;
        entry->events++;
        entry->bytes = gt_add_bytes(entry->bytes, claim->bytes);
    }
    if (piece) {
        offer_peak(entry, (gt_interval){piece->from_ns, piece->to_ns}, claim->ns);
        add_sightings(ledger, rule, claim, piece);
    }
}

static int by_last_claim(const void *a, const void *b)
{
    return GT_ORDER(((const gt_claimed_deed *)a)->last_claim,
                    ((const gt_claimed_deed *)b)->last_claim);
}

/* Of equally large deeds, an account names the one that got there first. */
void gt_ledger_absorb(gt_ledger *ledger, gt_rank_ledger *of_rank)
{
    for (size_t i = 0; i < of_rank->own.accounts.count; i++) {
        const gt_account *own = &of_rank->own.accounts.items[i];
        size_t place = place_of_account(ledger, own->rule, own->range);
        for (size_t e = 0; e < own->entries.count; e++)
            gt_push(&ledger->accounts.items[place].entries, own->entries.items[e]);
    }
    ledger->deeds.value_size = sizeof(int64_t);
    gt_sort(&of_rank->deeds, by_last_claim);
    for (size_t i = 0; i < of_rank->deeds.count; i++) {
        const gt_claimed_deed *one = &of_rank->deeds.items[i];
        gt_account *account =
            &ledger->accounts.items[place_of_account(ledger, one->rule, one->deed.range)];
        int64_t deed_ns = *(int64_t *)gt_map_put(&ledger->deeds, key_of(one->deed, one->rule)) +=
            one->ns;
        account->deed = deed_ns > account->deed_ns ? one->deed : account->deed;
        account->deed_ns = gt_max(account->deed_ns, deed_ns);
    }
    for (size_t i = 0; i < of_rank->sites.count; i++)
        gt_leaders_add(&ledger->sites, of_rank->sites.items[i].key, 0,
                       of_rank->sites.items[i].seen);
    gt_ledger_free(&of_rank->own);
    gt_map_clear(&of_rank->site_places);
    free(of_rank->deeds.items);
    free(of_rank->sites.items);
}

const gt_entry_of_rank *gt_largest_entry(const gt_account *account)
{
    const gt_entry_of_rank *largest = account->entries.items;
    for (size_t i = 1; i < account->entries.count; i++)
        largest = account->entries.items[i].ns > largest->ns ? &account->entries.items[i] : largest;
    return largest;
}

static int by_rank(const void *left, const void *right)
{
    const gt_entry_of_rank *a = left, *b = right;
    return a->rank != b->rank ? GT_ORDER(a->rank, b->rank) : GT_ORDER(a->gpu, b->gpu);
}

static void join_entries(gt_account *pool)
{
    gt_sort(&pool->entries, by_rank);
    gt_entry_of_rank *all = pool->entries.items;
    size_t kept = 0;
    for (size_t i = 0; i < pool->entries.count; i++) {
        if (kept && by_rank(&all[kept - 1], &all[i]) == 0) {
            all[kept - 1].ns += all[i].ns;
            offer_peak(&all[kept - 1], all[i].peak, all[i].peak_ns);
            all[kept - 1].events += all[i].events;
            all[kept - 1].bytes = gt_add_bytes(all[kept - 1].bytes, all[i].bytes);
        } else {
            all[kept++] = all[i];
        }
    }
    pool->entries.count = kept;
}

void gt_ledger_pool(gt_ledger *ledger, int64_t least_ns)
{
    gt_account *pools[GT_RULE_COUNT] = {0}, *all = ledger->accounts.items;
    size_t kept = 0;
    for (size_t i = 0; i < ledger->accounts.count; i++) {
        gt_account one = all[i], *pool = pools[one.rule];
        one.deed.site = gt_leader(&ledger->sites, key_of(one.deed, one.rule), one.deed_ns).site;
        bool is_small = gt_largest_entry(&one)->ns < least_ns;
        if (!is_small || !pool) {
            pools[one.rule] = is_small ? &all[kept] : pool;
            all[kept++] = one;
            continue;
        }
        for (size_t e = 0; e < one.entries.count; e++)
            gt_push(&pool->entries, one.entries.items[e]);
        free(one.entries.items);
        pool->is_pooled = true;
        pool->range = 0;
        pool->deed = one.deed_ns > pool->deed_ns ? one.deed : pool->deed;
        pool->deed_ns = gt_max(pool->deed_ns, one.deed_ns);
    }
    ledger->accounts.count = kept;
    for (int rule = 0; rule < GT_RULE_COUNT; rule++)
        if (pools[rule])
            join_entries(pools[rule]);
}

void gt_ledger_free(gt_ledger *ledger)
{
    for (size_t i = 0; i < ledger->accounts.count; i++)
        free(ledger->accounts.items[i].entries.items);
    free(ledger->accounts.items);
    gt_map_clear(&ledger->places);
    gt_map_clear(&ledger->deeds);
    gt_map_clear(&ledger->sites.sums);
}
