/* Runs reports, and prints their rows with what there is to say about them. */
#ifndef GT_GTSTATS_SHEET_H
#define GT_GTSTATS_SHEET_H

#include "analysis/gtstats/output.h"

/* An optional task without rows is left out. Unless quiet, it names each file that it wrote. */
void gt_print_reports(const gt_query *query, const gt_task *tasks, size_t count, bool by_rank,
                      bool is_quiet);

#endif
