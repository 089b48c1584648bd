#include "analysis/blame/history.h"

#include <string.h>

enum { MOST_MEETINGS = 64, MOST_ROOTS = 64, RUN = 12, ON_STACK = 512 };

static inline uint64_t key_of(const gt_share *share)
{
    return (uint64_t)share->lane << 32 | share->id;
}

static inline bool precedes(const gt_share *a, const gt_share *b, bool by_size)
{
    return by_size && a->ns != b->ns ? a->ns > b->ns : key_of(a) < key_of(b);
}

static inline void merge(gt_share *items, size_t middle, size_t end, gt_share *spare, bool by_size)
{
    if (!precedes(&items[middle], &items[middle - 1], by_size))
        return;
    memcpy(spare, items, middle * sizeof *items);
    size_t left = 0, right = middle, out = 0;
    while (left < middle && right < end) {
        bool takes_right = precedes(&items[right], &spare[left], by_size);
        items[out++] = *(takes_right ? &items[right] : &spare[left]);
        right += takes_right;
        left += !takes_right;
    }
    memcpy(items + out, spare + left, (middle - left) * sizeof *items);
}

/* With qsort, this takes most of the sweep's time. */
__attribute__((always_inline)) static inline void sort(gt_share *items, size_t count, bool by_size)
{
    for (size_t first = 0; first < count; first += RUN)
        for (size_t i = first + 1; i < count && i < first + RUN; i++) {
            gt_share share = items[i];
            size_t at = i;
            for (; at > first && precedes(&share, &items[at - 1], by_size); at--)
                items[at] = items[at - 1];
            items[at] = share;
        }
    gt_share few[ON_STACK], *spare = count > ON_STACK ? gt_resize(NULL, count, sizeof *spare) : few;
    for (size_t width = RUN; width < count; width *= 2)
        for (size_t at = 0; at + width < count; at += 2 * width)
            merge(items + at, width, count - at < 2 * width ? count - at : 2 * width, spare,
                  by_size);
    if (spare != few)
        free(spare);
}

void gt_shares_tidy(gt_shares *shares, size_t most_roots)
{
    sort(shares->items, shares->count, false);
    size_t kept = 0, roots = 0;
    for (size_t i = 0; i < shares->count; i++) {
        gt_share share = shares->items[i];
        if (kept && key_of(&shares->items[kept - 1]) == key_of(&share)) {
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
    sort(first, roots, true);
    first[most_roots].id = GT_ROOT_SCATTERED;
    for (size_t i = most_roots + 1; i < roots; i++)
        first[most_roots].ns += first[i].ns;
    shares->count -= roots - most_roots - 1;
}

void gt_pile_tidy(gt_pile *pile)
{
    gt_shares_tidy(&pile->shares, MOST_ROOTS);
    pile->tidy_at = 2 * pile->shares.count;
}

gt_history gt_history_create(void)
{
    gt_history history = {.made = 1};
    gt_push(&history, (gt_stretch){.since_ns = -GT_NEVER});
    return history;
}

/* Returns an empty pile that has the memory of `from`. */
static gt_pile pour(gt_pile from, gt_pile *to)
{
    for (size_t i = 0; i < from.shares.count; i++)
        gt_pile_add(to, from.shares.items[i]);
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
