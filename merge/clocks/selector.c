#include "merge/clocks/selector.h"

#include "merge/team/post.h"
#include "trace/schema.h"
#include "util/progress.h"

#include <string.h>

/* What a selection goes through, unless it is a margin for a new shortlist of all. */
enum { SHORTLIST = 0, ALL = -1, NO_MORE = -2 };

/* A shortlist is made to last for some rounds like the last, if those were small. */
enum { MARGIN_PER_MOVE = 8, WIDEST_MARGIN_NS = GT_MS, ROUNDING_NS = 2 };

enum { PARCEL_BYTES = 32 << 10 };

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
                       bin_at(link, gt_time_on_high(precedence))];
}

static bool joins(const gt_link *link, const gt_precedence *precedence)
{
    return link && (link->low == precedence->before
                        ? link->high == precedence->after
                        : link->low == precedence->after && link->high == precedence->before);
}

/* Of equally tight ones the earliest counts, in whatever order they come. */
static inline void offer(gt_bin *bin, const gt_precedence *p, int64_t slack_ns)
{
    const gt_precedence *held = &bin->precedence;
    if (slack_ns != bin->slack_ns         ? slack_ns < bin->slack_ns
        : p->before_ns != held->before_ns ? p->before_ns < held->before_ns
                                          : p->after_ns < held->after_ns)
        *bin = (gt_bin){*p, slack_ns};
}

static void select_own(gt_selector *selector, int64_t margin_ns)
{
    const gt_links *links = selector->links;
    for (size_t i = 0; i < links->list.count; i++)
        for (size_t b = 0; b < 2 * links->list.items[i].bin_count; b++)
            links->list.items[i].bins[b].slack_ns = GT_NEVER;
    if (margin_ns > 0) {
        gt_sorter_free(selector->shortlist);
        selector->shortlist = gt_sorter_create(sizeof(gt_precedence), 0, GT_SPOOL_MEMORY);
    }
    gt_sorter *from = margin_ns == SHORTLIST ? selector->shortlist : selector->precedences;
    const gt_link *link = NULL;
    uint64_t passed = 0;
    for (const gt_precedence *p = gt_sorter_first(from); p; p = gt_sorter_next(from)) {
        if (!joins(link, p))
            link = gt_link_of(links, p->before, p->after);
        gt_bin *bin = bin_of(link, p);
        int64_t slack_ns = gt_slack(selector->clocks, p);
        offer(bin, p, slack_ns);
        if (margin_ns > 0 && slack_ns <= bin->slack_ns + margin_ns)
            gt_sorter_add(selector->shortlist, p);
        if (++passed % GT_BLOCK_ROWS == 0)
            gt_progress_add(0);
    }
}

static void take_bins(void *context, size_t from, gt_parcel *parcel)
{
    (void)from;
    while (gt_parcel_has_more(parcel)) {
        const gt_bin *other = gt_parcel_take(parcel, sizeof *other);
        const gt_precedence *p = &other->precedence;
        offer(bin_of(gt_link_of(context, p->before, p->after), p), p, other->slack_ns);
    }
}

/* In small parcels, or the chief would hold all bins twice. */
static void select_together(gt_selector *selector, int64_t margin_ns)
{
    gt_links *links = selector->links;
    gt_team *team = selector->team;
    select_own(selector, margin_ns);
    gt_parcel parcel = {0};
    gt_team_begin_exchange(team, take_bins, links);
    for (size_t i = 0; i < links->list.count && !gt_is_chief(team); i++) {
        const gt_link *link = &links->list.items[i];
        for (size_t b = 0; b < 2 * link->bin_count; b++)
            if (link->bins[b].slack_ns != GT_NEVER)
                gt_parcel_put(&parcel, &link->bins[b], sizeof *link->bins);
        if (parcel.bytes.count >= PARCEL_BYTES || i + 1 == links->list.count)
            gt_team_send(team, GT_CHIEF, &parcel);
    }
    gt_team_end_exchange(team);
    gt_parcel_clear(&parcel);
}

static void tell_clocks(gt_team *team, const gt_clocks *clocks, int64_t margin_ns)
{
    gt_parcel parcel = {0};
    gt_parcel_put_number(&parcel, margin_ns);
    for (size_t c = 0; c < clocks->count && team->size > 1; c++) {
        gt_parcel_put(&parcel, &clocks->items[c], sizeof *clocks->items);
        gt_parcel_put_vector(&parcel, &clocks->items[c].curve);
    }
    gt_team_broadcast(team, &parcel);
    gt_parcel_clear(&parcel);
}

/* Gives the margin. */
static int64_t hear_clocks(gt_team *team, gt_clocks *clocks)
{
    gt_parcel parcel = {0};
    gt_team_broadcast(team, &parcel);
    int64_t margin_ns = gt_parcel_take_number(&parcel);
    for (size_t c = 0; c < clocks->count; c++) {
        gt_clock *clock = &clocks->items[c];
        free(clock->curve.items);
        free(clock->realtime.curve.items);
        *clock = *(const gt_clock *)gt_parcel_take(&parcel, sizeof *clock);
        clock->curve = clock->realtime.curve = (gt_curve){0};
        gt_parcel_take_vector(&parcel, &clock->curve);
    }
    gt_parcel_clear(&parcel);
    return margin_ns;
}

/* Both are straight between their knots, so the widest gap is at one of those. */
static int64_t widest_gap(const gt_curve *one, const gt_curve *other)
{
    int64_t gap_ns = 0;
    for (size_t k = 0, near = 0; k < one->count; k++) {
        gt_knot knot = one->items[k];
        gap_ns = gt_max(
            gap_ns, llabs(knot.at_ns + knot.shift_ns - gt_curve_apply(other, &near, knot.at_ns)));
    }
    return gap_ns;
}

/* Gives the furthest that any clock has moved since the last selection. */
static int64_t note_moves(gt_selector *selector)
{
    int64_t furthest_ns = 0;
    for (size_t c = 0; c < selector->clocks->count; c++) {
        gt_curve *before = &selector->curves[c], *now = &selector->clocks->items[c].curve;
        int64_t move_ns =
            gt_min(gt_max(widest_gap(before, now), widest_gap(now, before)), GT_SECOND) +
            ROUNDING_NS;
        selector->moved_ns[c] += move_ns;
        furthest_ns = gt_max(furthest_ns, move_ns);
        before->count = 0;
        for (size_t k = 0; k < now->count; k++)
            gt_push(before, now->items[k]);
    }
    return furthest_ns;
}

static int64_t choose_margin(gt_selector *selector)
{
    int64_t margin_ns = MARGIN_PER_MOVE * note_moves(selector), needed_ns = 0;
    for (size_t i = 0; i < selector->links->list.count; i++) {
        const gt_link *link = &selector->links->list.items[i];
        needed_ns =
            gt_max(needed_ns, 2 * (selector->moved_ns[link->low] + selector->moved_ns[link->high]));
    }
    if (needed_ns < selector->margin_ns)
        return SHORTLIST;
    memset(selector->moved_ns, 0, selector->clocks->count * sizeof *selector->moved_ns);
    return selector->margin_ns = margin_ns > WIDEST_MARGIN_NS ? ALL : margin_ns;
}

void gt_select(gt_selector *selector)
{
    if (!selector->curves) {
        selector->curves = gt_alloc(selector->clocks->count, sizeof *selector->curves);
        selector->moved_ns = gt_alloc(selector->clocks->count, sizeof *selector->moved_ns);
    }
    int64_t margin_ns = choose_margin(selector);
    tell_clocks(selector->team, selector->clocks, margin_ns);
    select_together(selector, margin_ns);
}

void gt_selector_finish(gt_selector *selector)
{
    if (gt_is_chief(selector->team))
        tell_clocks(selector->team, selector->clocks, NO_MORE);
    for (int64_t margin_ns; !gt_is_chief(selector->team) &&
                            (margin_ns = hear_clocks(selector->team, selector->clocks)) != NO_MORE;)
        select_together(selector, margin_ns);
    for (size_t c = 0; selector->curves && c < selector->clocks->count; c++)
        free(selector->curves[c].items);
    free(selector->curves);
    free(selector->moved_ns);
    gt_sorter_free(selector->shortlist);
}
