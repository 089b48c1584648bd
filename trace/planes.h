/* Turns rows into planes and back. Plane b holds byte b of every row, which is the order that
 * HDF5's shuffle filter gives a column. */
#ifndef GT_TRACE_PLANES_H
#define GT_TRACE_PLANES_H

#include <stddef.h>

/* Most planes hold one value throughout, and then have no `bytes`. All zero is a plane of zeros. */
typedef struct {
    const unsigned char *bytes;
    unsigned char value;
} gt_plane;

/* How far apart planes of `count` rows lie in memory: a power of two would have them all compete
 * for the same lines of the cache. */
static inline size_t gt_plane_stride(size_t count)
{
    return (count | 127) + 65;
}

/* Fills `row_size` planes, whose bytes go to `room`: a stride for each. */
void gt_planes_split(const void *rows, size_t row_size, size_t count, gt_plane *planes,
                     unsigned char *room);

void gt_planes_join(const gt_plane *planes, size_t row_size, size_t count, void *rows);

#endif
