/* The unpacking of a block. The input is a table, a number of rows, and changes to make to the
 * chunks of such rows; their checksums are then mended, or no change would get past them. */
#include "tests/fuzz/harness.h"

#include "trace/block.h"
#include "trace/chunk.h"

#include <string.h>

typedef struct {
    uint8_t table, level;
    uint16_t rows, padding;
    uint8_t variety;
} shape;

typedef struct {
    uint16_t at;
    uint8_t flips;
} change;

/* Planes of every kind: constant, noise, and repeating the one before. */
static unsigned char *some_rows(size_t count, size_t row_size, unsigned variety)
{
    unsigned char *rows = gt_alloc(count, row_size);
    for (size_t i = 0; i < count; i++) {
        unsigned char *row = rows + i * row_size;
        row[0] = (unsigned char)(i * i * variety >> 3);
        if (row_size > 3) {
            row[1] = variety % 2 ? row[0] : (unsigned char)(i / 64);
            row[2] = (unsigned char)variety;
        }
    }
    return rows;
}

static void mend_checksums(gt_block *block)
{
    size_t position = 0, size = 0;
    while (gt_block_next_chunk(block, &position, &size) && size >= GT_FLETCHER_BYTES) {
        unsigned char *end = block->bytes.items + position;
        uint32_t sum = gt_fletcher32(end - size, size - GT_FLETCHER_BYTES);
        memcpy(end - GT_FLETCHER_BYTES, &sum, GT_FLETCHER_BYTES);
    }
}

void fuzz_one(char *data, size_t size)
{
    shape asked;
    if (size < sizeof asked)
        return;
    memcpy(&asked, data, sizeof asked);
    const gt_table tables[] = {GT_TEXT, GT_STRINGS, GT_TRACE_STALLS};
    const gt_table table = tables[asked.table % GT_COUNT(tables)];
    const size_t row_size = gt_schemas[table].row_size, count = asked.rows % 2048 + 1U;
    unsigned char *rows = some_rows(count, row_size, asked.variety);
    unsigned char *read = gt_alloc(count, row_size);
    gt_block block = {0};
    gt_block_pack(&block, table, rows, count, count + asked.padding % 512, asked.level % 2);
    if (!gt_block_unpack(&block, read) || memcmp(rows, read, count * row_size) != 0)
        abort();

    change next;
    for (size_t at = sizeof asked; at + sizeof next <= size; at += sizeof next) {
        memcpy(&next, data + at, sizeof next);
        block.bytes.items[next.at % block.bytes.count] ^= next.flips;
    }
    mend_checksums(&block);
    /* So that the sanitizer sees a read past the end. */
    block.bytes.items = gt_resize(block.bytes.items, block.bytes.count, 1);
    gt_block_unpack(&block, read);
    free(block.bytes.items);
    free(read);
    free(rows);
}
