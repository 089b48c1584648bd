/* What the workers of a merge do together. All of them call each of these, in the same order.
 * Worker 0, the chief, does what only one can. */
#ifndef GT_MERGE_TEAM_TEAM_H
#define GT_MERGE_TEAM_TEAM_H

#include "merge/team/wire.h"

enum { GT_CHIEF = 0 };

static inline bool gt_is_chief(const gt_team *team)
{
    return team->me == GT_CHIEF;
}

/* The others' parcels become the chief's. */
void gt_team_broadcast(gt_team *team, gt_parcel *parcel);

/* The chief's listener gets each worker's parcel, in order of worker. Clears `own`. */
void gt_team_gather(gt_team *team, gt_parcel *own, gt_listener *listener, void *context);

/* A listener that adds to the parcel which is its context. */
gt_listener gt_append_parcel;

/* Each parcel becomes all of them, one after another. */
void gt_team_join(gt_team *team, gt_parcel *parcel);

/* For each worker, the sum of `own` over those before it; then the sum of all. To be freed. */
int64_t *gt_team_count(gt_team *team, int64_t own);

/* One numbering for the texts of all workers' pools, as if one pool had been given each in turn. */
typedef struct {
    uint32_t *numbers; /* of this worker's texts */
    int64_t *firsts;   /* for each worker, the first number of those that no earlier one has */
} gt_numbering;

/* The chief's pool gets all the texts. */
gt_numbering gt_team_number(gt_team *team, gt_pool *pool);
void gt_numbering_free(gt_numbering *numbering);

/* Begins a step of the progress line, to which this worker will add `own` units. */
void gt_team_begin_step(gt_team *team, const char *what, uint64_t own);

/* Whose turn it is once that share of some work, from 0 to 1, has been handed out. This alone needs
 * no other worker. */
size_t gt_team_turn(const gt_team *team, double share);

#endif
