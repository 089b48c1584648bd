/* Opens a file and its tables, and refuses whatever would lead out of the file. */
#include "trace/h5.h"

#include "trace/capacity.h"

#include <stdio.h>
#include <string.h>

/* HDF5 unpacks a chunk whole, and h5repack makes none larger. */
enum { MOST_CHUNK_BYTES = 128 << 20 };

hid_t gt_h5_open(const char *path)
{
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
    char *fixed = calloc(H5Tget_size(type) + 1, 1), *held = NULL;
    herr_t status = fixed ? H5Aread(attribute, type, variable ? (void *)&held : fixed) : -1;
    if (status >= 0)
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
    return ((gt_facts *)facts)->count > GT_MOST_FACTS ? -1 : status;
}

bool gt_h5_read_facts(hid_t file, gt_facts *facts)
{
    /* Another program's file is looked at no further. */
    htri_t has_format = H5Aexists(file, "format");
    return has_format <= 0
               ? has_format == 0
               : H5Aiterate2(file, H5_INDEX_NAME, H5_ITER_NATIVE, NULL, read_fact, facts) >= 0;
}

/* NOLINTNEXTLINE(readability-non-const-parameter): HDF5 fixes the type */
static herr_t stay_inside(const char *file, const char *group, const char *other_file,
                          const char *object, unsigned *flags, hid_t access, void *met)
{
    (void)file, (void)group, (void)other_file, (void)object, (void)flags, (void)access;
    *(bool *)met = true;
    return -1;
}

typedef struct {
    hid_t file;
    hid_t links; /* for opening a dataset */
    bool has_met_link;
    hsize_t file_bytes;
} opener;

/* How a dataset is stored. */
typedef struct {
    hid_t id;
    int64_t count;                  /* of elements */
    size_t chunk_rows, chunk_bytes; /* 0 unless it is chunked */
    bool is_own;                    /* filtered and typed as by gt_h5_create */
} dataset;

static const char *look_at_filters(hid_t layout, const gt_column *column, dataset *found)
{
    static const H5Z_filter_t own[] = {H5Z_FILTER_SHUFFLE, H5Z_FILTER_DEFLATE,
                                       H5Z_FILTER_FLETCHER32};
    int count = H5Pget_nfilters(layout);
    found->is_own = found->is_own && count == (int)GT_COUNT(own);
    for (int i = 0; i < count; i++) {
        unsigned first_value = 0;
        H5Z_filter_t filter =
            H5Pget_filter2(layout, (unsigned)i, NULL, &(size_t){1}, &first_value, 0, NULL, NULL);
        if (filter < 0 || filter >= H5Z_FILTER_RESERVED || H5Zfilter_avail(filter) <= 0)
            return "needs a filter that is not part of this HDF5; repack it with gzip";
        found->is_own = found->is_own && filter == own[i] &&
                        (filter != H5Z_FILTER_SHUFFLE || first_value == column->size);
    }
    return NULL;
}

static const char *look_at_layout(hid_t layout, int dimensions, size_t size, dataset *found)
{
    H5D_layout_t kind = H5Pget_layout(layout);
    /* Before its size is asked for, which would open those files. */
    if (kind == H5D_VIRTUAL || H5Pget_external_count(layout) > 0)
        return "has its data in another file";
    hid_t space = H5Dget_space(found->id);
    found->count =
        H5Sget_simple_extent_ndims(space) == dimensions ? H5Sget_simple_extent_npoints(space) : -1;
    H5Sclose(space);
    if (found->count < 0)
        return "has the wrong shape";
    if (kind != H5D_CHUNKED)
        return H5Dget_storage_size(found->id) / size < (hsize_t)found->count ? "lacks its data"
                                                                             : NULL;
    hsize_t shape[2] = {0, 1};
    if (H5Pget_chunk(layout, dimensions, shape) != dimensions || !shape[0] || !shape[1] ||
        shape[0] > MOST_CHUNK_BYTES / size / shape[1])
        return "has chunks of over 128 MB; repack it with smaller ones";
    found->chunk_rows = shape[0];
    found->chunk_bytes = shape[0] * shape[1] * size;
    return NULL;
}

/* NULL, or what is wrong with it. The caller closes `found->id` either way. */
static const char *open_dataset(opener *from, const char *path, const gt_column *column,
                                int dimensions, dataset *found)
{
    /* Deflate leaves a thousandth at the least, and this allows for a filter before it. */
    enum { MOST_ROWS_A_BYTE = 1 << 14 };
    *found = (dataset){.id = H5Dopen2(from->file, path, from->links)};
    if (found->id < 0)
        return from->has_met_link ? "is a link to another file" : "cannot be opened";
    hid_t type = H5Dget_type(found->id), layout = H5Dget_create_plist(found->id);
    H5T_class_t kind = H5Tget_class(type);
    size_t size = H5Tget_size(type);
    found->is_own = H5Tequal(type, gt_h5_type(column)) > 0;
    bool is_number = (kind == H5T_INTEGER || (kind == H5T_FLOAT && column->type == GT_REAL)) &&
                     size && size <= sizeof(uint64_t);
    const char *flaw =
        is_number ? look_at_layout(layout, dimensions, size, found) : "has the wrong type";
    flaw = flaw ? flaw : look_at_filters(layout, column, found);
    H5Pclose(layout);
    H5Tclose(type);
    if (!flaw && (hsize_t)found->count / MOST_ROWS_A_BYTE > from->file_bytes)
        return "has more rows than the file could hold";
    return flaw;
}

/* The index only saves time, so one that does not fit the table is left unused. */
static gt_bounds *read_index(opener *from, const gt_h5_table *opened)
{
    static const gt_column times = {.size = sizeof(int64_t), .type = GT_SIGNED};
    char path[128];
    snprintf(path, sizeof path, "index/%s", gt_schemas[opened->table].name);
    uint64_t blocks = (opened->rows + GT_BLOCK_ROWS - 1) / GT_BLOCK_ROWS;
    gt_bounds *index = NULL;
    dataset found;
    if (!open_dataset(from, path, &times, 2, &found) && found.count == (int64_t)(2 * blocks))
        index = calloc(blocks, sizeof *index);
    if (index && H5Dread(found.id, H5T_NATIVE_INT64, H5S_ALL, H5S_ALL, H5P_DEFAULT, index) < 0) {
        free(index);
        index = NULL;
    }
    H5Dclose(found.id);
    return index;
}

/* A chunk of several blocks would else be unpacked again for each. */
static hid_t reopen_with_cache(const opener *from, const char *path, const dataset *found)
{
    hid_t access = H5Pcopy(from->links);
    H5Pset_chunk_cache(access, 1, found->chunk_bytes, 1);
    H5Dclose(found->id);
    hid_t id = H5Dopen2(from->file, path, access);
    H5Pclose(access);
    return id;
}

static const char *add_column(opener *from, const char *path, gt_h5_table *opened)
{
    const size_t c = opened->column_count;
    dataset found;
    const char *flaw = open_dataset(from, path, &gt_schemas[opened->table].columns[c], 1, &found);
    if (!flaw && found.chunk_rows > GT_BLOCK_ROWS)
        found.id = reopen_with_cache(from, path, &found);
    opened->columns[opened->column_count++] = (gt_h5_column){found.id, found.chunk_rows};
    if (flaw || (c && (uint64_t)found.count != opened->rows))
        return flaw ? flaw : "has another length than the columns before it";
    opened->rows = (uint64_t)found.count;
    opened->is_packed = found.is_own && (!c || opened->is_packed) &&
                        found.chunk_rows == opened->columns[0].chunk_rows &&
                        (found.chunk_rows == GT_BLOCK_ROWS ||
                         (found.chunk_rows == opened->rows && opened->rows < GT_BLOCK_ROWS));
    return NULL;
}

static char *open_columns(opener *from, gt_h5_table *opened)
{
    const gt_schema *schema = &gt_schemas[opened->table];
    /* Of a table without rows, the second column shows whether the first has merely lost them. */
    for (size_t c = 0; c < schema->column_count && (c < 2 || opened->rows); c++) {
        char path[128];
        snprintf(path, sizeof path, "%s/%s", schema->name, schema->columns[c].name);
        if ((schema->columns[c].is_optional || (c && !opened->rows)) &&
            H5Lexists(from->file, path, from->links) == 0)
            break;
        const char *flaw = add_column(from, path, opened);
        if (flaw)
            return gt_format("column %s %s", path, flaw);
    }
    return NULL;
}

char *gt_h5_open_table(hid_t file, gt_table table, gt_h5_table *opened)
{
    const gt_schema *schema = &gt_schemas[table];
    *opened = (gt_h5_table){.table = table};
    htri_t exists = H5Lexists(file, schema->name, H5P_DEFAULT);
    if (exists <= 0)
        return exists ? gt_format("table %s cannot be opened", schema->name) : NULL;
    opener from = {file, .links = H5Pcreate(H5P_DATASET_ACCESS)};
    H5Pset_elink_cb(from.links, stay_inside, &from.has_met_link);
    H5Fget_filesize(file, &from.file_bytes);
    char *flaw = open_columns(&from, opened);
    if (!flaw && schema->timing != GT_UNTIMED && opened->rows > GT_BLOCK_ROWS)
        opened->index = read_index(&from, opened);
    H5Pclose(from.links);
    return flaw;
}

void gt_h5_close_table(gt_h5_table *opened)
{
    for (size_t c = 0; c < opened->column_count; c++)
        H5Dclose(opened->columns[c].id);
    free(opened->index);
    *opened = (gt_h5_table){0};
}
