/* Fills the links' bins from the precedences of all workers, as often as the chief likes. */
#ifndef GT_MERGE_CLOCKS_SELECTOR_H
#define GT_MERGE_CLOCKS_SELECTOR_H

#include "merge/clocks/links.h"

/* Begin with the first four. */
typedef struct {
    gt_team *team;
    gt_links *links;
    gt_clocks *clocks;
    gt_sorter *precedences;
    /* Those within a margin of the tightest in their bins. No other can become the tightest until
     * the clocks have moved by half of that. */
    gt_sorter *shortlist;
    /* The chief's: the curves at the last selection, and how far each has moved since that list. */
    gt_curve *curves;
    int64_t *moved_ns, margin_ns;
} gt_selector;

/* In the chief. Judges tightness by the clocks' present curves. */
void gt_select(gt_selector *selector);

/* In all workers. The others help the chief from within it, and at last get its clocks. */
void gt_selector_finish(gt_selector *selector);

#endif
