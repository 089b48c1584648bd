#include "merge/links.h"

/* The error at a change of drift grows with the length of a bin. It is this, within the limits. */
#define BIN_LENGTH (100 * GT_MS)
enum { FEWEST_BINS = 256, MOST_BINS = 4096, BINS_IN_ALL = 1 << 18, BINS_IF_CROWDED = 6 };

int64_t gt_slack(const gt_clocks *clocks, const gt_precedence *precedence)
{
    return gt_curve_apply(&clocks->items[precedence->after].curve, precedence->after_ns) -
           gt_curve_apply(&clocks->items[precedence->before].curve, precedence->before_ns);
}

static int64_t time_on_high(const gt_precedence *precedence)
{
    return precedence->before < precedence->after ? precedence->after_ns : precedence->before_ns;
}

static gt_link *link_of(gt_links *links, const gt_precedence *precedence)
{
    uint32_t low = (uint32_t)gt_min(precedence->before, precedence->after);
    uint32_t high = (uint32_t)gt_max(precedence->before, precedence->after);
    size_t *position = gt_map_put(&links->by_pair, (uint64_t)low << 32 | high);
    if (!*position) {
        gt_push(&links->list,
                (gt_link){.low = low, .high = high, .first_ns = GT_NEVER, .last_ns = -GT_NEVER});
        *position = links->list.count;
        gt_push(&links->of_clock[low], *position - 1);
        gt_push(&links->of_clock[high], *position - 1);
    }
    return &links->list.items[*position - 1];
}

void gt_links_find(gt_links *links, const gt_clocks *clocks, gt_sorter *precedences)
{
    *links = (gt_links){.by_pair = GT_MAP_OF(size_t),
                        .clock_count = clocks->count,
                        .of_clock = gt_alloc(clocks->count, sizeof *links->of_clock)};
    for (const gt_precedence *p = gt_sorter_first(precedences); p;
         p = gt_sorter_next(precedences)) {
        gt_link *link = link_of(links, p);
        const gt_clock *high = &clocks->items[link->high];
        int64_t time_ns = gt_clamp(time_on_high(p), high->captured_from_ns, high->captured_to_ns);
        link->flows[p->before == link->high] = true;
        link->first_ns = gt_min(link->first_ns, time_ns);
        link->last_ns = gt_max(link->last_ns, time_ns);
    }
    for (size_t i = 0; i < links->list.count; i++) {
        gt_link *link = &links->list.items[i];
        int64_t wanted =
            gt_clamp((link->last_ns - link->first_ns) / BIN_LENGTH, FEWEST_BINS, MOST_BINS);
        link->bin_count =
            (size_t)gt_clamp(BINS_IN_ALL / (int64_t)links->list.count, BINS_IF_CROWDED, wanted);
        link->bins = gt_alloc(2 * link->bin_count, sizeof *link->bins);
    }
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

void gt_links_select(gt_links *links, const gt_clocks *clocks, gt_sorter *precedences)
{
    for (size_t i = 0; i < links->list.count; i++)
        for (size_t b = 0; b < 2 * links->list.items[i].bin_count; b++)
            links->list.items[i].bins[b].slack_ns = GT_NEVER;
    for (const gt_precedence *p = gt_sorter_first(precedences); p;
         p = gt_sorter_next(precedences)) {
        const gt_link *link = link_of(links, p);
        size_t position = bin_at(link, time_on_high(p));
        gt_bin *bin = &link->bins[(p->before == link->low ? 0 : link->bin_count) + position];
        int64_t slack_ns = gt_slack(clocks, p);
        if (slack_ns < bin->slack_ns)
            *bin = (gt_bin){*p, slack_ns};
    }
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
