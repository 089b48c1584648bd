/* The sentences with which an account of a job begins. */
#ifndef GT_ANALYSIS_HEADLINE_H
#define GT_ANALYSIS_HEADLINE_H

#include "analysis/blame/blame.h"
#include "analysis/time/summary.h"

/* Where ranks share a GPU, each is idle while another runs, so this sentence on the devices comes
 * first. It ends in a space, and is NULL if none is shared. The caller frees it. */
char *gt_sharing_words(const gt_query *query, gt_interval stretch, const char *when);

/* For a window that is empty on every rank. The caller frees it. */
char *gt_empty_window_words(const gt_query *query);

/* `sum` is for `stretch`, and so is `blame` unless it is NULL. The caller frees the text. */
char *gt_headline(const gt_query *query, gt_interval stretch, const gt_totals *sum, bool is_phase,
                  gt_blame *blame);

#endif
