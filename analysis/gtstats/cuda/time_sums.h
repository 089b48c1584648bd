/* The summaries that add up the time of CUDA calls and GPU operations by name. */
#ifndef GT_GTSTATS_CUDA_TIME_SUMS_H
#define GT_GTSTATS_CUDA_TIME_SUMS_H

#include "analysis/gtstats/gather.h"

/* For gatherers. In both, a key's texts are the name and its category. */
void gt_add_cuda_call(gt_batch *to, const gt_call_row *call);
void gt_add_operation_time(void *batch, const gt_operation *operation);

/* By total; of equal ones, the one with fewer instances comes first. */
int gt_by_total_and_count(const gt_group *a, const gt_group *b);

/* Of a finished tally: the usual eight columns, the category if wanted, and the name. */
void gt_list_time_sums(const gt_request *request, const gt_tally *tally, bool has_category);

/* Names the first group's share of the time of all `what`. */
void gt_find_largest_share(const gt_request *request, const gt_tally *tally, const char *what);

#endif
