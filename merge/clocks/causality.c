#include "merge/clocks/causality.h"

/* Mending one broken precedence at a time converges whenever all can hold at once. */
enum { ROUNDS = 32, SWEEPS = 500, MARGIN_NS = 8 };

static void move_group(gt_clocks *clocks, size_t group, int64_t step_ns)
{
    for (size_t c = 0; c < clocks->count; c++)
        for (size_t k = 0; clocks->items[c].group == group && k < clocks->items[c].curve.count; k++)
            clocks->items[c].curve.items[k].shift_ns += step_ns;
}

/* Traffic between groups goes round in no circle, so there is room for them all if those from which
 * it leads to clock 0 only ever move back, and the others forward. */
static void mend_across(gt_clocks *clocks, const gt_precedence *broken, int64_t need_ns)
{
    const gt_clock *before = &clocks->items[broken->before], *after = &clocks->items[broken->after];
    if (after->is_upstream)
        move_group(clocks, before->group, -need_ns);
    else
        move_group(clocks, after->group, need_ns);
}

/* The drift may have changed between two knots, where no straight line can follow it. Exact steps
 * only creep towards a solution, as each undoes a little of the last. */
static void bend(gt_curve *curve, int64_t local_ns, int64_t step_ns)
{
    if (!step_ns)
        return;
    gt_curve_add_joint(curve, local_ns, llabs(step_ns * 3 / 2));
    gt_curve_move(curve, local_ns, step_ns * 3 / 2);
}

/* Each side gives half, but the first clock of the group stays. */
static void mend_within(gt_clocks *clocks, const gt_precedence *broken, int64_t need_ns)
{
    gt_clock *before = &clocks->items[broken->before], *after = &clocks->items[broken->after];
    int64_t back_ns = before->group == broken->before ? 0
                      : after->group == broken->after ? need_ns
                                                      : need_ns / 2;
    bend(&before->curve, broken->before_ns, -back_ns);
    bend(&after->curve, broken->after_ns, need_ns - back_ns);
}

static void mend(gt_clocks *clocks, const gt_precedence *broken, int64_t need_ns)
{
    if (clocks->items[broken->before].group != clocks->items[broken->after].group)
        mend_across(clocks, broken, need_ns);
    else
        mend_within(clocks, broken, need_ns);
}

static void distrust(gt_clocks *clocks, const gt_precedence *broken, int64_t need_ns)
{
    (void)need_ns;
    if (broken->before)
        clocks->items[broken->before].error_ns = GT_UNKNOWN;
    if (broken->after)
        clocks->items[broken->after].error_ns = GT_UNKNOWN;
}

typedef void action(gt_clocks *clocks, const gt_precedence *broken, int64_t need_ns);

/* Gives whether any of a link's selected precedences was broken. */
static bool visit_broken(gt_clocks *clocks, const gt_link *link, action *act)
{
    bool found = false;
    for (size_t b = 0; b < 2 * link->bin_count && !link->is_contradictory; b++) {
        const gt_bin *bin = &link->bins[b];
        int64_t slack_ns = bin->slack_ns == GT_NEVER ? 0 : gt_slack(clocks, &bin->precedence);
        if (slack_ns < 0) {
            act(clocks, &bin->precedence, MARGIN_NS - slack_ns);
            found = true;
        }
    }
    return found;
}

static bool visit_all_broken(gt_clocks *clocks, const gt_links *links, action *act)
{
    bool found = false;
    for (size_t i = 0; i < links->list.count; i++)
        found = visit_broken(clocks, &links->list.items[i], act) || found;
    return found;
}

/* A sweep passes over links within a group whose clocks have not moved since the last. Gives
 * whether there was anything to mend. */
static bool mend_all(gt_clocks *clocks, const gt_links *links)
{
    int *due_until = gt_alloc(clocks->count, sizeof *due_until);
    int last = 0;
    for (int sweep = 0; sweep <= last && sweep < SWEEPS; sweep++)
        for (size_t i = 0; i < links->list.count; i++) {
            const gt_link *link = &links->list.items[i];
            bool is_due = due_until[link->low] >= sweep || due_until[link->high] >= sweep ||
                          clocks->items[link->low].group != clocks->items[link->high].group;
            if (is_due && visit_broken(clocks, link, mend))
                last = due_until[link->low] = due_until[link->high] = sweep + 1;
        }
    free(due_until);
    return last > 0;
}

static gt_curve *copy_curves(const gt_clocks *clocks)
{
    gt_curve *curves = gt_alloc(clocks->count, sizeof *curves);
    for (size_t c = 0; c < clocks->count; c++)
        for (size_t k = 0; k < clocks->items[c].curve.count; k++)
            gt_push(&curves[c], clocks->items[c].curve.items[k]);
    return curves;
}

/* A move counts against the group's first clock, which comes before the others. */
static void widen_errors(gt_clocks *clocks, const gt_curve *fitted)
{
    int64_t *group_moves = gt_alloc(clocks->count, sizeof *group_moves);
    for (size_t c = 0; c < clocks->count; c++) {
        gt_clock *clock = &clocks->items[c];
        int64_t furthest_ns = 0;
        for (size_t k = 0; k < clock->curve.count; k++) {
            gt_knot knot = clock->curve.items[k];
            int64_t move_ns = knot.shift_ns - gt_curve_shift(&fitted[c], knot.at_ns);
            if (clock->group == c)
                group_moves[c] = move_ns;
            furthest_ns = gt_max(furthest_ns, llabs(move_ns - group_moves[clock->group]));
        }
        if (clock->error_ns >= 0)
            clock->error_ns += furthest_ns;
    }
    free(group_moves);
}

static void mark_upstream(gt_clocks *clocks, const gt_links *links)
{
    gt_indices upstream = gt_links_reach(links, 0, GT_AGAINST_TRAFFIC, NULL);
    for (size_t i = 0; i < upstream.count; i++)
        clocks->items[upstream.items[i]].is_upstream = true;
    free(upstream.items);
}

bool gt_restore_causality(gt_selector *selector)
{
    gt_clocks *clocks = selector->clocks;
    const gt_links *links = selector->links;
    gt_curve *fitted = copy_curves(clocks);
    /* Each selection holds the worst broken precedence of every bin. */
    gt_select(selector);
    mark_upstream(clocks, links);
    for (int round = 0; round < ROUNDS && mend_all(clocks, links); round++)
        gt_select(selector);
    widen_errors(clocks, fitted);
    for (size_t c = 0; c < clocks->count; c++)
        free(fitted[c].items);
    free(fitted);
    return !visit_all_broken(clocks, links, distrust);
}
