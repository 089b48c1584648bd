/* One column of a block, as HDF5's shuffle, deflate and Fletcher-32 filters store it.
 *
 * Any inflater reads the stream, but each plane is a piece of its own in it. So zlib never sees the
 * planes that hold one value, echo the plane before, or are noise, which is nearly all of them. */
#ifndef GT_TRACE_CHUNK_H
#define GT_TRACE_CHUNK_H

#include "trace/block.h"
#include "trace/planes.h"

#include <zlib.h>

typedef struct {
    size_t planes; /* the bytes of one value */
    size_t rows;
    size_t padded_rows; /* with the zeros that fill the chunk; at most GT_BLOCK_ROWS */
} gt_chunk_shape;

/* Below this many padded rows, pieces would cost more than they save. */
enum { GT_FEWEST_ROWS_IN_PIECES = 256 };

/* Stored around the pieces. */
enum { GT_ZLIB_HEADER_BYTES = 2, GT_ADLER_BYTES = 4, GT_FLETCHER_BYTES = 4, GT_STORED_BYTES = 5 };

uint32_t gt_fletcher32(const unsigned char *data, size_t size);

/* Of the planes, each followed by the zeros that pad it. */
uint32_t gt_chunk_adler32(const gt_plane *planes, gt_chunk_shape shape);

/* Appends the chunk. `stream` starts as all zero, serves many chunks, and is for deflateEnd. */
void gt_chunk_pack(z_stream *stream, int level, const gt_plane *planes, gt_chunk_shape shape,
                   gt_packed *to);

/* False if it is damaged. Takes any writer's stream. The planes then point into `chunk` or `room`,
 * which has a stride of padded rows for each. `stream` is as above, but for inflateEnd. */
bool gt_chunk_unpack(z_stream *stream, const unsigned char *chunk, size_t size,
                     gt_chunk_shape shape, gt_plane *planes, unsigned char *room);

#endif
