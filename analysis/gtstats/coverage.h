/* Whether what a report needs was recorded, and if not, on which ranks and why. */
#ifndef GT_GTSTATS_COVERAGE_H
#define GT_GTSTATS_COVERAGE_H

#include "analysis/gtstats/report.h"

/* As "ranks 1,4-7: reason; rank 2: reason", or NULL if the chosen ranks lack nothing. Time with
 * capture off was the user's wish, and counts only if `counts_pauses`. The caller frees it. */
char *gt_missing_records(const gt_query *query, const gt_report *report, bool counts_pauses);

/* Adds that as a caveat. A report that has rows gets it unasked, unless it is GT_PER_RANK. */
void gt_mention_missing_records(const gt_request *request);

/* At any time from --from to --to. */
bool gt_capture_was_off(const gt_query *query, const gt_rank_row *rank);

#endif
