/* Walks the ranges that a report was asked about, each with its place among the others and what it
 * launched. A range counts whole, with all its GPU work, if any of it lies in the window. */
#ifndef GT_GTSTATS_NVTX_CHOSEN_RANGES_H
#define GT_GTSTATS_NVTX_CHOSEN_RANGES_H

#include "analysis/gtstats/nvtx/projection.h"
#include "analysis/gtstats/report.h"

typedef enum { GT_EVERY_PUSH_POP, GT_THOSE_WITH_WORK } gt_range_choice;

/* `name` lasts as long as the report runs; the others, until the function returns. */
typedef void gt_range_taker(void *context, const gt_nested_range *range, const char *name,
                            const gt_rank_thread_row *thread);

void gt_take_ranges(const gt_request *request, const gt_rank_row *rank, gt_range_choice choice,
                    gt_range_taker *take, void *context);

#endif
