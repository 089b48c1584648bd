#include "merge/clocks/links.h"

/* The error at a change of drift grows with the length of a bin. It is this, within the limits. */
#define BIN_LENGTH (100 * GT_MS)
enum { FEWEST_BINS = 256, MOST_BINS = 4096, BINS_IN_ALL = 1 << 18, BINS_IF_CROWDED = 6 };

static uint64_t pair_of(uint32_t one, uint32_t other)
{
    return one < other ? (uint64_t)one << 32 | other : (uint64_t)other << 32 | one;
}

/* Adds what `more` says of a link, which may be new. */
static void widen(gt_links *links, const gt_link *more)
{
    size_t *position = gt_map_put(&links->by_pair, pair_of(more->low, more->high));
    if (!*position) {
        gt_push(&links->list, *more);
        *position = links->list.count;
    }
    gt_link *link = &links->list.items[*position - 1];
    link->flows[0] |= more->flows[0];
    link->flows[1] |= more->flows[1];
    link->first_ns = gt_min(link->first_ns, more->first_ns);
    link->last_ns = gt_max(link->last_ns, more->last_ns);
}

gt_link *gt_link_of(const gt_links *links, uint32_t one, uint32_t other)
{
    const size_t *position = gt_map_get(&links->by_pair, pair_of(one, other));
    return position ? &links->list.items[*position - 1] : NULL;
}

static void find_own(gt_links *links, const gt_clocks *clocks, gt_sorter *precedences)
{
    gt_link *link = NULL;
    for (const gt_precedence *p = gt_sorter_first(precedences); p;
         p = gt_sorter_next(precedences)) {
        uint32_t low = (uint32_t)gt_min(p->before, p->after), high = p->before ^ p->after ^ low;
        if (!link || link->low != low || link->high != high) {
            widen(links, &(gt_link){low, high, .first_ns = GT_NEVER, .last_ns = -GT_NEVER,
                                    .origin = p->origin});
            link = gt_link_of(links, low, high);
        }
        const gt_clock *clock = &clocks->items[high];
        int64_t time_ns =
            gt_clamp(gt_time_on_high(p), clock->captured_from_ns, clock->captured_to_ns);
        link->flows[p->before == high] = true;
        link->first_ns = gt_min(link->first_ns, time_ns);
        link->last_ns = gt_max(link->last_ns, time_ns);
    }
}

/* A link as one worker found it, at its place in the order of all precedences. */
typedef struct {
    int64_t origin;
    gt_link link;
} finding;

static void take_findings(void *findings, size_t from, gt_parcel *parcel)
{
    (void)from;
    while (gt_parcel_has_more(parcel)) {
        const gt_link *link = gt_parcel_take(parcel, sizeof *link);
        gt_sorter_add(findings, &(finding){link->origin, *link});
    }
}

static void list_all(gt_links *links, gt_sorter *findings)
{
    links->list.count = 0;
    gt_map_clear(&links->by_pair);
    for (const finding *one = gt_sorter_first(findings); one; one = gt_sorter_next(findings))
        widen(links, &one->link);
    for (size_t i = 0; i < links->list.count; i++) {
        gt_link *link = &links->list.items[i];
        gt_push(&links->of_clock[link->low], i);
        gt_push(&links->of_clock[link->high], i);
        int64_t wanted =
            gt_clamp((link->last_ns - link->first_ns) / BIN_LENGTH, FEWEST_BINS, MOST_BINS);
        link->bin_count =
            (size_t)gt_clamp(BINS_IN_ALL / (int64_t)links->list.count, BINS_IF_CROWDED, wanted);
    }
}

static void put_links(gt_parcel *parcel, const gt_links *links)
{
    gt_parcel_put(parcel, links->list.items, links->list.count * sizeof *links->list.items);
}

void gt_links_find(gt_links *links, const gt_clocks *clocks, gt_sorter *precedences, gt_team *team)
{
    *links = (gt_links){.by_pair = GT_MAP_OF(size_t),
                        .clock_count = clocks->count,
                        .of_clock = gt_alloc(clocks->count, sizeof *links->of_clock)};
    find_own(links, clocks, precedences);
    gt_parcel parcel = {0};
    put_links(&parcel, links);
    gt_sorter *findings = gt_sorter_create(sizeof(finding), 1, GT_SORTER_MEMORY);
    gt_team_gather(team, &parcel, take_findings, findings);
    if (gt_is_chief(team)) {
        list_all(links, findings);
        put_links(&parcel, links);
    }
    gt_sorter_free(findings);
    gt_team_broadcast(team, &parcel);
    while (gt_parcel_has_more(&parcel)) {
        const gt_link *whole = gt_parcel_take(&parcel, sizeof *whole);
        gt_link *link = gt_link_of(links, whole->low, whole->high);
        if (!link)
            continue;
        *link = *whole;
        link->bins = gt_resize(NULL, 2 * link->bin_count, sizeof *link->bins);
    }
    gt_parcel_clear(&parcel);
}

gt_indices gt_links_reach(const gt_links *links, size_t start, gt_way way, const bool *barred)
{
    bool *seen = gt_alloc(links->clock_count, sizeof *seen);
    gt_indices reached = {0};
    gt_push(&reached, start);
    seen[start] = true;
    for (size_t next = 0; next < reached.count; next++) {
        size_t clock = reached.items[next];
        for (size_t i = 0; i < links->of_clock[clock].count; i++) {
            const gt_link *link = &links->list.items[links->of_clock[clock].items[i]];
            size_t other = gt_link_other(link, clock);
            size_t sender = way == GT_WITH_TRAFFIC ? clock : other;
            if (!link->flows[sender == link->high] || link->is_contradictory || seen[other] ||
                (barred && barred[other]))
                continue;
            seen[other] = true;
            gt_push(&reached, other);
        }
    }
    free(seen);
    return reached;
}

void gt_links_free(gt_links *links)
{
    for (size_t i = 0; i < links->list.count; i++)
        free(links->list.items[i].bins);
    free(links->list.items);
    for (size_t c = 0; c < links->clock_count; c++)
        free(links->of_clock[c].items);
    free(links->of_clock);
    gt_map_clear(&links->by_pair);
}
