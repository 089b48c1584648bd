#include "analysis/gtstats/payloads/nccl_call.h"

#include <string.h>

bool gt_is_nccl_call(const gt_query *query, const gt_range_row *range)
{
    return range->style == GT_RANGE_PUSH_POP &&
           strcmp(gt_query_string(query, range->domain), GT_NCCL_DOMAIN) == 0;
}

gt_nccl_payload gt_nccl_call_read(const gt_query *query, const gt_range_row *range)
{
    gt_nccl_payload payload = GT_NCCL_NO_PAYLOAD;
    gt_cursor fields = gt_cursor_over(query->timeline, GT_TIMELINE_FIELDS, range->fields);
    for (const gt_field_row *field; (field = gt_cursor_next(&fields));)
        if (field->type <= GT_FIELD_UNSIGNED)
            gt_nccl_set_field(&payload, gt_nccl_field_of(gt_query_string(query, field->name)),
                              field->integer);
    return payload;
}

const char *gt_nccl_kernel_name(const gt_query *query, const gt_work_row *work)
{
    if (work->kind != GT_GPU_KERNEL || !work->is_comm)
        return NULL;
    return gt_nccl_kernel(gt_query_string(query, work->name));
}
