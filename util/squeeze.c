/* A record is a row of 32-bit lanes. A batch holds its first record, and then lane by lane how the
 * others differ from it, in as few bytes as the largest difference needs: for most lanes, none. */
#include "util/squeeze.h"

#include <stdint.h>
#include <string.h>

typedef uint32_t lanes __attribute__((vector_size(16)));
typedef int32_t signed_lanes __attribute__((vector_size(16)));

enum { LANE = sizeof(uint32_t) };

typedef struct {
    uint32_t size, count;
} header;

static inline uint32_t load(const unsigned char *at)
{
    uint32_t value;
    memcpy(&value, at, LANE);
    return value;
}

static void find_widths(unsigned char *widths, const unsigned char *records, size_t stride,
                        size_t count)
{
    for (size_t next = 0; next < stride; next += sizeof(lanes)) {
        size_t offset = next + sizeof(lanes) > stride ? stride - sizeof(lanes) : next;
        lanes first, value, bits = {0};
        memcpy(&first, records + offset, sizeof first);
#pragma GCC unroll 4
        for (size_t i = 1; i < count; i++) {
            memcpy(&value, records + i * stride + offset, sizeof value);
            value -= first;
            bits |= value << 1 ^ (lanes)((signed_lanes)value >> 31);
        }
        for (size_t k = 0; k < sizeof(lanes) / LANE; k++)
            widths[offset / LANE + k] = bits[k] ? (39 - __builtin_clz(bits[k])) / 8 : 0;
    }
}

size_t gt_squeeze(void *out, const void *records, size_t stride, size_t count)
{
    unsigned char *widths = (unsigned char *)out + sizeof(header) + stride;
    unsigned char *to = widths + stride / LANE;
    memcpy(widths - stride, records, stride);
    find_widths(widths, records, stride, count);
    for (size_t lane = 0; lane < stride / LANE; lane++) {
        const unsigned char *from = (const unsigned char *)records + lane * LANE;
        size_t width = widths[lane];
        if (!width)
            continue;
        uint32_t first = load(from);
#pragma GCC unroll 4
        for (size_t i = 1; i < count; i++, to += width) {
            uint32_t difference = load(from + i * stride) - first;
            memcpy(to, &difference, LANE);
        }
    }
    header made = {(uint32_t)(to - (unsigned char *)out), (uint32_t)count};
    memcpy(out, &made, sizeof made);
    return made.size;
}

size_t gt_squeezed_size(const void *in)
{
    return load(in);
}

size_t gt_unsqueeze(void *records, const void *in, size_t stride)
{
    header made;
    memcpy(&made, in, sizeof made);
    const unsigned char *widths = (const unsigned char *)in + sizeof made + stride;
    const unsigned char *from = widths + stride / LANE;
    memcpy(records, widths - stride, stride);
    for (size_t done = stride, all = made.count * stride; done < all; done *= 2)
        memcpy((char *)records + done, records, done < all - done ? done : all - done);
    for (size_t lane = 0; lane < stride / LANE; lane++) {
        unsigned char *to = (unsigned char *)records + lane * LANE;
        size_t width = widths[lane];
        if (!width)
            continue;
        uint32_t sign = UINT32_C(1) << (8 * width - 1), mask = 2 * sign - 1, base = load(to) - sign;
#pragma GCC unroll 4
        for (size_t i = 1; i < made.count; i++, from += width) {
            uint32_t value = base + ((load(from) + sign) & mask);
            memcpy(to + i * stride, &value, LANE);
        }
    }
    return made.count;
}
