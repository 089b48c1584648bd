/* Makes rows of nvtx_fields from the bytes that the program copied out of a payload.
 *
 * The bytes are not trusted: a field that makes no sense is passed over, and one that does not fit
 * ends them. */
#ifndef GT_WRITER_FIELDS_H
#define GT_WRITER_FIELDS_H

#include "trace/ring.h"
#include "trace/sink.h"

void gt_add_fields(gt_sink *sink, uint64_t serial, const char *bytes, size_t size);

/* It points into the bytes, where nothing ends in a NUL. */
typedef struct {
    gt_field_head head;
    const char *name, *value;
} gt_raw_field;

/* Moves past the first field; false if there is none. */
bool gt_take_field(const char **bytes, size_t *size, gt_raw_field *field);

/* False unless it is an integer of up to 64 bits. */
bool gt_field_integer(const gt_raw_field *field, int64_t *value);

#endif
