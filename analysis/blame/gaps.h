/* The gaps of the chosen ranks' GPUs, each with the root of the wait that it lies in. */
#ifndef GT_ANALYSIS_BLAME_GAPS_H
#define GT_ANALYSIS_BLAME_GAPS_H

#include "analysis/blame/blame.h"
#include "util/sorter.h"

typedef struct {
    int64_t order[2], rank, ordinal; /* the key, with the gap's start */
    gt_gap gap;
    gt_root root; /* of rank -1 if there is none */
} gt_placed_gap;

typedef enum { GT_LONGEST_FIRST, GT_BY_RANK_AND_TIME } gt_gap_order;

/* The caller frees `rows`, which holds gt_placed_gaps. */
typedef struct {
    gt_sorter *rows;
    int64_t count, idle_ns;
} gt_gap_list;

/* `rows` may lack all but the first `wanted`; the totals do not. */
gt_gap_list gt_list_gaps(const gt_query *query, gt_interval outer, int64_t min_ns,
                         gt_gap_order order, int64_t wanted);

#endif
