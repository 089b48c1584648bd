/* A rank's threads, and the main thread of each one's process. */
#ifndef GT_ANALYSIS_TIME_THREADS_H
#define GT_ANALYSIS_TIME_THREADS_H

#include "analysis/window.h"

/* The owner frees `mains`. A main thread is GT_NO_THREAD if it recorded nothing. */
typedef struct {
    uint32_t *mains;
    size_t count;
    uint32_t first_main;
} gt_threads;

gt_threads gt_rank_threads(const gt_query *query, const gt_rank_row *rank);

/* The thread that sets the rank's pace in MPI: the main one, unless another makes ten times as many
 * calls. A listener that sits in one call holds nothing up. */
enum { GT_MAIN_WEIGHT = 10 };
uint32_t gt_pacing_thread(const gt_query *query, const gt_rank_row *rank);

/* Also for GT_NO_THREAD. */
static inline uint32_t gt_main_thread(const gt_threads *threads, uint32_t thread)
{
    return thread == GT_NO_THREAD ? threads->first_main : threads->mains[thread];
}

#endif
