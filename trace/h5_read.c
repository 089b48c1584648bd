#include "trace/h5.h"

#include <stdio.h>
#include <string.h>

hid_t gt_h5_open(const char *path)
{
    gt_h5_init();
    hid_t access = H5Pcreate(H5P_FILE_ACCESS);
    /* Whole chunks are read, once each: a cache of them would only take memory. */
    H5Pset_cache(access, 0, 0, 0, 1);
    hid_t file = H5Fopen(path, H5F_ACC_RDONLY, access);
    H5Pclose(access);
    return file;
}

static herr_t read_text(hid_t attribute, hid_t type, const char *name, gt_facts *facts)
{
    bool variable = H5Tis_variable_str(type) > 0;
    char *fixed = gt_alloc(H5Tget_size(type) + 1, 1), *held = NULL;
    herr_t status = H5Aread(attribute, type, variable ? (void *)&held : fixed);
    gt_facts_set(facts, name, held ? held : fixed, 0);
    H5free_memory(held);
    free(fixed);
    return status;
}

/* Attributes of other shapes and types are someone else's, and passed over. */
static herr_t read_fact(hid_t file, const char *name, const H5A_info_t *info, void *facts)
{
    (void)info;
    hid_t attribute = H5Aopen(file, name, H5P_DEFAULT);
    if (attribute < 0)
        return -1;
    hid_t type = H5Aget_type(attribute), space = H5Aget_space(attribute);
    bool single = H5Sget_simple_extent_npoints(space) == 1;
    herr_t status = 0;
    if (single && H5Tget_class(type) == H5T_STRING) {
        status = read_text(attribute, type, name, facts);
    } else if (single && H5Tget_class(type) == H5T_INTEGER) {
        int64_t number = 0;
        status = H5Aread(attribute, H5T_NATIVE_INT64, &number);
        gt_facts_set(facts, name, NULL, number);
    }
    H5Sclose(space);
    H5Tclose(type);
    H5Aclose(attribute);
    return status;
}

bool gt_h5_read_facts(hid_t file, gt_facts *facts)
{
    return H5Aiterate2(file, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, read_fact, facts) >= 0;
}

/* The number of elements, or -1 if the dataset has not that many dimensions. */
static int64_t element_count(hid_t dataset, int dimensions)
{
    hid_t space = H5Dget_space(dataset);
    int64_t count =
        H5Sget_simple_extent_ndims(space) == dimensions ? H5Sget_simple_extent_npoints(space) : -1;
    H5Sclose(space);
    return count;
}

/* The index only saves time, so one that does not fit the table is left unused. */
static gt_bounds *read_index(hid_t file, const gt_h5_table *opened)
{
    char path[128];
    snprintf(path, sizeof path, "index/%s", gt_schemas[opened->table].name);
    hid_t dataset = H5Dopen2(file, path, H5P_DEFAULT);
    if (dataset < 0)
        return NULL;
    uint64_t blocks = (opened->rows + GT_BLOCK_ROWS - 1) / GT_BLOCK_ROWS;
    gt_bounds *index = NULL;
    if (element_count(dataset, 2) == (int64_t)(2 * blocks)) {
        index = gt_alloc(blocks, sizeof *index);
        if (H5Dread(dataset, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, index) < 0) {
            free(index);
            index = NULL;
        }
    }
    H5Dclose(dataset);
    return index;
}

/* The rows of a chunk if it is filtered as ours are, else 0. Another tool may have rewritten it. */
static size_t own_chunk_rows(hid_t dataset, const gt_column *column, uint64_t rows)
{
    static const H5Z_filter_t filters[] = {H5Z_FILTER_SHUFFLE, H5Z_FILTER_DEFLATE,
                                           H5Z_FILTER_FLETCHER32};
    hid_t type = H5Dget_type(dataset), layout = H5Dget_create_plist(dataset);
    hsize_t chunk_rows = 0;
    bool is_own = H5Tequal(type, gt_h5_type(column)) > 0 &&
                  H5Pget_nfilters(layout) == (int)GT_COUNT(filters) &&
                  H5Pget_chunk(layout, 1, &chunk_rows) == 1 &&
                  (chunk_rows == GT_BLOCK_ROWS || (chunk_rows == rows && rows < GT_BLOCK_ROWS));
    for (unsigned i = 0; i < GT_COUNT(filters) && is_own; i++) {
        unsigned first_value = 0;
        is_own = H5Pget_filter2(layout, i, NULL, &(size_t){1}, &first_value, 0, NULL, NULL) ==
                     filters[i] &&
                 (filters[i] != H5Z_FILTER_SHUFFLE || first_value == column->size);
    }
    H5Pclose(layout);
    H5Tclose(type);
    return is_own ? chunk_rows : 0;
}

static bool open_columns(hid_t group, gt_h5_table *opened)
{
    /* For fewer, asking HDF5 about the filters takes longer than having it run them. */
    enum { FEWEST_ROWS_TO_UNPACK = 256 };
    const gt_schema *schema = &gt_schemas[opened->table];
    for (size_t c = 0; c < schema->column_count; c++) {
        const gt_column *column = &schema->columns[c];
        hid_t dataset = H5Dopen2(group, column->name, H5P_DEFAULT);
        if (dataset < 0)
            return column->is_optional && H5Lexists(group, column->name, H5P_DEFAULT) == 0;
        opened->columns[opened->column_count++] = dataset;
        int64_t rows = element_count(dataset, 1);
        if (rows < 0 || (c > 0 && (uint64_t)rows != opened->rows))
            return false;
        opened->rows = (uint64_t)rows;
        if (!rows)
            return true;
        if (c == 0 ? rows >= FEWEST_ROWS_TO_UNPACK : opened->chunk_rows > 0) {
            size_t chunk_rows = own_chunk_rows(dataset, column, opened->rows);
            opened->chunk_rows = c == 0 || chunk_rows == opened->chunk_rows ? chunk_rows : 0;
        }
    }
    return true;
}

bool gt_h5_open_table(hid_t file, gt_table table, gt_h5_table *opened)
{
    const gt_schema *schema = &gt_schemas[table];
    *opened = (gt_h5_table){.table = table};
    htri_t exists = H5Lexists(file, schema->name, H5P_DEFAULT);
    if (exists <= 0)
        return exists == 0;
    hid_t group = H5Gopen2(file, schema->name, H5P_DEFAULT);
    bool is_open = group >= 0 && open_columns(group, opened);
    H5Gclose(group);
    if (is_open && schema->timing != GT_UNTIMED && opened->rows > GT_BLOCK_ROWS)
        opened->index = read_index(file, opened);
    return is_open;
}

/* False if a chunk is missing or unlike ours, for HDF5 to make sense of. */
static bool read_chunks(const gt_h5_table *opened, hsize_t first, gt_block *block)
{
    const hsize_t most = 2 * sizeof(uint64_t) * GT_BLOCK_ROWS;
    for (size_t c = 0; c < opened->column_count; c++) {
        hsize_t size = 0;
        uint32_t skipped_filters = 0;
        if (H5Dget_chunk_storage_size(opened->columns[c], &first, &size) < 0 || !size ||
            size > most)
            return false;
        unsigned char *chunk = gt_block_add_chunk(block, size);
#if H5_VERSION_GE(2, 0, 0)
        herr_t status = H5Dread_chunk2(opened->columns[c], H5P_DEFAULT, &first, &skipped_filters,
                                       chunk, &(size_t){size});
#else
        herr_t status =
            H5Dread_chunk(opened->columns[c], H5P_DEFAULT, &first, &skipped_filters, chunk);
#endif
        if (status < 0 || skipped_filters)
            return false;
    }
    return true;
}

/* Inlined with a constant `size`, each copy is one instruction. */
static inline void scatter(char *rows, size_t row_size, const char *values, size_t size,
                           size_t count)
{
    for (size_t i = 0; i < count; i++)
        memcpy(rows + i * row_size, values + i * size, size);
}

static bool read_through_filters(const gt_h5_table *opened, uint64_t first, size_t count,
                                 void *rows)
{
    const gt_schema *schema = &gt_schemas[opened->table];
    const hsize_t start = first, length = count;
    char *values = gt_alloc(count, sizeof(uint64_t));
    memset(rows, 0, count * schema->row_size);
    hid_t memory = H5Screate_simple(1, &length, NULL);
    bool whole = true;
    for (size_t c = 0; c < opened->column_count && whole; c++) {
        const gt_column *column = &schema->columns[c];
        hid_t space = H5Dget_space(opened->columns[c]);
        whole = H5Sselect_hyperslab(space, H5S_SELECT_SET, &start, NULL, &length, NULL) >= 0 &&
                H5Dread(opened->columns[c], gt_h5_type(column), memory, space, H5P_DEFAULT,
                        values) >= 0;
        H5Sclose(space);
        char *to = (char *)rows + column->offset;
        if (column->size == 8)
            scatter(to, schema->row_size, values, 8, count);
        else if (column->size == 4)
            scatter(to, schema->row_size, values, 4, count);
        else
            scatter(to, schema->row_size, values, 1, count);
    }
    for (size_t c = opened->column_count; c < schema->column_count; c++)
        for (size_t i = 0; i < count; i++)
            memset((char *)rows + i * schema->row_size + schema->columns[c].offset,
                   gt_column_filling(&schema->columns[c]), schema->columns[c].size);
    H5Sclose(memory);
    free(values);
    return whole;
}

bool gt_h5_read_rows(const gt_h5_table *opened, uint64_t first, size_t count, void *rows)
{
    gt_block block = {.table = opened->table, .rows = count};
    gt_h5_lock();
    bool is_packed = opened->chunk_rows && read_chunks(opened, first, &block);
    bool whole = is_packed || read_through_filters(opened, first, count, rows);
    gt_h5_unlock();
    if (is_packed) {
        block.padding = opened->chunk_rows - count;
        whole = gt_block_unpack(&block, rows);
    }
    free(block.bytes.items);
    return whole;
}

void gt_h5_close_table(gt_h5_table *opened)
{
    for (size_t c = 0; c < opened->column_count; c++)
        H5Dclose(opened->columns[c]);
    free(opened->index);
    *opened = (gt_h5_table){0};
}
