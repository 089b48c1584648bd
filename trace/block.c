#include "trace/block.h"

#include "util/number.h"

#include <string.h>
#include <zlib.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "columns are stored as they lie in memory");

enum { SIZE_BYTES = 4, CHECKSUM_BYTES = 4 };

static uint64_t fold_carries(uint64_t sum)
{
    while (sum > 0xffff)
        sum = (sum & 0xffff) + (sum >> 16);
    return sum;
}

/* HDF5 sums big-endian 16-bit words. A chunk is too small for the sums to overflow. */
static uint32_t fletcher32(const unsigned char *data, size_t size)
{
    uint64_t low = 0, high = 0;
    for (size_t i = 0; i < size; i += 2) {
        low += (unsigned)data[i] << 8 | (i + 1 < size ? data[i + 1] : 0);
        high += low;
    }
    return (uint32_t)(fold_carries(high) << 16 | fold_carries(low));
}

static gt_bounds bounds_of(const gt_schema *schema, const char *rows, size_t count)
{
    gt_bounds bounds = {GT_NEVER, -GT_NEVER};
    for (size_t i = 0; i < count && schema->timing != GT_UNTIMED; i++) {
        const int64_t *times = (const int64_t *)(rows + i * schema->row_size);
        bounds.first_ns = gt_min(bounds.first_ns, times[0]);
        bounds.last_ns =
            gt_max(bounds.last_ns, times[0] + (schema->timing == GT_SPANS ? times[1] : 0));
    }
    return bounds;
}

static void append_chunk(gt_block *block, const unsigned char *planes, size_t size, int level)
{
    uLongf packed = compressBound(size);
    gt_reserve(&block->bytes, block->bytes.count + SIZE_BYTES + packed + CHECKSUM_BYTES);
    unsigned char *chunk = block->bytes.items + block->bytes.count + SIZE_BYTES;
    if (compress2(chunk, &packed, planes, size, level) != Z_OK)
        gt_die("out of memory");
    uint32_t checksum = fletcher32(chunk, packed), total = (uint32_t)packed + CHECKSUM_BYTES;
    memcpy(chunk + packed, &checksum, CHECKSUM_BYTES);
    memcpy(chunk - SIZE_BYTES, &total, SIZE_BYTES);
    block->bytes.count += SIZE_BYTES + total;
}

void gt_block_pack(gt_block *block, gt_table table, const void *rows, size_t count,
                   size_t chunk_rows, int level)
{
    const gt_schema *schema = &gt_schemas[table];
    const size_t row_size = schema->row_size;
    block->table = table;
    block->rows = count;
    block->bounds = bounds_of(schema, rows, count);
    block->bytes.count = 0;
    unsigned char *planes = gt_alloc(chunk_rows, sizeof(uint64_t));
    for (size_t c = 0; c < schema->column_count; c++) {
        const gt_column *column = &schema->columns[c];
        for (size_t byte = 0; byte < column->size; byte++) {
            const unsigned char *from = (const unsigned char *)rows + column->offset + byte;
            unsigned char *plane = planes + byte * chunk_rows;
            for (size_t i = 0; i < count; i++)
                plane[i] = from[i * row_size];
        }
        append_chunk(block, planes, column->size * chunk_rows, level);
    }
    free(planes);
}

const unsigned char *gt_block_next_chunk(const gt_block *block, size_t *position, size_t *size)
{
    uint32_t stored = 0;
    if (block->bytes.count - *position < SIZE_BYTES)
        return NULL;
    memcpy(&stored, block->bytes.items + *position, SIZE_BYTES);
    size_t start = *position + SIZE_BYTES;
    if (stored <= CHECKSUM_BYTES || stored > block->bytes.count - start)
        return NULL;
    *size = stored;
    *position = start + stored;
    return block->bytes.items + start;
}

bool gt_block_unpack(const gt_block *block, void *rows)
{
    const gt_schema *schema = &gt_schemas[block->table];
    const size_t row_size = schema->row_size, count = block->rows;
    unsigned char *planes = gt_alloc(count, sizeof(uint64_t));
    size_t position = 0, size = 0;
    bool whole = true;
    for (size_t c = 0; c < schema->column_count && whole; c++) {
        const gt_column *column = &schema->columns[c];
        if (column->is_optional && position == block->bytes.count) {
            gt_column_fill(column, rows, row_size, count);
            continue;
        }
        const unsigned char *chunk = gt_block_next_chunk(block, &position, &size);
        uLongf unpacked = column->size * count;
        whole = chunk && uncompress(planes, &unpacked, chunk, size - CHECKSUM_BYTES) == Z_OK &&
                unpacked == column->size * count;
        for (size_t byte = 0; byte < column->size && whole; byte++) {
            unsigned char *to = (unsigned char *)rows + column->offset + byte;
            for (size_t i = 0; i < count; i++)
                to[i * row_size] = planes[byte * count + i];
        }
    }
    free(planes);
    return whole;
}
