#include "trace/chunk.h"

#include "trace/repeats.h"

#include <string.h>

typedef struct {
    z_stream *stream;
    const unsigned char *at, *end;
} reader;

static size_t left(const reader *in)
{
    return (size_t)(in->end - in->at);
}

static bool take(reader *in, const void *bytes, size_t size)
{
    bool is_there = size <= left(in) && memcmp(in->at, bytes, size) == 0;
    in->at += is_there ? size : 0;
    return is_there;
}

static bool take_stored(reader *in, size_t size, const unsigned char **bytes)
{
    const unsigned char low = (unsigned char)size, high = (unsigned char)(size >> 8);
    if (GT_STORED_BYTES + size > left(in) ||
        !take(in, (const unsigned char[]){0, low, high, ~low, ~high}, GT_STORED_BYTES))
        return false;
    *bytes = in->at;
    in->at += size;
    return true;
}

static bool take_run(reader *in, size_t length, unsigned char *value)
{
    if (length < GT_SHORTEST_RUN || left(in) < 2)
        return false;
    *value = gt_run_value(in->at);
    gt_repeat run = gt_repeat_run(*value, length);
    return take(in, run.bytes, run.size);
}

static void start_inflating(reader *in, int window_bits, unsigned char *to, size_t size)
{
    z_stream *stream = in->stream;
    if ((stream->state ? inflateReset2(stream, window_bits) : inflateInit2(stream, window_bits)) !=
        Z_OK)
        gt_die("out of memory");
    stream->next_in = (Bytef *)in->at;
    stream->avail_in = (uInt)left(in);
    stream->next_out = to;
    stream->avail_out = (uInt)size;
}

static bool take_deflated(reader *in, unsigned char *to, size_t size)
{
    /* As `data_type`: between two blocks, not after the last, and with no bits left over. */
    enum { AT_A_BYTE_BETWEEN_BLOCKS = 128 };
    start_inflating(in, -MAX_WBITS, to, size);
    do
        if (inflate(in->stream, Z_BLOCK) != Z_OK)
            return false;
    while (in->stream->avail_out || in->stream->data_type != AT_A_BYTE_BETWEEN_BLOCKS);
    in->at = in->stream->next_in;
    return true;
}

static bool take_bytes(reader *in, size_t size, gt_plane *plane, unsigned char *room)
{
    *plane = (gt_plane){0};
    bool is_taken = take_run(in, size, &plane->value) || take_stored(in, size, &plane->bytes);
    if (!is_taken) {
        plane->bytes = room;
        is_taken = take_deflated(in, room, size);
    }
    /* zlib ends a piece with an empty block even where it stands at a byte already. */
    take_stored(in, 0, &(const unsigned char *){NULL});
    return is_taken;
}

/* The stream's own checksum counts too, since Fletcher-32 takes a word of ones for one of zeros. */
static bool take_pieces(reader in, gt_chunk_shape shape, gt_plane *planes, unsigned char *room)
{
    const size_t padding = shape.padded_rows - shape.rows;
    const gt_repeat echo = gt_repeat_echo(shape.padded_rows),
                    zeros = gt_repeat_run(0, shape.padded_rows);
    in.at += GT_ZLIB_HEADER_BYTES;
    for (size_t p = 0; p < shape.planes; p++, room += gt_plane_stride(shape.padded_rows)) {
        if (take(&in, zeros.bytes, zeros.size))
            planes[p] = (gt_plane){0};
        else if (p && take(&in, echo.bytes, echo.size))
            planes[p] = planes[p - 1];
        else if (!take_bytes(&in, shape.rows, &planes[p], room) ||
                 (padding && !take_bytes(&in, padding, &(gt_plane){0}, room + shape.rows)))
            return false;
    }
    uint32_t adler = __builtin_bswap32(gt_chunk_adler32(planes, shape));
    return take(&in, "\x03\x00", 2) && take(&in, &adler, GT_ADLER_BYTES) && !left(&in);
}

static bool take_whole(reader in, gt_chunk_shape shape, gt_plane *planes, unsigned char *room)
{
    start_inflating(&in, MAX_WBITS, room, shape.planes * shape.padded_rows);
    for (size_t p = 0; p < shape.planes; p++)
        planes[p] = (gt_plane){room + p * shape.padded_rows, 0};
    return inflate(in.stream, Z_FINISH) == Z_STREAM_END && !in.stream->avail_out;
}

bool gt_chunk_unpack(z_stream *stream, const unsigned char *chunk, size_t size,
                     gt_chunk_shape shape, gt_plane *planes, unsigned char *room)
{
    if (size < GT_ZLIB_HEADER_BYTES + GT_FLETCHER_BYTES)
        return false;
    reader in = {stream, chunk, chunk + size - GT_FLETCHER_BYTES};
    if (memcmp(in.end, &(uint32_t){gt_fletcher32(chunk, left(&in))}, GT_FLETCHER_BYTES) != 0)
        return false;
    return (shape.padded_rows >= GT_FEWEST_ROWS_IN_PIECES &&
            take_pieces(in, shape, planes, room)) ||
           take_whole(in, shape, planes, room);
}
