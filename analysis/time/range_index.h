/* The innermost NVTX range of a rank's threads, for times in any order. It holds 32 bytes for each
 * range of the rank. */
#ifndef GT_ANALYSIS_TIME_RANGE_INDEX_H
#define GT_ANALYSIS_TIME_RANGE_INDEX_H

#include "analysis/window.h"

typedef struct gt_range_index gt_range_index;

/* Reads nothing until it is asked. */
gt_range_index *gt_range_index_open(const gt_query *query, const gt_rank_row *rank);
void gt_range_index_close(gt_range_index *index);

/* The label, or 0. A worker thread in no range has that of its main thread. */
uint32_t gt_range_at(gt_range_index *index, uint32_t thread, int64_t time_ns);

/* The range in which an operation was launched; if that is not known, the one in which it started.
 */
static inline uint32_t gt_range_of_work(gt_range_index *index, const gt_work_row *work)
{
    return gt_range_at(index, work->thread,
                       work->call_duration_ns < 0 ? work->start_ns : work->call_start_ns);
}

#endif
