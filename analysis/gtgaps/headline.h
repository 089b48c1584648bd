/* The sentences with which the default report begins. */
#ifndef GT_GTGAPS_HEADLINE_H
#define GT_GTGAPS_HEADLINE_H

#include "analysis/time/summary.h"

void gt_print_headline(const gt_query *query, gt_interval stretch, const gt_totals *sum,
                       bool is_phase);

#endif
