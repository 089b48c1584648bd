/* Turns CUPTI's activity records into ring records. One thread at a time. */
#ifndef GT_COLLECT_CUPTI_RECORDS_H
#define GT_COLLECT_CUPTI_RECORDS_H

#include <cupti.h>

/* After a run of these, call gt_calls_close_folds. */
void gt_cupti_translate(const CUpti_Activity *activity);

/* Frees what a record has brought along. For every record, translated or not. */
void gt_cupti_release(CUpti_Activity *activity);

#endif
