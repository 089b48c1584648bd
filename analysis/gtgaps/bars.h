/* The overview's table: a line and a bar for each rank and GPU. */
#ifndef GT_GTGAPS_BARS_H
#define GT_GTGAPS_BARS_H

#include "analysis/time/summary.h"

/* Without any GPU data, the bars show MPI time instead. Of many lines, only the outliers. */
void gt_print_bars(const gt_query *query, const gt_summary *summary, bool has_gpu);

#endif
