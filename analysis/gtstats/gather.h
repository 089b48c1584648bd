/* Adds up events for several reports at once. Each table is read once, block by block on all cores,
 * and the blocks' tallies are joined in order. */
#ifndef GT_GTSTATS_GATHER_H
#define GT_GTSTATS_GATHER_H

#include "analysis/gtstats/cuda/operations.h"
#include "analysis/gtstats/nvtx/range_words.h"
#include "analysis/gtstats/tally.h"

/* Some rows of one rank, as one report sees them on one thread. */
typedef struct {
    const gt_request *request; /* takes caveats and texts, but no rows */
    const gt_query *query;
    const gt_rank_row *rank;
    const gt_window *window; /* the rank's, over the whole run */
    const gt_rank_parts *parts;
    gt_tally tally;
    gt_namer kernels;
    gt_range_namer ranges;
} gt_batch;

/* Any function may be NULL. Those for rows get the ones that count, as scan.h has it. */
typedef struct gt_gatherer {
    void (*call)(gt_batch *to, const gt_call_row *call);
    void (*work)(gt_batch *to, const gt_work_row *work);
    void (*range)(gt_batch *to, const gt_range_row *range);
    /* Gets the batch, and the operations of those `kinds`; see gt_walk_operations. */
    gt_operation_visitor *operation;
    unsigned kinds;
    bool ignores_window; /* then all rows count */
    /* For what has to go through a whole rank in order. */
    void (*rank)(gt_batch *to);
} gt_gatherer;

typedef struct {
    const gt_gatherer *gatherer;
    const gt_request *request;
    gt_tally *tally;
} gt_order;

/* The orders are all about this query. */
void gt_gather(const gt_query *query, const gt_order *orders, size_t count);

#endif
