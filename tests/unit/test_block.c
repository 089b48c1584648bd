/* Packing blocks, against zlib's own inflater and deflater. */
#include "tests/unit/unit.h"

#include "trace/chunk.h"
#include "trace/repeats.h"

enum { CHECKSUM_BYTES = 4 };

static void expect_inflated(const unsigned char *before, size_t known, gt_repeat piece,
                            const unsigned char *expected, size_t length)
{
    static unsigned char out[GT_BLOCK_ROWS + 1];
    z_stream stream = {.next_in = piece.bytes,
                       .avail_in = (uInt)piece.size,
                       .next_out = out,
                       .avail_out = sizeof out};
    assert_true(piece.size <= sizeof piece.bytes);
    assert_int_equal(inflateInit2(&stream, -MAX_WBITS), Z_OK);
    assert_int_equal(inflateSetDictionary(&stream, before, (uInt)known), Z_OK);
    assert_int_equal(inflate(&stream, Z_SYNC_FLUSH), Z_OK);
    assert_int_equal(stream.avail_in, 0);
    assert_int_equal(stream.data_type, 128); /* between blocks, at a byte */
    assert_int_equal(stream.total_out, length);
    assert_int_equal(memcmp(out, expected, length), 0);
    inflateEnd(&stream);
}

TEST(zlib_reads_runs_and_echoes_of_every_length)
{
    static unsigned char run[GT_BLOCK_ROWS], noise[GT_BLOCK_ROWS];
    uint64_t seed = 0;
    for (size_t i = 0; i < GT_BLOCK_ROWS; i++)
        noise[i] = (unsigned char)draw(&seed, 256);
    for (size_t length = GT_SHORTEST_RUN; length <= GT_BLOCK_ROWS; length++) {
        unsigned char value = (unsigned char)length;
        gt_repeat piece = gt_repeat_run(value, length);
        assert_int_equal(gt_run_value(piece.bytes), value);
        expect_inflated(noise, 0, piece, memset(run, value, length), length);
        if (length >= GT_SHORTEST_ECHO)
            expect_inflated(noise, length, gt_repeat_echo(length), noise, length);
    }
}

/* Each plane is one of the kinds that the packer tells apart. Padding in the struct stays 0. */
static unsigned char *random_rows(const gt_schema *schema, size_t count, uint64_t *seed)
{
    unsigned char *rows = gt_alloc(count, schema->row_size);
    for (size_t c = 0; c < schema->column_count; c++)
        for (size_t byte = 0; byte < schema->columns[c].size; byte++) {
            int64_t kind = draw(seed, byte ? 8 : 7), value = draw(seed, 256);
            size_t odd_row = (size_t)draw(seed, (int64_t)count);
            unsigned char *at = rows + schema->columns[c].offset + byte;
            for (size_t i = 0; i < count; i++, at += schema->row_size) {
                int64_t noise = draw(seed, 256);
                const int64_t values[] = {0,
                                          value,
                                          noise,
                                          noise % 9,
                                          (int64_t)i % (value + 1),
                                          value + (i == odd_row),
                                          value + (i == count - 1),
                                          byte ? at[-1] : 0};
                *at = (unsigned char)values[kind];
            }
        }
    return rows;
}

static size_t random_count(uint64_t *seed)
{
    const size_t edges[] = {1, 3, 4, 127, 128, 255, 256, 259, GT_BLOCK_ROWS - 2, GT_BLOCK_ROWS};
    return draw(seed, 2) ? edges[draw(seed, GT_COUNT(edges))] : 1 + (size_t)draw(seed, 5000);
}

static void expect_rows(const gt_block *block, const unsigned char *rows)
{
    size_t size = block->rows * gt_schemas[block->table].row_size;
    unsigned char *read = memset(gt_alloc(size, 1), 0x55, size);
    assert_true(gt_block_unpack(block, read));
    assert_int_equal(memcmp(read, rows, size), 0);
    free(read);
}

/* Checks each chunk as HDF5's filters would read it, and returns the block as they would write it.
 */
static gt_block repack_by_zlib(const gt_block *block, const unsigned char *rows)
{
    static unsigned char planes[8 * GT_BLOCK_ROWS], packed[9 * GT_BLOCK_ROWS];
    const gt_schema *schema = &gt_schemas[block->table];
    const size_t padded = block->rows + block->padding;
    gt_block plain = {.table = block->table, .rows = block->rows, .padding = block->padding};
    size_t position = 0, size = 0, wrong = 0;
    for (size_t c = 0; c < schema->column_count; c++) {
        const gt_column *column = &schema->columns[c];
        const unsigned char *chunk = gt_block_next_chunk(block, &position, &size);
        uLongf length = sizeof planes, packed_size = sizeof packed;
        assert_int_equal(uncompress(planes, &length, chunk, size - CHECKSUM_BYTES), Z_OK);
        assert_int_equal(length, column->size * padded);
        for (size_t byte = 0; byte < column->size; byte++)
            for (size_t i = 0; i < padded; i++)
                wrong += planes[byte * padded + i] !=
                         (i < block->rows ? rows[i * schema->row_size + column->offset + byte] : 0);
        assert_int_equal(compress2(packed, &packed_size, planes, length, (int)c % 2), Z_OK);
        unsigned char *to = gt_block_add_chunk(&plain, packed_size + CHECKSUM_BYTES);
        memcpy(to, packed, packed_size);
        memcpy(to + packed_size, &(uint32_t){gt_fletcher32(packed, packed_size)}, CHECKSUM_BYTES);
    }
    assert_int_equal(wrong, 0);
    return plain;
}

TEST(every_table_packs_as_the_filters_would_and_reads_either_way)
{
    for (uint64_t round = 0, seed = 0; round < 2 * (uint64_t)GT_TABLE_COUNT; round++) {
        gt_table table = (gt_table)(round % GT_TABLE_COUNT);
        size_t count = random_count(&seed);
        unsigned char *rows = random_rows(&gt_schemas[table], count, &seed);
        if (gt_schemas[table].timing != GT_UNTIMED)
            for (size_t i = 0; i < count; i++) /* so that start and duration can be added */
                rows[i * gt_schemas[table].row_size + 7] =
                    rows[i * gt_schemas[table].row_size + 15] = 0;
        gt_block block = {0};
        gt_block_pack(&block, table, rows, count, draw(&seed, 3) ? count : GT_BLOCK_ROWS,
                      draw(&seed, 4) ? GT_DEFLATE_FAST : GT_DEFLATE_NONE);
        expect_rows(&block, rows);
        gt_block plain = repack_by_zlib(&block, rows);
        expect_rows(&plain, rows);
        free(plain.bytes.items);
        free(block.bytes.items);
        free(rows);
    }
}

/* With its checksum mended, a changed chunk reaches the decoder, which must stay within bounds. */
TEST(a_changed_byte_is_refused_and_harmless)
{
    enum { ROWS = 700 };
    const gt_schema *schema = &gt_schemas[GT_STRINGS];
    uint64_t read[ROWS];
    for (uint64_t round = 0, seed = 0; round < 3000; round++) {
        unsigned char *rows = random_rows(schema, ROWS, &seed);
        gt_block block = {0};
        gt_block_pack(&block, GT_STRINGS, rows, ROWS, ROWS + round % 2 * 300, GT_DEFLATE_FAST);
        size_t position = 0, size = 0;
        unsigned char *chunk = (unsigned char *)gt_block_next_chunk(&block, &position, &size);
        chunk[draw(&seed, (int64_t)size)] ^= (unsigned char)(1 + draw(&seed, 255));
        assert_false(gt_block_unpack(&block, read));
        size -= CHECKSUM_BYTES;
        memcpy(chunk + size, &(uint32_t){gt_fletcher32(chunk, size)}, CHECKSUM_BYTES);
        gt_block_unpack(&block, read);
        free(block.bytes.items);
        free(rows);
    }
}

/* Fletcher-32 takes a word of ones for one of zeros. */
TEST(zeros_in_place_of_ones_are_refused)
{
    enum { ROWS = 2000, SECTOR = 512 };
    static uint64_t rows[ROWS];
    for (size_t i = 1; i < ROWS; i++)
        rows[i] = 0xff;
    gt_block block = {0};
    gt_block_pack(&block, GT_STRINGS, rows, ROWS, ROWS, GT_DEFLATE_NONE);
    assert_true(gt_block_unpack(&block, rows));
    memset(block.bytes.items + SECTOR, 0, SECTOR);
    assert_false(gt_block_unpack(&block, rows));
    free(block.bytes.items);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(zlib_reads_runs_and_echoes_of_every_length),
        cmocka_unit_test(every_table_packs_as_the_filters_would_and_reads_either_way),
        cmocka_unit_test(a_changed_byte_is_refused_and_harmless),
        cmocka_unit_test(zeros_in_place_of_ones_are_refused)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
