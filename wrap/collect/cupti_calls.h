/* Turns CUPTI's records of what host threads did into ring records: calls, and time for which they
 * were held up. One thread at a time, unless it says otherwise. */
#ifndef GT_COLLECT_CUPTI_CALLS_H
#define GT_COLLECT_CUPTI_CALLS_H

#include "wrap/collect/cuda_calls.h"
#include "wrap/collect/cupti_layout.h"

#include <stdbool.h>

/* Callback ids from this one on are not traced. */
enum { GT_CUPTI_IDS = 2048 };

/* Learns the name of a runtime or driver call; true if it is to be traced. */
bool gt_calls_learn(bool is_driver, uint32_t id, const char *cupti_name);
bool gt_calls_is_traced(bool is_driver, uint32_t id);

/* Any thread, once all are learnt. */
gt_cuda_class gt_calls_class(bool is_driver, uint32_t id);

/* Any thread: how many failed queries were translated since it was last asked. */
size_t gt_calls_take_poll_count(void);

/* CUPTI's overhead on this thread, our own, holds nobody up. */
void gt_calls_ignore_thread(uint32_t tid);

/* Any thread: the clock for CUPTI; and whether the thread's CUDA calls are, for now, our own and
 * to be left out. */
uint64_t CUPTIAPI gt_calls_timestamp(void);
void gt_calls_are_ours(bool are_ours);

void gt_calls_translate(const CUpti_ActivityAPI *call);
void gt_calls_translate_overhead(const CUpti_ActivityOverhead *overhead);

/* Passes on the folds of failed queries that are open. */
void gt_calls_close_folds(void);

#endif
