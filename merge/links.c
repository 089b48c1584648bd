#include "merge/links.h"

/* A bin for each second, within these limits. */
enum { FEWEST_BINS = 32, MOST_BINS = 4096, BINS_IN_ALL = 1 << 19 };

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
    }
    return &links->list.items[*position - 1];
}

void gt_links_find(gt_links *links, gt_sorter *precedences)
{
    *links = (gt_links){.by_pair = GT_MAP_OF(size_t)};
    for (const gt_precedence *p = gt_sorter_first(precedences); p;
         p = gt_sorter_next(precedences)) {
        gt_link *link = link_of(links, p);
        link->first_ns = gt_min(link->first_ns, time_on_high(p));
        link->last_ns = gt_max(link->last_ns, time_on_high(p));
    }
    for (size_t i = 0; i < links->list.count; i++) {
        gt_link *link = &links->list.items[i];
        int64_t wanted =
            gt_clamp((link->last_ns - link->first_ns) / GT_SECOND, FEWEST_BINS, MOST_BINS);
        link->bin_count = (size_t)gt_clamp(BINS_IN_ALL / (int64_t)links->list.count, 4, wanted);
        link->bins = gt_alloc(2 * link->bin_count, sizeof *link->bins);
    }
}

void gt_links_select(gt_links *links, const gt_clocks *clocks, gt_sorter *precedences)
{
    for (size_t i = 0; i < links->list.count; i++)
        for (size_t b = 0; b < 2 * links->list.items[i].bin_count; b++)
            links->list.items[i].bins[b].slack_ns = GT_NEVER;
    for (const gt_precedence *p = gt_sorter_first(precedences); p;
         p = gt_sorter_next(precedences)) {
        const gt_link *link = link_of(links, p);
        size_t position =
            (size_t)gt_scale(time_on_high(p) - link->first_ns, (int64_t)link->bin_count,
                             link->last_ns - link->first_ns + 1);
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
    gt_map_clear(&links->by_pair);
}
