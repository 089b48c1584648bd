#include "analysis/blame/history.h"

#include <string.h>

enum { MOST_MEETINGS = 64, MOST_ROOTS = 64, RECENT = 8 };

static int by_id(const void *left, const void *right)
{
    const gt_share *a = left, *b = right;
    return a->lane != b->lane ? GT_ORDER(a->lane, b->lane) : GT_ORDER(a->id, b->id);
}

static int by_size(const void *left, const void *right)
{
    const gt_share *a = left, *b = right;
    return a->ns != b->ns ? GT_ORDER(b->ns, a->ns) : by_id(a, b);
}

void gt_shares_tidy(gt_shares *shares, size_t most_roots)
{
    gt_sort(shares, by_id);
    size_t kept = 0, roots = 0;
    for (size_t i = 0; i < shares->count; i++) {
        gt_share share = shares->items[i];
        if (kept && by_id(&shares->items[kept - 1], &share) == 0) {
            shares->items[kept - 1].ns += share.ns;
        } else {
            shares->items[kept++] = share;
            roots += share.lane == GT_ROOT_LANE;
        }
    }
    shares->count = kept;
    if (roots <= most_roots + 1)
        return;
    gt_share *first = shares->items + kept - roots;
    qsort(first, roots, sizeof *first, by_size);
    first[most_roots].id = GT_ROOT_SCATTERED;
    for (size_t i = most_roots + 1; i < roots; i++)
        first[most_roots].ns += first[i].ns;
    shares->count -= roots - most_roots - 1;
}

static void add_to(gt_pile *pile, gt_share share)
{
    gt_shares *shares = &pile->shares;
    for (size_t i = shares->count; i-- > 0 && i + RECENT >= shares->count;)
        if (shares->items[i].id == share.id && shares->items[i].lane == share.lane) {
            shares->items[i].ns += share.ns;
            return;
        }
    gt_push(shares, share);
    if (shares->count > pile->tidy_at + 2 * (size_t)RECENT) {
        gt_shares_tidy(shares, MOST_ROOTS);
        pile->tidy_at = 2 * shares->count;
    }
}

gt_history gt_history_create(void)
{
    gt_history history = {.made = 1};
    gt_push(&history, (gt_stretch){.since_ns = -GT_NEVER});
    return history;
}

void gt_history_add(gt_history *history, gt_share share)
{
    if (share.ns > 0)
        add_to(&history->items[history->count - 1].done, share);
}

void gt_history_sight(gt_history *history, gt_share share)
{
    if (share.ns > 0)
        add_to(&history->items[history->count - 1].sighted, share);
}

/* Returns an empty pile that has the memory of `from`. */
static gt_pile pour(gt_pile from, gt_pile *to)
{
    for (size_t i = 0; i < from.shares.count; i++)
        add_to(to, from.shares.items[i]);
    from.shares.count = from.tidy_at = 0;
    return from;
}

void gt_history_meet(gt_history *history, int64_t time_ns, uint64_t meeting, uint64_t partner)
{
    gt_stretch *all = history->items;
    if (history->count > 1 && all[history->count - 1].meeting == meeting)
        return;
    size_t old = history->count - 1;
    while (old && all[old].partner != partner)
        old--;
    old = old ? old : history->count > MOST_MEETINGS;
    gt_stretch added = {time_ns, meeting, .partner = partner};
    if (old) {
        added.done = pour(all[old].done, &all[old - 1].done);
        added.sighted = pour(all[old].sighted, &all[old - 1].sighted);
        memmove(all + old, all + old + 1, (--history->count - old) * sizeof *all);
    } else if (history->count < history->made) {
        added.done = all[history->count].done;
        added.sighted = all[history->count].sighted;
    } else {
        history->made++;
    }
    gt_push(history, added);
}

void gt_history_forget(gt_history *history)
{
    for (gt_stretch *one = history->items; one < history->items + history->count; one++)
        one->done.shares.count = one->done.tidy_at = one->sighted.shares.count =
            one->sighted.tidy_at = 0;
    history->count = 1;
    history->has_forgotten = true;
}

void gt_history_common(const gt_history *one, const gt_history *other, int64_t until_ns,
                       size_t *in_one, size_t *in_other)
{
    size_t top = other->count;
    for (size_t i = one->count; i-- > 1;) {
        const gt_stretch *own = &one->items[i];
        if (own->since_ns > until_ns)
            continue;
        while (top > 1 && other->items[top - 1].since_ns > own->since_ns)
            top--;
        for (size_t o = top; o-- > 1 && other->items[o].since_ns == own->since_ns;)
            if (other->items[o].meeting == own->meeting) {
                *in_one = i;
                *in_other = o;
                return;
            }
    }
    *in_one = *in_other = 0;
}

void gt_history_free(gt_history *history)
{
    for (size_t i = 0; i < history->made; i++) {
        free(history->items[i].done.shares.items);
        free(history->items[i].sighted.shares.items);
    }
    free(history->items);
}
