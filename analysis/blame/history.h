/* What one rank has done, in stretches that begin where it last met each other rank or
 * communicator. Older stretches are added together. */
#ifndef GT_ANALYSIS_BLAME_HISTORY_H
#define GT_ANALYSIS_BLAME_HISTORY_H

#include "util/memory.h"
#include "util/number.h"

/* This lane holds the roots of the rank's own waits. Root 0 stands for the smallest of them. */
#define GT_ROOT_LANE UINT32_MAX
enum { GT_ROOT_SCATTERED = 0 };

/* Time that a lane spent on a deed, or that is blamed on a root. */
typedef struct {
    uint32_t lane, id;
    int64_t ns;
} gt_share;

typedef GT_VECTOR(gt_share) gt_shares;

/* Joins equal ones, and all but the largest `most_roots` roots. */
void gt_shares_tidy(gt_shares *shares, size_t most_roots);

typedef struct {
    gt_shares shares;
    size_t tidy_at;
} gt_pile;

typedef struct {
    int64_t since_ns;
    uint64_t meeting; /* the same for all who were there */
    uint64_t partner; /* a later meeting with the same one replaces this */
    gt_pile done;
    gt_pile sighted; /* apart, so as to have no effect on the other; see events.h for its ids */
} gt_stretch;

typedef struct {
    gt_stretch *items;
    size_t count, capacity;
    size_t made; /* those beyond `count` are empty, and keep their memory */
    bool has_forgotten;
} gt_history;

gt_history gt_history_create(void);

/* For gt_pile_add. */
enum { GT_RECENT_SHARES = 8 };
void gt_pile_tidy(gt_pile *pile);

static inline void gt_pile_add(gt_pile *pile, gt_share share)
{
    gt_share *items = pile->shares.items;
    size_t count = pile->shares.count;
    for (size_t i = count, oldest = count > GT_RECENT_SHARES ? count - GT_RECENT_SHARES : 0;
         i-- > oldest;)
        if (!((items[i].id ^ share.id) | (items[i].lane ^ share.lane))) {
            items[i].ns += share.ns;
            return;
        }
    if (count == pile->shares.capacity)
        gt_reserve(&pile->shares, count + 1);
    pile->shares.items[pile->shares.count++] = share;
    if (count >= pile->tidy_at + 2 * (size_t)GT_RECENT_SHARES)
        gt_pile_tidy(pile);
}

static inline void gt_history_add(gt_history *history, gt_share share)
{
    if (share.ns > 0)
        gt_pile_add(&history->items[history->count - 1].done, share);
}

static inline void gt_history_sight(gt_history *history, gt_share share)
{
    if (share.ns > 0)
        gt_pile_add(&history->items[history->count - 1].sighted, share);
}

void gt_history_meet(gt_history *history, int64_t time_ns, uint64_t meeting, uint64_t partner);

/* Drops all that it has. It is then of use only from a meeting on. */
void gt_history_forget(gt_history *history);

/* Where the stretches of each begin that follow their last meeting up to `until_ns`; 0 for both if
 * none is remembered. */
void gt_history_common(const gt_history *one, const gt_history *other, int64_t until_ns,
                       size_t *in_one, size_t *in_other);

void gt_history_free(gt_history *history);

#endif
