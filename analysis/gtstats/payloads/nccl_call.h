/* NCCL's calls and kernels among the rows of a timeline. */
#ifndef GT_GTSTATS_PAYLOADS_NCCL_CALL_H
#define GT_GTSTATS_PAYLOADS_NCCL_CALL_H

#include "analysis/query.h"
#include "util/nccl.h"

bool gt_is_nccl_call(const gt_query *query, const gt_range_row *range);
gt_nccl_payload gt_nccl_call_read(const gt_query *query, const gt_range_row *range);

/* The name from `nccl` on, if the work is one of NCCL's own kernels; else NULL. */
const char *gt_nccl_kernel_name(const gt_query *query, const gt_work_row *work);

#endif
