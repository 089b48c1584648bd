/* The time that threads spent in each NVTX range: nvtx_sum, and its halves by style. */
#ifndef GT_GTSTATS_NVTX_RANGE_TOTALS_H
#define GT_GTSTATS_NVTX_RANGE_TOTALS_H

#include "analysis/gtstats/gather.h"

/* For gatherers. */
void gt_add_push_pop_range(gt_batch *to, const gt_range_row *range);
void gt_add_start_end_range(gt_batch *to, const gt_range_row *range);
void gt_add_either_range(gt_batch *to, const gt_range_row *range);

/* The rows have a summary's columns, the style if it is shown, and the range. */
void gt_list_range_totals(const gt_request *request, bool shows_style);

#endif
