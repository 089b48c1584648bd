/* Adds to the timeline's table `blocked`, from which gtanalyze --hang works. */
#ifndef GT_MERGE_BLOCKED_H
#define GT_MERGE_BLOCKED_H

#include "merge/share.h"

/* Any pass may add rows. `row.waits_for` is made from the world ranks, which are sorted in place
 * and may repeat. Returns it: with no ranks, a row keeps the one that it has. */
uint32_t gt_blocked_add(gt_share *share, gt_blocked_row row, int32_t *ranks, size_t count);

/* The same ranks as 0,4-7. The caller frees it. */
char *gt_blocked_list(int32_t *ranks, size_t count);

#endif
