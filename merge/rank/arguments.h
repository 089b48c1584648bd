/* The role of an MPI call, and its own peers, tags and sizes, for its row in the timeline.
 *
 * A non-blocking receive gets those of the message that it took, so its row is kept here until
 * the request ends. Memory grows with the receives in flight. */
#ifndef GT_MERGE_RANK_ARGUMENTS_H
#define GT_MERGE_RANK_ARGUMENTS_H

#include "trace/source.h"
#include "trace/timeline.h"
#include "util/sorter.h"

typedef struct gt_arguments gt_arguments;

/* Kept by the caller from a call's beginning to its end. */
typedef struct {
    uint8_t family;
    uint64_t receive; /* the serial of the one that it posted, or 0 */
} gt_call_reading;

/* For one trace, whose finished rows go to `sorted`. */
gt_arguments *gt_arguments_create(gt_source *source, gt_sorter *sorted);

/* `name` is the trace's number for it, and has been checked. */
gt_call_reading gt_arguments_begin(gt_arguments *arguments, gt_call_row *row, uint32_t name);
void gt_arguments_add_op(gt_arguments *arguments, gt_call_reading *call, gt_call_row *row,
                         const gt_mpi_op_row *op);
void gt_arguments_end(gt_arguments *arguments, const gt_call_reading *call, const gt_call_row *row);

/* Adds the receives that never ended, and frees `arguments`. */
void gt_arguments_finish(gt_arguments *arguments);

#endif
