/* Turns the numbers in a worker's rows into those of the whole timeline. */
#ifndef GT_MERGE_RENUMBER_H
#define GT_MERGE_RENUMBER_H

#include "trace/schema.h"

typedef struct {
    const uint32_t *strings, *devices; /* for each of the worker's own numbers */
    uint64_t shifts[GT_TABLE_COUNT];   /* by which its rows move down in each table */
} gt_renumbering;

void gt_renumber(const gt_renumbering *numbers, gt_table table, void *rows, size_t count);

#endif
