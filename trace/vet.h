/* Holds the rows of a file to trace/constraints.h, for use within trace/ only. Any thread may call.
 */
#ifndef GT_TRACE_VET_H
#define GT_TRACE_VET_H

#include "trace/source.h"

/* What is remembered of one table; NULL at first. */
typedef struct gt_vetting gt_vetting;

/* Returns only if block `number` keeps every constraint. */
void gt_vet_block(gt_source *source, gt_table table, uint64_t number, const char *rows,
                  size_t count);

/* Returns only if the rows that own parts of the table share out all of it, in order. */
void gt_vet_owners(gt_source *source, gt_table table);

void gt_vetting_free(gt_vetting *vetting);

#endif
