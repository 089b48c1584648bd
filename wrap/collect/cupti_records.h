/* Turns CUPTI's activity records into ring records. One thread at a time. */
#ifndef GT_COLLECT_CUPTI_RECORDS_H
#define GT_COLLECT_CUPTI_RECORDS_H

#include <cupti.h>
#include <stdbool.h>

/* Callback ids from this one on are not traced. */
enum { GT_CUPTI_IDS = 2048 };

/* Learns the name of a runtime or driver call; true if it is to be traced. */
bool gt_cupti_learn_call(bool is_driver, uint32_t id, const char *cupti_name);
bool gt_cupti_is_traced(bool is_driver, uint32_t id);

/* CUPTI's overhead on this thread, our own, holds nobody up. */
void gt_cupti_ignore_thread(uint32_t tid);

void gt_cupti_translate(const CUpti_Activity *activity);

#endif
