#include "merge/clocks/group.h"

enum {
    MOST_PASSES = 24,
    SAMPLES = 16,
    READING_ERROR_NS = 50 /* of the writer's conversion from the cycle counter */
};

/* Passes go on while one narrows the corridors by this share. */
#define WORTH_A_PASS 0.05

typedef struct {
    const gt_clocks *clocks;
    gt_links *links;
    gt_corridor *corridors;
    gt_bounds bounds;
    bool dropped_link;
} group;

static gt_link *link_at(const group *all, size_t clock, size_t position)
{
    return &all->links->list.items[all->links->of_clock[clock].items[position]];
}

static void add_bounds(group *all, const gt_link *link, size_t clock)
{
    const gt_corridor *other = &all->corridors[gt_link_other(link, clock)];
    for (size_t b = 0; b < 2 * link->bin_count && !link->is_contradictory; b++) {
        const gt_precedence *p = &link->bins[b].precedence;
        bool is_upper = p->before == clock;
        const gt_track *side = is_upper ? &other->high : &other->low;
        if (link->bins[b].slack_ns == GT_NEVER || !side->curve.count)
            continue;
        int64_t own_ns = is_upper ? p->before_ns : p->after_ns;
        int64_t other_ns = is_upper ? p->after_ns : p->before_ns;
        int64_t shift_ns = other_ns - own_ns + gt_track_shift(side, other_ns);
        gt_push(&all->bounds,
                (gt_bound){own_ns, shift_ns + (is_upper ? READING_ERROR_NS : -READING_ERROR_NS),
                           is_upper});
    }
}

static void drop(group *all, gt_link *link)
{
    link->is_contradictory = true;
    all->dropped_link = true;
}

/* A neighbour's corridor may be wrong where it had no traffic and its drift changed, so links that
 * disagree need not be false. If one closes the corridor alone, later passes can mend the rest. */
static void fit_links_singly(group *all, size_t clock)
{
    gt_corridor *kept = &all->corridors[clock];
    size_t link_count = all->links->of_clock[clock].count;
    for (size_t i = 0; i < link_count; i++) {
        gt_corridor alone = {0};
        all->bounds.count = 0;
        add_bounds(all, link_at(all, clock, i), clock);
        if (!gt_corridor_fit(&alone, &all->bounds))
            drop(all, link_at(all, clock, i));
        if (gt_corridor_is_closed(&alone) && !gt_corridor_is_closed(kept)) {
            gt_corridor_clear(kept);
            *kept = alone;
        } else {
            gt_corridor_clear(&alone);
        }
    }
    if (gt_corridor_is_closed(kept) || all->dropped_link)
        return;
    for (size_t i = 0; i < link_count; i++) {
        all->bounds.count = 0;
        add_bounds(all, link_at(all, clock, i), clock);
        if (all->bounds.count)
            drop(all, link_at(all, clock, i));
    }
}

static void fit(group *all, size_t clock)
{
    all->bounds.count = 0;
    for (size_t i = 0; i < all->links->of_clock[clock].count; i++)
        add_bounds(all, link_at(all, clock, i), clock);
    if (!gt_corridor_fit(&all->corridors[clock], &all->bounds))
        fit_links_singly(all, clock);
}

static double width(const group *all, size_t index)
{
    const gt_clock *clock = &all->clocks->items[index];
    const gt_corridor *corridor = &all->corridors[index];
    double sum = 0;
    for (int i = 0; i <= SAMPLES; i++) {
        int64_t at_ns = clock->captured_from_ns +
                        gt_scale(clock->captured_to_ns - clock->captured_from_ns, i, SAMPLES);
        sum += (double)gt_track_shift(&corridor->high, at_ns) -
               (double)gt_track_shift(&corridor->low, at_ns);
    }
    return sum;
}

/* Gives whether another pass is worth its time. */
static bool pass(group *all, const gt_indices *order)
{
    bool were_closed = true;
    double before = 0, after = 0;
    for (size_t i = 1; i < order->count; i++) {
        size_t clock = order->items[i];
        were_closed = were_closed && gt_corridor_is_closed(&all->corridors[clock]);
        before += were_closed ? width(all, clock) : 0;
        fit(all, clock);
        after += were_closed ? width(all, clock) : 0;
    }
    return !were_closed || after < (1 - WORTH_A_PASS) * before;
}

/* The members, in the order in which lower bounds reach them and in that of the upper bounds. */
static void find_members(const gt_links *links, size_t first, const bool *taken,
                         gt_indices orders[2])
{
    gt_indices downstream = gt_links_reach(links, first, GT_WITH_TRAFFIC, taken);
    bool *barred = gt_alloc(links->clock_count, sizeof *barred);
    for (size_t c = 0; c < links->clock_count; c++)
        barred[c] = true;
    for (size_t i = 0; i < downstream.count; i++)
        barred[downstream.items[i]] = false;
    orders[1] = gt_links_reach(links, first, GT_AGAINST_TRAFFIC, barred);
    for (size_t i = 0; i < downstream.count; i++)
        barred[downstream.items[i]] = true;
    for (size_t i = 0; i < orders[1].count; i++)
        barred[orders[1].items[i]] = false;
    orders[0] = gt_links_reach(links, first, GT_WITH_TRAFFIC, barred);
    free(barred);
    free(downstream.items);
}

static void set_exact(gt_corridor *corridor, const gt_curve *curve)
{
    for (size_t k = 0; k == 0 || k < curve->count; k++) {
        gt_knot knot = curve->count ? curve->items[k] : (gt_knot){0};
        gt_push(&corridor->low.curve, knot);
        gt_push(&corridor->high.curve, knot);
    }
}

gt_indices gt_group_bound(const gt_clocks *clocks, gt_links *links, size_t first, const bool *taken,
                          gt_corridor *corridors)
{
    group all = {.clocks = clocks, .links = links, .corridors = corridors};
    gt_indices orders[2] = {{0}, {0}};
    /* Looking for members takes a time that grows with the job, and every host may be alone. */
    if (!links->of_clock[first].count) {
        set_exact(&corridors[first], &clocks->items[first].curve);
        gt_push(&orders[0], first);
        return orders[0];
    }
    for (;;) {
        find_members(links, first, taken, orders);
        set_exact(&corridors[first], &clocks->items[first].curve);
        all.dropped_link = false;
        /* Round a ring, bounds at first lose what the steepest drift could take from them between
         * two messages. Each pass learns the drifts better, and so the next loses less. */
        for (int i = 0; i < MOST_PASSES && pass(&all, &orders[i % 2]) && !all.dropped_link; i++)
            continue;
        free(orders[1].items);
        if (!all.dropped_link)
            break;
        for (size_t i = 0; i < orders[0].count; i++)
            gt_corridor_clear(&corridors[orders[0].items[i]]);
        free(orders[0].items);
    }
    free(all.bounds.items);
    return orders[0];
}
