/* The payload of an NVTX range or mark, as text. */
#ifndef GT_ANALYSIS_PAYLOAD_H
#define GT_ANALYSIS_PAYLOAD_H

#include "analysis/query.h"

/* As `name=value; name=value`, or NULL if there is none. The caller frees it. */
char *gt_payload_text(const gt_query *query, const gt_range_row *range);

/* With as few digits as give the same number back. */
gt_label gt_label_real(double value);

#endif
