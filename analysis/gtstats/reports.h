/* The reports of gtstats, a file each. They cover the whole run unless the query narrows it. */
#ifndef GT_GTSTATS_REPORTS_H
#define GT_GTSTATS_REPORTS_H

#include "analysis/window.h"

#define GT_WHOLE_RUN ((gt_interval){0, GT_NEVER})

void gt_capture_sum(const gt_query *query);
void gt_clock_sync(const gt_query *query);
void gt_mpi_call_sum(const gt_query *query);
void gt_mpi_msg_matrix(const gt_query *query);
void gt_mpi_wait_sum(const gt_query *query);

#endif
