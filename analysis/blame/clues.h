/* Splits the blame for host code among its functions, and that for a system call among its sites.
 *
 * One wait has too few samples to judge by: cutting off what the waiting rank did more of would
 * blame what both do alike. So the signed differences are added up over all waits, for each rank
 * and deed, and judged at the end. See docs/method.md. */
#ifndef GT_ANALYSIS_BLAME_CLUES_H
#define GT_ANALYSIS_BLAME_CLUES_H

#include "analysis/blame/excess.h"
#include "analysis/blame/split.h"

typedef struct gt_clues gt_clues;

/* For one of the stretches. */
gt_clues *gt_clues_create(const gt_events *events, size_t stretch);

/* After gt_excess_split, with the same arguments. */
void gt_clues_add(gt_clues *clues, const gt_excess *excess, const gt_wait *wait, gt_charge charge,
                  gt_party waiter, gt_party late);

/* Frees the clues, and returns a map for the two below. */
gt_map gt_clues_judge(gt_clues *clues);

/* NULL if no site stands out. */
const gt_site_split *gt_sites_of(const gt_map *splits, const gt_root *root);
void gt_site_splits_free(gt_map *splits);

#endif
