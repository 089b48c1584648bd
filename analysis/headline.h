/* The sentences with which an account of a job begins. */
#ifndef GT_ANALYSIS_HEADLINE_H
#define GT_ANALYSIS_HEADLINE_H

#include "analysis/blame/blame.h"
#include "analysis/time/summary.h"

/* `sum` is for `stretch`, and so is `blame` unless it is NULL. The caller frees the text. */
char *gt_headline(const gt_query *query, gt_interval stretch, const gt_totals *sum, bool is_phase,
                  gt_blame *blame);

#endif
