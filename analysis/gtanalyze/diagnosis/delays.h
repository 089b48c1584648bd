/* Gathers blame into delays: for each range, who held the others up, and for how long. */
#ifndef GT_GTANALYZE_DIAGNOSIS_DELAYS_H
#define GT_GTANALYZE_DIAGNOSIS_DELAYS_H

#include "analysis/gtanalyze/diagnosis/choice.h"

typedef GT_VECTOR(gt_delay) gt_delays;

/* `sums` are of all ranks. Ranges that cost less than `least_ns` are pooled. */
gt_delays gt_find_delays(const gt_query *query, const gt_blame_sums *sums, const gt_choice *choice,
                         int64_t least_ns);
void gt_delays_free(gt_delays *delays);

#endif
