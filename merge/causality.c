#include "merge/causality.h"

/* Mending one broken precedence at a time converges whenever all can hold at once. */
enum { ROUNDS = 32, SWEEPS = 500, MARGIN_NS = 8 };

static void move_group(gt_clocks *clocks, size_t group, int64_t step_ns)
{
    for (size_t c = 0; c < clocks->count; c++)
        for (size_t k = 0; clocks->items[c].group == group && k < clocks->items[c].curve.count; k++)
            clocks->items[c].curve.items[k].shift_ns += step_ns;
}

/* Each side gives half, unless the other may not move: clock 0 and group 0 are fixed. A group
 * moves as a whole, and within one the first clock stays. */
static void mend(gt_clocks *clocks, const gt_precedence *broken, int64_t need_ns)
{
    gt_clock *before = &clocks->items[broken->before], *after = &clocks->items[broken->after];
    bool is_across = before->group != after->group;
    bool before_is_fixed = before->group == (is_across ? 0 : broken->before);
    bool after_is_fixed = after->group == (is_across ? 0 : broken->after);
    int64_t back_ns = before_is_fixed ? 0 : after_is_fixed ? need_ns : need_ns / 2;
    if (is_across) {
        move_group(clocks, before->group, -back_ns);
        move_group(clocks, after->group, need_ns - back_ns);
    } else {
        /* Exact steps only creep towards a solution, as each undoes a little of the last. */
        gt_curve_move(&before->curve, broken->before_ns, -back_ns * 3 / 2);
        gt_curve_move(&after->curve, broken->after_ns, (need_ns - back_ns) * 3 / 2);
    }
}

/* The drift may have changed between two knots, where no straight line can follow it. */
static void add_joints(gt_clocks *clocks, const gt_precedence *broken, int64_t need_ns)
{
    gt_clock *before = &clocks->items[broken->before], *after = &clocks->items[broken->after];
    if (before->group != after->group)
        return;
    if (before->group != broken->before)
        gt_curve_add_joint(&before->curve, broken->before_ns, need_ns);
    if (after->group != broken->after)
        gt_curve_add_joint(&after->curve, broken->after_ns, need_ns);
}

typedef enum { ADD_JOINTS, MEND, DISTRUST } action;

/* Returns how many of the selected precedences were broken. */
static size_t sweep(gt_clocks *clocks, const gt_links *links, action what)
{
    size_t broken = 0;
    for (size_t i = 0; i < links->list.count; i++) {
        const gt_link *link = &links->list.items[i];
        for (size_t b = 0; b < 2 * link->bin_count && !link->is_contradictory; b++) {
            const gt_bin *bin = &link->bins[b];
            int64_t slack_ns = bin->slack_ns == GT_NEVER ? 0 : gt_slack(clocks, &bin->precedence);
            if (slack_ns >= 0)
                continue;
            broken++;
            if (what == ADD_JOINTS)
                add_joints(clocks, &bin->precedence, -slack_ns);
            if (what == MEND)
                mend(clocks, &bin->precedence, MARGIN_NS - slack_ns);
            if (what == DISTRUST)
                clocks->items[link->high].error_ns = GT_UNKNOWN;
            if (what == DISTRUST && link->low)
                clocks->items[link->low].error_ns = GT_UNKNOWN;
        }
    }
    return broken;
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
        clock->error_ns += furthest_ns;
    }
    free(group_moves);
}

/* A link is fitted against an estimate, whose error can make sound traffic look contradictory. */
static void excuse_links(const gt_clocks *clocks, gt_links *links)
{
    for (size_t i = 0; i < links->list.count; i++) {
        gt_link *link = &links->list.items[i];
        int64_t error_ns = gt_clocks_error(clocks, link->low, link->high), least_ns = GT_NEVER;
        for (size_t b = 0; b < 2 * link->bin_count; b++)
            least_ns = gt_min(least_ns, link->bins[b].slack_ns);
        if (error_ns >= 0 && least_ns >= -error_ns)
            link->is_contradictory = false;
    }
}

bool gt_restore_causality(gt_clocks *clocks, gt_links *links, gt_sorter *precedences)
{
    gt_curve *fitted = copy_curves(clocks);
    /* Each selection holds the worst broken precedence of every bin. */
    gt_links_select(links, clocks, precedences);
    excuse_links(clocks, links);
    for (int round = 0; round < ROUNDS && sweep(clocks, links, ADD_JOINTS); round++) {
        for (int i = 0; i < SWEEPS && sweep(clocks, links, MEND); i++)
            continue;
        gt_links_select(links, clocks, precedences);
    }
    widen_errors(clocks, fitted);
    for (size_t c = 0; c < clocks->count; c++)
        free(fitted[c].items);
    free(fitted);
    return sweep(clocks, links, DISTRUST) == 0;
}
