/* The HDF5 side of both formats, for use within trace/ only. One thread at a time: readers
 * take turns by gt_h5_enter.
 * Failures are silent and leave the system's reason, if there was one, in errno. */
#ifndef GT_TRACE_H5_H
#define GT_TRACE_H5_H

#include "trace/block.h"
#include "trace/facts.h"

#include <hdf5.h>

/* Sets the library up; call before any other HDF5 function. */
void gt_h5_init(void);

/* Around all reading of the file `path`. If HDF5 crashes in between, or works for long with no call
 * of gt_h5_progress, that ends in gt_source_give_up. */
void gt_h5_enter(const char *path);
void gt_h5_progress(void);
void gt_h5_leave(void);

/* Little-endian, which is also how the column lies in memory. */
hid_t gt_h5_type(const gt_column *column);

typedef struct gt_h5_writer gt_h5_writer;

gt_h5_writer *gt_h5_create(const char *path, gt_file_format format, int level);

/* A table takes any number of full blocks and then, once, the rest of its rows (perhaps none). */
bool gt_h5_put_block(gt_h5_writer *writer, const gt_block *block);
bool gt_h5_put_block_at(gt_h5_writer *writer, uint64_t number, const gt_block *block);
bool gt_h5_put_rest(gt_h5_writer *writer, gt_table table, const void *rows, size_t count);

/* Frees the writer. True if everything it was ever given is in the file. */
bool gt_h5_finish(gt_h5_writer *writer, const gt_facts *facts);

/* Negative on failure. */
hid_t gt_h5_open(const char *path);
bool gt_h5_read_facts(hid_t file, gt_facts *facts);

typedef struct {
    hid_t id;
    size_t chunk_rows; /* 0 unless it is chunked */
} gt_h5_column;

/* An open table. One that the file lacks has no rows. */
typedef struct {
    gt_table table;
    uint64_t rows;
    gt_h5_column columns[GT_MAX_COLUMNS];
    size_t column_count;
    bool is_packed;   /* its chunks are as gt_block_pack makes them */
    gt_bounds *index; /* per block; NULL if the file has none */
} gt_h5_table;

/* NULL, or what is wrong with it, for the caller to free. It is to be closed either way. */
char *gt_h5_open_table(hid_t file, gt_table table, gt_h5_table *opened);

/* The `count` rows of the block that begins with row `first`. Takes its turn itself. */
bool gt_h5_read_rows(const char *path, const gt_h5_table *opened, uint64_t first, size_t count,
                     void *rows);

void gt_h5_close_table(gt_h5_table *opened);

#endif
