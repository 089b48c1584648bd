/* Moves fitted clocks until no precedence is broken.
 *
 * The fit sees only the tightest precedences, so it may break others by a little; and a clock
 * placed by CLOCK_REALTIME may break any. */
#ifndef GT_MERGE_CLOCKS_CAUSALITY_H
#define GT_MERGE_CLOCKS_CAUSALITY_H

#include "merge/clocks/selector.h"

/* Widens each error by the move. False if it cannot be done: the errors of the clocks involved
 * are then unknown. */
bool gt_restore_causality(gt_selector *selector);

#endif
