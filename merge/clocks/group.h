/* Bounds the clocks of one group against its first, by passing bounds on from clock to clock.
 *
 * A message gives its receiver a lower bound from the sender's, and its sender an upper bound from
 * the receiver's. So a group is the clocks that traffic leads to from the first and back again, by
 * whatever way: a ring of one-way links is one. */
#ifndef GT_MERGE_CLOCKS_GROUP_H
#define GT_MERGE_CLOCKS_GROUP_H

#include "merge/clocks/corridor.h"
#include "merge/clocks/links.h"

/* Takes the curve of clock `first` as exact, and leaves out the clocks marked in `taken`. Gives the
 * members, whose `corridors` (one for each clock, all empty) are now closed; the caller clears
 * them and frees the items. Links that no clock could satisfy are marked as contradictory. */
gt_indices gt_group_bound(const gt_clocks *clocks, gt_links *links, size_t first, const bool *taken,
                          gt_corridor *corridors);

#endif
