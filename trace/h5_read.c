/* Reads the rows of an open table. */
#include "trace/h5.h"

#include <string.h>

/* False if a chunk is missing or unlike ours, for HDF5 to make sense of. */
static bool read_chunks(const gt_h5_table *opened, hsize_t first, gt_block *block)
{
    const hsize_t most = 2 * sizeof(uint64_t) * GT_BLOCK_ROWS;
    for (size_t c = 0; c < opened->column_count; c++) {
        hsize_t size = 0;
        uint32_t skipped_filters = 0;
        if (H5Dget_chunk_storage_size(opened->columns[c].id, &first, &size) < 0 || !size ||
            size > most)
            return false;
        unsigned char *chunk = gt_block_add_chunk(block, size);
#if H5_VERSION_GE(2, 0, 0)
        herr_t status = H5Dread_chunk2(opened->columns[c].id, H5P_DEFAULT, &first, &skipped_filters,
                                       chunk, &(size_t){size});
#else
        herr_t status =
            H5Dread_chunk(opened->columns[c].id, H5P_DEFAULT, &first, &skipped_filters, chunk);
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

/* HDF5 would give zeros for a chunk that was never written. */
static bool has_chunks(const gt_h5_column *column, hsize_t first, size_t count)
{
    const hsize_t step = column->chunk_rows;
    hsize_t size = 1;
    for (hsize_t at = step ? first - first % step : 0; step && size && at < first + count;
         at += step)
        if (H5Dget_chunk_storage_size(column->id, &at, &size) < 0)
            return false;
    return size;
}

/* HDF5 would give the nearest value that fits. */
static H5T_conv_ret_t refuse_misfit(H5T_conv_except_t kind, hid_t from_type, hid_t to_type,
                                    void *from, void *to, void *context)
{
    (void)from_type, (void)to_type, (void)from, (void)to, (void)context;
    bool is_misfit = kind == H5T_CONV_EXCEPT_RANGE_HI || kind == H5T_CONV_EXCEPT_RANGE_LOW;
    return is_misfit ? H5T_CONV_ABORT : H5T_CONV_UNHANDLED;
}

static bool read_through_filters(const gt_h5_table *opened, uint64_t first, size_t count,
                                 void *rows)
{
    const gt_schema *schema = &gt_schemas[opened->table];
    const hsize_t start = first, length = count;
    char *values = gt_alloc(count, sizeof(uint64_t));
    memset(rows, 0, count * schema->row_size);
    hid_t memory = H5Screate_simple(1, &length, NULL), transfer = H5Pcreate(H5P_DATASET_XFER);
    H5Pset_type_conv_cb(transfer, refuse_misfit, NULL);
    bool whole = true;
    for (size_t c = 0; c < opened->column_count && whole; c++) {
        const gt_column *column = &schema->columns[c];
        hid_t space = H5Dget_space(opened->columns[c].id);
        gt_h5_progress();
        whole = has_chunks(&opened->columns[c], first, count) &&
                H5Sselect_hyperslab(space, H5S_SELECT_SET, &start, NULL, &length, NULL) >= 0 &&
                H5Dread(opened->columns[c].id, gt_h5_type(column), memory, space, transfer,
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
    H5Pclose(transfer);
    H5Sclose(memory);
    free(values);
    return whole;
}

bool gt_h5_read_rows(const char *path, const gt_h5_table *opened, uint64_t first, size_t count,
                     void *rows)
{
    gt_block block = {.table = opened->table, .rows = count};
    gt_h5_enter(path);
    bool is_packed = opened->is_packed && read_chunks(opened, first, &block);
    bool whole = is_packed || read_through_filters(opened, first, count, rows);
    gt_h5_leave();
    if (is_packed) {
        block.padding = opened->columns[0].chunk_rows - count;
        whole = gt_block_unpack(&block, rows);
    }
    free(block.bytes.items);
    return whole;
}
