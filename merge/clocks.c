#include "merge/clocks.h"

#include "merge/causality.h"

#include <math.h>

/* Readings closer than this say little about a rate. */
#define SHORTEST_BASE (10 * GT_MS)

static int by_value(const void *a, const void *b)
{
    return GT_ORDER(*(const double *)a, *(const double *)b);
}

/* The median rate, which a step of CLOCK_REALTIME leaves alone. */
void gt_clock_set_realtime(gt_clock *clock, const gt_clock_row *readings, size_t count)
{
    GT_VECTOR(double) slopes = {0};
    for (size_t i = 1; i < count; i++) {
        double base = (double)readings[i].time_ns - (double)readings[i - 1].time_ns;
        double real = (double)(int64_t)((uint64_t)readings[i].realtime_ns -
                                        (uint64_t)readings[i - 1].realtime_ns);
        if (base >= (double)SHORTEST_BASE && fabs(real / base - 1) < 1e-3)
            gt_push(&slopes, real / base - 1);
    }
    gt_sort(&slopes, by_value);
    clock->realtime_slope = slopes.count ? slopes.items[slopes.count / 2] : 0;
    if (count) {
        int64_t at_ns = gt_clamp(readings[0].time_ns, 0, GT_NEVER / 4);
        clock->realtime = (gt_knot){at_ns, gt_clamp(readings[0].realtime_ns, 0, GT_NEVER) - at_ns};
    }
    free(slopes.items);
}

static void place_by_realtime(gt_clocks *clocks, size_t index)
{
    const gt_clock *common = &clocks->items[0];
    gt_clock *clock = &clocks->items[index];
    const int64_t ends[] = {clock->first_ns, clock->last_ns + 1};
    clock->curve.count = 0;
    for (size_t i = 0; i < GT_COUNT(ends) && index > 0; i++) {
        int64_t shift_ns =
            clock->realtime.shift_ns - common->realtime.shift_ns +
            llround(clock->realtime_slope * (double)(ends[i] - clock->realtime.at_ns));
        /* The common clock's rate is known only for as long as it was read. */
        int64_t common_ns =
            gt_clamp(ends[i] + shift_ns, common->first_ns - GT_SECOND, common->last_ns + GT_SECOND);
        shift_ns -= llround(common->realtime_slope * (double)(common_ns - common->realtime.at_ns));
        gt_push(&clock->curve, (gt_knot){ends[i], shift_ns});
    }
}

static int by_time(const void *a, const void *b)
{
    return GT_ORDER(((const gt_knot *)a)->at_ns, ((const gt_knot *)b)->at_ns);
}

/* Fits `child` against the settled `parent`, and keeps the fit if it is the best so far. */
static void try_link(gt_clocks *clocks, gt_link *link, size_t parent, size_t child)
{
    const gt_clock *from = &clocks->items[parent];
    gt_clock *clock = &clocks->items[child];
    gt_curve lower = {0}, upper = {0}, curve = {0};
    for (size_t b = 0; b < 2 * link->bin_count; b++) {
        const gt_precedence *p = &link->bins[b].precedence;
        if (link->bins[b].slack_ns == GT_NEVER)
            continue;
        if (p->after == child)
            gt_push(&lower, (gt_knot){p->after_ns,
                                      gt_curve_apply(&from->curve, p->before_ns) - p->after_ns});
        else
            gt_push(&upper, (gt_knot){p->before_ns,
                                      gt_curve_apply(&from->curve, p->after_ns) - p->before_ns});
    }
    gt_sort(&lower, by_time);
    gt_sort(&upper, by_time);
    gt_fit_input input = {{lower.items, lower.count},
                          {upper.items, upper.count},
                          clock->first_ns,
                          clock->last_ns,
                          clock->realtime_slope - clocks->items[0].realtime_slope};
    int64_t error_ns = 0;
    gt_fit_result result = gt_curve_fit(&input, &curve, &error_ns);
    link->is_contradictory = result == GT_FIT_CONTRADICTORY;
    if (result == GT_FIT_FOUND && from->error_ns + error_ns < clock->error_ns) {
        gt_curve replaced = clock->curve;
        clock->curve = curve;
        clock->error_ns = from->error_ns + error_ns;
        clock->group = from->group;
        curve = replaced;
    }
    free(curve.items);
    free(lower.items);
    free(upper.items);
}

/* Dijkstra's algorithm on the errors. A clock that nothing reaches begins a new group. */
static void fit_all(gt_clocks *clocks, gt_links *links)
{
    bool *settled = gt_alloc(clocks->count, sizeof *settled);
    for (size_t c = 0; c < clocks->count; c++)
        clocks->items[c].error_ns = GT_NEVER;
    for (size_t done = 0; done < clocks->count; done++) {
        size_t best = clocks->count;
        for (size_t c = 0; c < clocks->count; c++)
            if (!settled[c] &&
                (best == clocks->count || clocks->items[c].error_ns < clocks->items[best].error_ns))
                best = c;
        settled[best] = true;
        if (clocks->items[best].error_ns == GT_NEVER) {
            place_by_realtime(clocks, best);
            clocks->items[best].error_ns = 0;
            clocks->items[best].group = best;
        }
        for (size_t i = 0; i < links->list.count; i++) {
            gt_link *link = &links->list.items[i];
            size_t other = link->low == best ? link->high : link->high == best ? link->low : best;
            if (!settled[other])
                try_link(clocks, link, best, other);
        }
    }
    free(settled);
}

bool gt_clocks_solve(gt_clocks *clocks, gt_sorter *precedences)
{
    gt_links links;
    gt_links_find(&links, precedences);
    for (size_t c = 0; c < clocks->count; c++)
        place_by_realtime(clocks, c);
    /* Which precedences are tightest depends on the drift, so the first fit serves to choose. */
    for (int round = 0; round < 2; round++) {
        gt_links_select(&links, clocks, precedences);
        fit_all(clocks, &links);
    }
    bool consistent = gt_restore_causality(clocks, &links, precedences);
    for (size_t i = 0; i < links.list.count; i++) {
        const gt_link *link = &links.list.items[i];
        if (link->is_contradictory)
            clocks->items[link->high].error_ns = GT_UNKNOWN;
        consistent = consistent && !link->is_contradictory;
    }
    gt_links_free(&links);
    return consistent;
}

void gt_clocks_free(gt_clocks *clocks)
{
    for (size_t c = 0; c < clocks->count; c++)
        free(clocks->items[c].curve.items);
    free(clocks->items);
    *clocks = (gt_clocks){0};
}
