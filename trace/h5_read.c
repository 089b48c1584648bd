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

bool gt_h5_open_table(hid_t file, gt_table table, gt_h5_table *opened)
{
    const gt_schema *schema = &gt_schemas[table];
    *opened = (gt_h5_table){.table = table};
    htri_t exists = H5Lexists(file, schema->name, H5P_DEFAULT);
    if (exists <= 0)
        return exists == 0;
    for (size_t c = 0; c < schema->column_count; c++) {
        char path[128];
        snprintf(path, sizeof path, "%s/%s", schema->name, schema->columns[c].name);
        if (schema->columns[c].is_optional && H5Lexists(file, path, H5P_DEFAULT) == 0)
            break;
        hid_t dataset = H5Dopen2(file, path, H5P_DEFAULT);
        if (dataset < 0)
            return false;
        opened->columns[opened->column_count++] = dataset;
        int64_t rows = element_count(dataset, 1);
        if (rows < 0 || (c > 0 && (uint64_t)rows != opened->rows))
            return false;
        opened->rows = (uint64_t)rows;
        if (!rows)
            return true;
    }
    if (schema->timing != GT_UNTIMED && opened->rows > GT_BLOCK_ROWS)
        opened->index = read_index(file, opened);
    return true;
}

/* Inlined with a constant `size`, each copy is one instruction. */
static inline void scatter(char *rows, size_t row_size, const char *values, size_t size,
                           size_t count)
{
    for (size_t i = 0; i < count; i++)
        memcpy(rows + i * row_size, values + i * size, size);
}

bool gt_h5_read_rows(const gt_h5_table *opened, uint64_t first, size_t count, void *rows)
{
    const gt_schema *schema = &gt_schemas[opened->table];
    const hsize_t start = first, length = count;
    char *values = gt_alloc(count, sizeof(uint64_t));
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
        gt_column_fill(&schema->columns[c], rows, schema->row_size, count);
    H5Sclose(memory);
    free(values);
    return whole;
}

void gt_h5_close_table(gt_h5_table *opened)
{
    for (size_t c = 0; c < opened->column_count; c++)
        H5Dclose(opened->columns[c]);
    free(opened->index);
    *opened = (gt_h5_table){0};
}
