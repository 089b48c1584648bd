/* As much of FlatBuffers as Arrow's metadata needs.
 *
 * A buffer is written from its beginning, a parent before its children, since offsets point
 * forward. So each function takes `link`: the place of the offset that is to lead to what it adds.
 */
#ifndef GT_GTEXPORT_FORMATS_FLATBUFFER_H
#define GT_GTEXPORT_FORMATS_FLATBUFFER_H

#include "analysis/bytes.h"

/* Empties the buffer, and returns the link for its root table. */
size_t gt_flat_begin(gt_bytes *buffer);

/* A table with its first `count` fields. Each has eight bytes, which suits a scalar of any size;
 * one that will be a link is given as 0, and one that is left out as GT_FLAT_ABSENT. Returns the
 * place of the first, for gt_flat_field. */
#define GT_FLAT_ABSENT INT64_MIN
size_t gt_flat_table(gt_bytes *buffer, size_t link, const int64_t *fields, size_t count);

#define GT_FLAT_TABLE(buffer, link, ...)                                                           \
    gt_flat_table(buffer, link, (int64_t[]){__VA_ARGS__}, GT_COUNT(((int64_t[]){__VA_ARGS__})))

static inline size_t gt_flat_field(size_t table, size_t number)
{
    return table + 8 * number;
}

/* A vector of structs. */
void gt_flat_structs(gt_bytes *buffer, size_t link, const void *items, size_t count, size_t size);

/* A vector of tables. Returns the link for the first; the others follow every four bytes. */
size_t gt_flat_links(gt_bytes *buffer, size_t link, size_t count);

void gt_flat_string(gt_bytes *buffer, size_t link, const char *text);

#endif
