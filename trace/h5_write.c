#include "trace/h5.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>

typedef struct {
    bool created;
    hid_t columns[GT_MAX_COLUMNS];
    uint64_t rows;
    GT_VECTOR(gt_bounds) index;
} table_state;

struct gt_h5_writer {
    hid_t file;
    gt_file_format format;
    int level;
    bool failed;
    int error;
    table_state tables[GT_TABLE_COUNT];
};

/* Notes the first failure of an HDF5 call, and passes its result on. */
static hid_t check(gt_h5_writer *writer, hid_t result)
{
    if (result < 0 && !writer->failed) {
        writer->failed = true;
        writer->error = errno ? errno : EIO;
    }
    return result;
}

static bool succeeded(const gt_h5_writer *writer)
{
    errno = writer->error;
    return !writer->failed;
}

gt_h5_writer *gt_h5_create(const char *path, gt_file_format format, int level)
{
    gt_h5_init();
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    /* The 1.10 layout is the first with a checksum on every piece of metadata. */
    H5Pset_libver_bounds(access, H5F_LIBVER_V110, H5F_LIBVER_V110);
    hid_t file = H5Fcreate(path, H5F_ACC_TRUNC, H5P_DEFAULT, access);
    int error = errno;
    H5Pclose(access);
    errno = error;
    if (file < 0)
        return NULL;
    gt_h5_writer *writer = gt_alloc(1, sizeof *writer);
    writer->file = file;
    writer->format = format;
    writer->level = level;
    return writer;
}

/* A dataset of `shape`; only one that `grows` pays for an index of chunks. */
static hid_t create_dataset(gt_h5_writer *writer, const char *path, hid_t type, int dimensions,
                            const hsize_t *shape, bool grows)
{
    /* h5repack fails to add a filter to an empty dataset, unless that has chunks and can grow. */
    const hsize_t width = dimensions > 1 ? shape[1] : 0;
    const hsize_t most[] = {H5S_UNLIMITED, width}, chunk[] = {shape[0] ? shape[0] : 1, width};
    hid_t space = H5Screate_simple(dimensions, shape, grows || !shape[0] ? most : NULL);
    hid_t links = H5Pcreate(H5P_LINK_CREATE), layout = H5Pcreate(H5P_DATASET_CREATE);
    H5Pset_create_intermediate_group(links, 1);
    H5Pset_obj_track_times(layout, false);
#if H5_VERSION_GE(1, 10, 5)
    H5Pset_dset_no_attrs_hint(layout, true); /* halves the header */
#endif
    H5Pset_chunk(layout, dimensions, chunk);
    if (shape[0]) {
        H5Pset_shuffle(layout);
        check(writer, H5Pset_deflate(layout, (unsigned)writer->level));
        H5Pset_fletcher32(layout);
    }
    hid_t dataset =
        check(writer, H5Dcreate2(writer->file, path, type, space, links, layout, H5P_DEFAULT));
    H5Pclose(layout);
    H5Pclose(links);
    H5Sclose(space);
    return dataset;
}

static void create_table(gt_h5_writer *writer, gt_table table, hsize_t rows)
{
    const gt_schema *schema = &gt_schemas[table];
    table_state *state = &writer->tables[table];
    for (size_t c = 0; c < schema->column_count; c++) {
        char path[128];
        snprintf(path, sizeof path, "%s/%s", schema->name, schema->columns[c].name);
        state->columns[c] = create_dataset(writer, path, gt_h5_type(&schema->columns[c]), 1, &rows,
                                           rows == GT_BLOCK_ROWS);
    }
    state->created = true;
}

bool gt_h5_put_block_at(gt_h5_writer *writer, uint64_t number, const gt_block *block)
{
    table_state *state = &writer->tables[block->table];
    if (!state->created)
        create_table(writer, block->table, block->rows);
    const hsize_t first = number * GT_BLOCK_ROWS, rows = first + block->rows;
    size_t position = 0, size = 0;
    for (size_t c = 0; c < gt_schemas[block->table].column_count && !writer->failed; c++) {
        const unsigned char *chunk = gt_block_next_chunk(block, &position, &size);
        if (first && rows > state->rows)
            check(writer, H5Dset_extent(state->columns[c], &rows));
        check(writer, H5Dwrite_chunk(state->columns[c], H5P_DEFAULT, 0, &first, size, chunk));
    }
    state->rows = rows > state->rows ? rows : state->rows;
    while (state->index.count <= number)
        gt_push(&state->index, block->bounds);
    state->index.items[number] = block->bounds;
    return succeeded(writer);
}

bool gt_h5_put_block(gt_h5_writer *writer, const gt_block *block)
{
    return gt_h5_put_block_at(writer, writer->tables[block->table].index.count, block);
}

static void put_index(gt_h5_writer *writer, gt_table table)
{
    const table_state *state = &writer->tables[table];
    const hsize_t shape[] = {state->index.count, 2};
    char path[128];
    snprintf(path, sizeof path, "index/%s", gt_schemas[table].name);
    hid_t dataset = create_dataset(writer, path, H5T_STD_I64LE, 2, shape, false);
    if (state->index.count)
        check(writer, H5Dwrite(dataset, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT,
                               state->index.items));
    check(writer, H5Dclose(dataset));
}

bool gt_h5_put_rest(gt_h5_writer *writer, gt_table table, const void *rows, size_t count)
{
    const table_state *state = &writer->tables[table];
    if (count) {
        gt_block block = {0};
        gt_block_pack(&block, table, rows, count, state->created ? GT_BLOCK_ROWS : count,
                      writer->level);
        gt_h5_put_block(writer, &block);
        free(block.bytes.items);
    } else if (!state->created) {
        create_table(writer, table, 0);
    }
    if (gt_schemas[table].timing != GT_UNTIMED)
        put_index(writer, table);
    return succeeded(writer);
}

/* Texts have a fixed length: HDF5 keeps variable ones in a heap that has no checksum. */
static void put_fact(gt_h5_writer *writer, const char *name, const char *text, int64_t number)
{
    hid_t type = H5Tcopy(text ? H5T_C_S1 : H5T_NATIVE_INT64), space = H5Screate(H5S_SCALAR);
    if (text) {
        H5Tset_size(type, strlen(text) + 1);
        H5Tset_cset(type, H5T_CSET_UTF8);
    }
    hid_t attribute =
        check(writer, H5Acreate2(writer->file, name, type, space, H5P_DEFAULT, H5P_DEFAULT));
    check(writer, H5Awrite(attribute, type, text ? (const void *)text : &number));
    check(writer, H5Aclose(attribute));
    H5Sclose(space);
    H5Tclose(type);
}

bool gt_h5_finish(gt_h5_writer *writer, const gt_facts *facts)
{
    put_fact(writer, "format", gt_format_name(writer->format), 0);
    put_fact(writer, "format_version", NULL, GT_FORMAT_VERSION);
    for (size_t i = 0; i < facts->count; i++)
        put_fact(writer, facts->items[i].name, facts->items[i].text, facts->items[i].number);
    for (size_t t = 0; t < GT_TABLE_COUNT; t++) {
        table_state *state = &writer->tables[t];
        for (size_t c = 0; state->created && c < gt_schemas[t].column_count; c++)
            check(writer, H5Dclose(state->columns[c]));
        free(state->index.items);
    }
    check(writer, H5Fclose(writer->file));
    bool whole = succeeded(writer);
    free(writer);
    return whole;
}
