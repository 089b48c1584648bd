#include "trace/block.h"

#include "trace/chunk.h"
#include "util/number.h"

#include <string.h>

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__,
               "columns are stored as they lie in memory");

enum { SIZE_BYTES = 4 };

gt_bounds gt_block_bounds(gt_table table, const void *rows, size_t count)
{
    const gt_schema *schema = &gt_schemas[table];
    gt_bounds bounds = {GT_NEVER, -GT_NEVER};
    for (size_t i = 0; i < count && schema->timing != GT_UNTIMED; i++) {
        const int64_t *times = (const int64_t *)((const char *)rows + i * schema->row_size);
        bounds.first_ns = gt_min(bounds.first_ns, times[0]);
        bounds.last_ns =
            gt_max(bounds.last_ns, times[0] + (schema->timing == GT_SPANS ? times[1] : 0));
    }
    return bounds;
}

unsigned char *gt_block_add_chunk(gt_block *block, size_t size)
{
    gt_reserve(&block->bytes, block->bytes.count + SIZE_BYTES + size);
    unsigned char *at = block->bytes.items + block->bytes.count;
    memcpy(at, &(uint32_t){(uint32_t)size}, SIZE_BYTES);
    block->bytes.count += SIZE_BYTES + size;
    return at + SIZE_BYTES;
}

void gt_block_pack(gt_block *block, gt_table table, const void *rows, size_t count,
                   size_t chunk_rows, int level)
{
    const gt_schema *schema = &gt_schemas[table];
    block->table = table;
    block->rows = count;
    block->padding = chunk_rows - count;
    block->bounds = gt_block_bounds(table, rows, count);
    block->bytes.count = 0;
    gt_plane *planes = gt_alloc(schema->row_size, sizeof *planes);
    unsigned char *room = gt_resize(NULL, schema->row_size, gt_plane_stride(count));
    gt_planes_split(rows, schema->row_size, count, planes, room);
    z_stream stream = {0};
    for (size_t c = 0; c < schema->column_count; c++) {
        const gt_column *column = &schema->columns[c];
        gt_block_add_chunk(block, 0);
        size_t start = block->bytes.count;
        gt_chunk_pack(&stream, level, planes + column->offset,
                      (gt_chunk_shape){column->size, count, chunk_rows}, &block->bytes);
        uint32_t size = (uint32_t)(block->bytes.count - start);
        memcpy(block->bytes.items + start - SIZE_BYTES, &size, SIZE_BYTES);
    }
    deflateEnd(&stream);
    free(room);
    free(planes);
}

const unsigned char *gt_block_next_chunk(const gt_block *block, size_t *position, size_t *size)
{
    uint32_t stored = 0;
    if (block->bytes.count - *position < SIZE_BYTES)
        return NULL;
    memcpy(&stored, block->bytes.items + *position, SIZE_BYTES);
    size_t start = *position + SIZE_BYTES;
    if (stored > block->bytes.count - start)
        return NULL;
    *size = stored;
    *position = start + stored;
    return block->bytes.items + start;
}

bool gt_block_unpack(const gt_block *block, void *rows)
{
    const gt_schema *schema = &gt_schemas[block->table];
    const size_t padded_rows = block->rows + block->padding, stride = gt_plane_stride(padded_rows);
    if (padded_rows > GT_BLOCK_ROWS)
        return false;
    gt_plane *planes = gt_alloc(schema->row_size, sizeof *planes);
    unsigned char *room = gt_resize(NULL, schema->row_size, stride);
    z_stream stream = {0};
    size_t position = 0, size = 0;
    bool whole = true;
    for (size_t c = 0; c < schema->column_count && whole; c++) {
        const gt_column *column = &schema->columns[c];
        if (column->is_optional && position == block->bytes.count) {
            for (size_t byte = 0; byte < column->size; byte++)
                planes[column->offset + byte].value = gt_column_filling(column);
            continue;
        }
        const unsigned char *chunk = gt_block_next_chunk(block, &position, &size);
        gt_chunk_shape shape = {column->size, block->rows, padded_rows};
        whole = chunk && gt_chunk_unpack(&stream, chunk, size, shape, planes + column->offset,
                                         room + column->offset * stride);
    }
    if (whole)
        gt_planes_join(planes, schema->row_size, block->rows, rows);
    inflateEnd(&stream);
    free(room);
    free(planes);
    return whole;
}
