#include "merge/links.h"

#include "trace/schema.h"
#include "util/progress.h"

/* The error at a change of drift grows with the length of a bin. It is this, within the limits. */
#define BIN_LENGTH (100 * GT_MS)
enum { FEWEST_BINS = 256, MOST_BINS = 4096, BINS_IN_ALL = 1 << 18, BINS_IF_CROWDED = 6 };

static int64_t time_on_high(const gt_precedence *precedence)
{
    return precedence->before < precedence->after ? precedence->after_ns : precedence->before_ns;
}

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

/* NULL if this worker has none. */
static gt_link *link_of(const gt_links *links, uint32_t one, uint32_t other)
{
    const size_t *position = gt_map_get(&links->by_pair, pair_of(one, other));
    return position ? &links->list.items[*position - 1] : NULL;
}

static void find_own(gt_links *links, const gt_clocks *clocks)
{
    gt_link *link = NULL;
    for (const gt_precedence *p = gt_sorter_first(links->precedences); p;
         p = gt_sorter_next(links->precedences)) {
        uint32_t low = (uint32_t)gt_min(p->before, p->after), high = p->before ^ p->after ^ low;
        if (!link || link->low != low || link->high != high) {
            widen(links, &(gt_link){low, high, .first_ns = GT_NEVER, .last_ns = -GT_NEVER,
                                    .origin = p->origin});
            link = link_of(links, low, high);
        }
        const gt_clock *clock = &clocks->items[high];
        int64_t time_ns = gt_clamp(time_on_high(p), clock->captured_from_ns, clock->captured_to_ns);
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
                        .of_clock = gt_alloc(clocks->count, sizeof *links->of_clock),
                        .precedences = precedences,
                        .team = team};
    find_own(links, clocks);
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
        gt_link *link = link_of(links, whole->low, whole->high);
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

/* The first and the last bin take what lies outside the capture. */
static size_t bin_at(const gt_link *link, int64_t time_ns)
{
    if (time_ns < link->first_ns)
        return 0;
    if (time_ns > link->last_ns)
        return link->bin_count - 1;
    return 1 + (size_t)gt_scale(time_ns - link->first_ns, (int64_t)link->bin_count - 2,
                                link->last_ns - link->first_ns + 1);
}

static gt_bin *bin_of(const gt_link *link, const gt_precedence *precedence)
{
    return &link->bins[(precedence->before == link->low ? 0 : link->bin_count) +
                       bin_at(link, time_on_high(precedence))];
}

static void select_own(gt_links *links, const gt_clocks *clocks)
{
    for (size_t i = 0; i < links->list.count; i++)
        for (size_t b = 0; b < 2 * links->list.items[i].bin_count; b++)
            links->list.items[i].bins[b].slack_ns = GT_NEVER;
    const gt_link *link = NULL;
    uint64_t passed = 0;
    for (const gt_precedence *p = gt_sorter_first(links->precedences); p;
         p = gt_sorter_next(links->precedences)) {
        if (!link || pair_of(p->before, p->after) != pair_of(link->low, link->high))
            link = link_of(links, p->before, p->after);
        gt_bin *bin = bin_of(link, p);
        int64_t slack_ns = gt_slack(clocks, p);
        if (slack_ns < bin->slack_ns)
            *bin = (gt_bin){*p, slack_ns};
        if (++passed % GT_BLOCK_ROWS == 0)
            gt_progress_add(0);
    }
}

/* Of equally tight ones, the first in order counts. */
static void take_bins(void *context, size_t from, gt_parcel *parcel)
{
    (void)from;
    while (gt_parcel_has_more(parcel)) {
        const gt_bin *other = gt_parcel_take(parcel, sizeof *other);
        const gt_precedence *p = &other->precedence;
        gt_bin *bin = bin_of(link_of(context, p->before, p->after), p);
        if (other->slack_ns < bin->slack_ns ||
            (other->slack_ns == bin->slack_ns && p->origin < bin->precedence.origin))
            *bin = *other;
    }
}

static void select_together(gt_links *links, const gt_clocks *clocks)
{
    select_own(links, clocks);
    gt_parcel parcel = {0};
    for (size_t i = 0; i < links->list.count && !gt_is_chief(links->team); i++) {
        const gt_link *link = &links->list.items[i];
        for (size_t b = 0; b < 2 * link->bin_count; b++)
            if (link->bins[b].slack_ns != GT_NEVER)
                gt_parcel_put(&parcel, &link->bins[b], sizeof *link->bins);
    }
    gt_team_gather(links->team, &parcel, take_bins, links);
}

static void tell_clocks(gt_team *team, const gt_clocks *clocks, bool are_final)
{
    gt_parcel parcel = {0};
    gt_parcel_put_number(&parcel, are_final);
    for (size_t c = 0; c < clocks->count && team->size > 1; c++) {
        gt_parcel_put(&parcel, &clocks->items[c], sizeof *clocks->items);
        gt_parcel_put_vector(&parcel, &clocks->items[c].curve);
    }
    gt_team_broadcast(team, &parcel);
    gt_parcel_clear(&parcel);
}

/* Gives whether they are final. */
static bool hear_clocks(gt_team *team, gt_clocks *clocks)
{
    gt_parcel parcel = {0};
    gt_team_broadcast(team, &parcel);
    bool are_final = gt_parcel_take_number(&parcel);
    for (size_t c = 0; c < clocks->count; c++) {
        gt_clock *clock = &clocks->items[c];
        free(clock->curve.items);
        free(clock->realtime.curve.items);
        *clock = *(const gt_clock *)gt_parcel_take(&parcel, sizeof *clock);
        clock->curve = clock->realtime.curve = (gt_curve){0};
        gt_parcel_take_vector(&parcel, &clock->curve);
    }
    gt_parcel_clear(&parcel);
    return are_final;
}

void gt_links_select(gt_links *links, const gt_clocks *clocks)
{
    tell_clocks(links->team, clocks, false);
    select_together(links, clocks);
}

void gt_links_finish(gt_links *links, gt_clocks *clocks)
{
    if (gt_is_chief(links->team))
        tell_clocks(links->team, clocks, true);
    while (!gt_is_chief(links->team) && !hear_clocks(links->team, clocks))
        select_together(links, clocks);
    for (size_t i = 0; i < links->list.count; i++)
        free(links->list.items[i].bins);
    free(links->list.items);
    for (size_t c = 0; c < links->clock_count; c++)
        free(links->of_clock[c].items);
    free(links->of_clock);
    gt_map_clear(&links->by_pair);
}
