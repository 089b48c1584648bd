#include "trace/chunk.h"

#include "trace/repeats.h"

#include <string.h>

enum { WINDOW_BITS = 14, MEMORY_LEVEL = 7, ADLER_BASE = 65521, AS_IT_IS = -1, SAMPLE = 2048 };

static uint64_t fold_carries(uint64_t sum)
{
    while (sum > 0xffff)
        sum = (sum & 0xffff) + (sum >> 16);
    return sum;
}

/* HDF5 sums big-endian 16-bit words. A chunk is too small for the sums to overflow. */
uint32_t gt_fletcher32(const unsigned char *data, size_t size)
{
    uint64_t low = 0, high = 0;
    for (size_t i = 0; i + 1 < size; i += 2) {
        low += (unsigned)data[i] << 8 | data[i + 1];
        high += low;
    }
    if (size % 2) {
        low += (unsigned)data[size - 1] << 8;
        high += low;
    }
    return (uint32_t)(fold_carries(high) << 16 | fold_carries(low));
}

/* As zlib's, in lanes that the compiler can make vectors of. A plane is too short to overflow them.
 */
static uLong adler_of(const unsigned char *bytes, size_t size)
{
    enum { LANES = 16 };
    uint32_t sums[LANES] = {0}, sums_of_sums[LANES] = {0};
    const size_t in_lanes = size - size % LANES;
    for (size_t at = 0; at < in_lanes; at += LANES)
        for (size_t lane = 0; lane < LANES; lane++) {
            sums[lane] += bytes[at + lane];
            sums_of_sums[lane] += sums[lane];
        }
    uint64_t low = 1, high = in_lanes;
    for (size_t lane = 0; lane < LANES; lane++) {
        low += sums[lane];
        high += (uint64_t)LANES * sums_of_sums[lane] - lane * sums[lane];
    }
    return adler32(high % ADLER_BASE << 16 | low % ADLER_BASE, bytes + in_lanes, size % LANES);
}

static uLong adler_of_run(unsigned char value, size_t length)
{
    uLong sum = 1 + value * length, sum_of_sums = length + value * length * (length + 1) / 2;
    return sum_of_sums % ADLER_BASE << 16 | sum % ADLER_BASE;
}

uint32_t gt_chunk_adler32(const gt_plane *planes, gt_chunk_shape shape)
{
    const size_t padding = shape.padded_rows - shape.rows;
    uLong adler = 1, of_plane = 1;
    for (size_t p = 0; p < shape.planes; p++) {
        const unsigned char *bytes = planes[p].bytes;
        if (!bytes || !p || bytes != planes[p - 1].bytes) {
            of_plane =
                bytes ? adler_of(bytes, shape.rows) : adler_of_run(planes[p].value, shape.rows);
            of_plane = adler32_combine(of_plane, adler_of_run(0, padding), (z_off_t)padding);
        }
        adler = adler32_combine(adler, of_plane, (z_off_t)shape.padded_rows);
    }
    return (uint32_t)adler;
}

static void put(gt_packed *to, const void *bytes, size_t size)
{
    gt_reserve(to, to->count + size);
    memcpy(to->items + to->count, bytes, size);
    to->count += size;
}

static void put_stored(gt_packed *to, const unsigned char *bytes, size_t size)
{
    const unsigned char low = (unsigned char)size, high = (unsigned char)(size >> 8);
    put(to, (const unsigned char[]){0, low, high, ~low, ~high}, GT_STORED_BYTES);
    put(to, bytes, size);
}

/* Returns the run's Adler-32. */
static uLong put_run(gt_packed *to, unsigned char value, size_t length)
{
    if (length >= GT_SHORTEST_RUN) {
        gt_repeat run = gt_repeat_run(value, length);
        put(to, run.bytes, run.size);
    } else if (length) {
        put_stored(to, (const unsigned char[]){value, value, value}, length);
    }
    return adler_of_run(value, length);
}

/* How many bytes of a sample repeat earlier ones at length. */
static size_t long_matches(const unsigned char *sample)
{
    enum { SLOT_BITS = 10, GRAM = 8, LONG = 32 };
    uint16_t seen[1 << SLOT_BITS] = {0};
    size_t covered = 0;
    for (size_t at = 1; at + LONG <= SAMPLE; at++) {
        uint64_t gram = 0;
        memcpy(&gram, sample + at, GRAM);
        uint16_t *slot = &seen[gram * 0x9e3779b97f4a7c15 >> (64 - SLOT_BITS)];
        if (memcmp(sample + *slot, sample + at, LONG) == 0) {
            covered += LONG;
            at += LONG - 1;
        } else {
            *slot = (uint16_t)at;
        }
    }
    return covered;
}

/* No runs, and as unpredictable as an even choice among a hundred values. */
static bool is_noise(const unsigned char *sample)
{
    uint16_t counts[256] = {0};
    size_t equal_pairs = 0, equal_neighbours = 0;
    for (size_t i = 1; i < SAMPLE; i++) {
        equal_pairs += counts[sample[i]]++;
        equal_neighbours += sample[i] == sample[i - 1];
    }
    return equal_pairs < SAMPLE * SAMPLE / 2 / 100 && equal_neighbours < SAMPLE / 4;
}

/* A search for matches is slow where it finds only short ones, and no code shrinks noise. */
static int choose_strategy(const unsigned char *bytes, size_t size)
{
    if (size < SAMPLE)
        return Z_DEFAULT_STRATEGY;
    const unsigned char *sample = bytes + (size - SAMPLE) / 2;
    if (long_matches(sample) > SAMPLE / 3)
        return Z_DEFAULT_STRATEGY;
    return is_noise(sample) ? AS_IT_IS : Z_RLE;
}

static void put_deflated(z_stream *stream, int strategy, gt_packed *to, const unsigned char *bytes,
                         size_t size)
{
    int status = stream->state ? deflateReset(stream)
                               : deflateInit2(stream, GT_DEFLATE_FAST, Z_DEFLATED, -WINDOW_BITS,
                                              MEMORY_LEVEL, strategy);
    if (status != Z_OK)
        gt_die("out of memory");
    size_t most = deflateBound(stream, size) + 4 * (size_t)GT_STORED_BYTES;
    gt_reserve(to, to->count + most);
    stream->next_out = to->items + to->count;
    stream->avail_out = (uInt)most;
    status = deflateParams(stream, GT_DEFLATE_FAST, strategy);
    stream->next_in = (Bytef *)bytes;
    stream->avail_in = (uInt)size;
    if (status != Z_OK || deflate(stream, Z_SYNC_FLUSH) != Z_OK || !stream->avail_out)
        gt_die("zlib %s failed to compress", zlibVersion());
    to->count += most - stream->avail_out;
}

/* Returns their Adler-32. */
static uLong put_bytes(z_stream *stream, int level, gt_packed *to, const unsigned char *bytes,
                       size_t size)
{
    enum { TOO_FEW_TO_SHRINK = 32 };
    int strategy = level == GT_DEFLATE_NONE || size <= TOO_FEW_TO_SHRINK
                       ? AS_IT_IS
                       : choose_strategy(bytes, size);
    if (strategy == AS_IT_IS)
        put_stored(to, bytes, size);
    else
        put_deflated(stream, strategy, to, bytes, size);
    return adler_of(bytes, size);
}

static uLong put_whole(z_stream *stream, int level, const gt_plane *planes, gt_chunk_shape shape,
                       gt_packed *to)
{
    unsigned char bytes[GT_FEWEST_ROWS_IN_PIECES * sizeof(uint64_t)] = {0};
    for (size_t p = 0; p < shape.planes; p++)
        for (size_t i = 0; i < shape.rows; i++)
            bytes[p * shape.padded_rows + i] =
                planes[p].bytes ? planes[p].bytes[i] : planes[p].value;
    return put_bytes(stream, level, to, bytes, shape.planes * shape.padded_rows);
}

static uLong put_pieces(z_stream *stream, int level, const gt_plane *planes, gt_chunk_shape shape,
                        gt_packed *to)
{
    const size_t padding = shape.padded_rows - shape.rows;
    uLong adler = 1, of_plane = 1;
    for (size_t p = 0; p < shape.planes; p++) {
        const unsigned char *bytes = planes[p].bytes, *before = p ? planes[p - 1].bytes : NULL;
        if (bytes && before && memcmp(bytes, before, shape.rows) == 0) {
            gt_repeat echo = gt_repeat_echo(shape.padded_rows);
            put(to, echo.bytes, echo.size);
        } else if (!bytes && !planes[p].value) {
            of_plane = put_run(to, 0, shape.padded_rows);
        } else {
            of_plane = bytes ? put_bytes(stream, level, to, bytes, shape.rows)
                             : put_run(to, planes[p].value, shape.rows);
            of_plane = adler32_combine(of_plane, put_run(to, 0, padding), (z_off_t)padding);
        }
        adler = adler32_combine(adler, of_plane, (z_off_t)shape.padded_rows);
    }
    return adler;
}

void gt_chunk_pack(z_stream *stream, int level, const gt_plane *planes, gt_chunk_shape shape,
                   gt_packed *to)
{
    static const unsigned char header[] = {0x78, 0x01}, empty_last_block[] = {0x03, 0x00};
    size_t start = to->count;
    put(to, header, sizeof header);
    uLong adler = shape.padded_rows < GT_FEWEST_ROWS_IN_PIECES
                      ? put_whole(stream, level, planes, shape, to)
                      : put_pieces(stream, level, planes, shape, to);
    put(to, empty_last_block, sizeof empty_last_block);
    put(to, &(uint32_t){__builtin_bswap32((uint32_t)adler)}, GT_ADLER_BYTES);
    put(to, &(uint32_t){gt_fletcher32(to->items + start, to->count - start)}, GT_FLETCHER_BYTES);
}
