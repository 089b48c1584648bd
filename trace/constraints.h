/* What the values of each column may be, for use within trace/ only. The reader holds every row to
 * these, so the code behind it need not: see trace/source.h for what that may count on. */
#ifndef GT_TRACE_CONSTRAINTS_H
#define GT_TRACE_CONSTRAINTS_H

#include "trace/schema.h"

typedef enum {
    GT_IS_ANYTHING, /* ends a list */
    GT_IS_WITHIN,   /* from `low` to `high` */
    GT_IS_TIME,     /* within the format's limit */
    GT_IS_LENGTH,   /* from `low` to the format's limit */
    GT_IS_PART,     /* from `low` to the row's duration */
    GT_IS_TEXT,     /* a string */
    GT_IS_ROW,      /* of `table`, counted from the rank's first; or `low`, if that is -1 */
    GT_IS_STACK,    /* such a row plus 1, or 0 */
    GT_IS_CALLER,   /* the same, and before its own row */
    GT_IS_EXTENT,   /* rows of `table`, and at most `high` */
} gt_constraint_kind;

typedef struct {
    gt_constraint_kind kind;
    uint16_t offset, size;
    int64_t low, high;
    gt_table table;
} gt_constraint;

typedef struct {
    const gt_constraint *columns;
    uint64_t most_rows; /* 0 for any number */
    /* In a timeline: the table whose rows share out this one's, and where they have that extent.
     * The offset is 0 if none does. */
    gt_table owner;
    size_t extent_offset;
} gt_table_constraints;

extern const gt_table_constraints gt_constraints[GT_TABLE_COUNT];

/* With a constant `size` and `is_signed`, this is one instruction. */
static inline int64_t gt_cell_value(const char *cell, size_t size, bool is_signed)
{
    if (size == 4)
        return is_signed ? *(const int32_t *)cell : (int64_t) * (const uint32_t *)cell;
    return size == 8 ? *(const int64_t *)cell : *(const uint8_t *)cell;
}

#endif
