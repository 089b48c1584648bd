#include "merge/clocks.h"

#include "merge/clocks/causality.h"
#include "merge/clocks/group.h"

/* Outside the capture there is no traffic to follow. CLOCK_REALTIME leads on from its edge, as far
 * as the drift within allows. */
static gt_knot carry_on(const gt_corridor *corridor, const gt_curve *realtime, int64_t edge_ns,
                        int64_t to_ns)
{
    int64_t gain_ns = gt_curve_shift(realtime, to_ns) - gt_curve_shift(realtime, edge_ns);
    return (gt_knot){to_ns, gt_clamp(gt_corridor_middle(corridor, edge_ns) + gain_ns,
                                     gt_track_shift(&corridor->low, to_ns),
                                     gt_track_shift(&corridor->high, to_ns))};
}

static void follow_corridor(gt_clocks *clocks, size_t index, const gt_corridor *corridor)
{
    gt_clock *clock = &clocks->items[index];
    gt_interval span = {clock->quoted_ns, clock->captured_to_ns};
    gt_curve realtime = {0};
    gt_clocks_place_by_realtime(clocks, index, &realtime);
    clock->curve.count = 0;
    if (clock->first_ns < span.from_ns - 2 * GT_CLOSEST_KNOTS)
        gt_push(&clock->curve, carry_on(corridor, &realtime, span.from_ns, clock->first_ns));
    gt_corridor_follow(corridor, span, &clock->curve);
    gt_curve_append(&clock->curve, carry_on(corridor, &realtime, span.to_ns, clock->last_ns));
    clock->error_ns = gt_corridor_error(corridor, span, &clock->curve);
    free(realtime.items);
}

static int64_t start_of(const gt_clock *clock, const gt_corridor *corridor)
{
    return clock->first_ns + gt_corridor_middle(corridor, clock->first_ns);
}

/* A clock that captured from its start is quoted for the start of the job, which may be a little
 * earlier. Any other is quoted for the start of its capture: of the time before, little is known.
 */
static void quote(gt_clock *clock, const gt_corridor *corridor, int64_t job_start_ns)
{
    clock->quoted_ns = clock->captured_from_ns;
    if (clock->captured_from_ns == clock->first_ns)
        clock->quoted_ns -= gt_max(start_of(clock, corridor) - job_start_ns, 0);
}

static void place_group(gt_clocks *clocks, const gt_indices *members, gt_corridor *corridors)
{
    size_t first = members->items[0];
    int64_t start_ns = GT_NEVER;
    for (size_t i = 0; i < members->count; i++) {
        size_t c = members->items[i];
        start_ns = gt_min(start_ns, start_of(&clocks->items[c], &corridors[c]));
    }
    for (size_t i = 0; i < members->count; i++) {
        size_t c = members->items[i];
        gt_clock *clock = &clocks->items[c];
        clock->group = first;
        clock->error_ns = 0;
        /* The first of another group has no error to widen, and a curve that reaches that far. */
        quote(clock, &corridors[c], first && c == first ? clocks->items[0].first_ns : start_ns);
        if (c != first)
            follow_corridor(clocks, c, &corridors[c]);
        gt_corridor_clear(&corridors[c]);
    }
}

/* The lowest clock that is in no group yet begins the next. */
static void place_all(gt_clocks *clocks, gt_links *links)
{
    bool *taken = gt_alloc(clocks->count, sizeof *taken);
    gt_corridor *corridors = gt_alloc(clocks->count, sizeof *corridors);
    for (size_t first = 0; first < clocks->count; first++) {
        if (taken[first])
            continue;
        gt_clocks_place_by_realtime(clocks, first, &clocks->items[first].curve);
        gt_indices members = gt_group_bound(clocks, links, first, taken, corridors);
        place_group(clocks, &members, corridors);
        for (size_t i = 0; i < members.count; i++)
            taken[members.items[i]] = true;
        free(members.items);
    }
    free(corridors);
    free(taken);
}

static bool solve(gt_selector *selector)
{
    gt_clocks *clocks = selector->clocks;
    gt_links *links = selector->links;
    for (size_t c = 0; c < clocks->count; c++)
        gt_clocks_place_by_realtime(clocks, c, &clocks->items[c].curve);
    /* Which precedences are tightest depends on the drift, so the first fit serves to choose. */
    for (int round = 0; round < 2; round++) {
        gt_select(selector);
        place_all(clocks, links);
    }
    bool consistent = gt_restore_causality(selector);
    for (size_t i = 0; i < links->list.count; i++) {
        const gt_link *link = &links->list.items[i];
        if (link->is_contradictory)
            clocks->items[link->high].error_ns = GT_UNKNOWN;
        consistent = consistent && !link->is_contradictory;
    }
    return consistent;
}

bool gt_clocks_solve(gt_clocks *clocks, gt_sorter *precedences, gt_team *team)
{
    gt_links links;
    gt_links_find(&links, clocks, precedences, team);
    gt_selector selector = {team, &links, clocks, .precedences = precedences};
    gt_parcel verdict = {0};
    if (gt_is_chief(team))
        gt_parcel_put_number(&verdict, solve(&selector));
    gt_selector_finish(&selector);
    gt_links_free(&links);
    gt_team_broadcast(team, &verdict);
    bool consistent = gt_parcel_take_number(&verdict);
    gt_parcel_clear(&verdict);
    return consistent;
}

void gt_clocks_free(gt_clocks *clocks)
{
    for (size_t c = 0; c < clocks->count; c++) {
        free(clocks->items[c].curve.items);
        free(clocks->items[c].realtime.curve.items);
    }
    free(clocks->items);
    *clocks = (gt_clocks){0};
}
