/* A growing run of bytes, for the binary formats. They are little-endian, as are our hosts. */
#ifndef GT_ANALYSIS_BYTES_H
#define GT_ANALYSIS_BYTES_H

#include "util/memory.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "numbers are copied as they lie");

/* The owner frees `items`. */
typedef GT_VECTOR(uint8_t) gt_bytes;

/* Adds `size` bytes, and returns them for the caller to fill. */
static inline uint8_t *gt_bytes_extend(gt_bytes *bytes, size_t size)
{
    if (bytes->count + size >= bytes->capacity)
        gt_reserve(bytes, bytes->count + size + 1);
    bytes->count += size;
    return bytes->items + bytes->count - size;
}

static inline void gt_bytes_add(gt_bytes *bytes, const void *data, size_t size)
{
    if (size)
        memcpy(gt_bytes_extend(bytes, size), data, size);
}

static inline void gt_bytes_add_zeros(gt_bytes *bytes, size_t size)
{
    memset(gt_bytes_extend(bytes, size), 0, size);
}

static inline size_t gt_varint_size(uint64_t number)
{
    return number ? (size_t)(70 - __builtin_clzll(number)) / 7 : 1;
}

/* Seven bits a byte, the lowest first. */
static inline void gt_write_varint(uint8_t *to, uint64_t number)
{
    for (; number > 0x7f; number >>= 7)
        *to++ = (uint8_t)(number | 0x80);
    *to = (uint8_t)number;
}

static inline void gt_bytes_add_varint(gt_bytes *bytes, uint64_t number)
{
    gt_write_varint(gt_bytes_extend(bytes, gt_varint_size(number)), number);
}

#endif
