/* Shrinks a batch of like records for a temporary file or another process, at about the speed of
 * copying them. No stored format: only the same build on a like machine reads it. */
#ifndef GT_UTIL_SQUEEZE_H
#define GT_UTIL_SQUEEZE_H

#include <stddef.h>

/* Records lie this far apart. */
static inline size_t gt_squeeze_stride(size_t record_size)
{
    return record_size < 16 ? 16 : (record_size + 7) / 8 * 8;
}

/* This many bytes after a batch may be written and read. */
enum { GT_SQUEEZE_SLACK = 8 };

/* The room that `out` needs, with the slack. */
static inline size_t gt_squeeze_bound(size_t stride, size_t count)
{
    return stride * (count + 2) + 16;
}

/* Of at least one record. Returns the number of bytes made. */
size_t gt_squeeze(void *out, const void *records, size_t stride, size_t count);

/* The bytes that a batch takes. It reads no more than GT_SQUEEZE_SLACK of them. */
size_t gt_squeezed_size(const void *in);

/* Returns the number of records. */
size_t gt_unsqueeze(void *records, const void *in, size_t stride);

#endif
