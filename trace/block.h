/* Packs rows into columns, each exactly as HDF5's shuffle, deflate and Fletcher-32 filters would
 * leave it. A block packed once for the journal thus becomes HDF5 chunks with no second pass. */
#ifndef GT_TRACE_BLOCK_H
#define GT_TRACE_BLOCK_H

#include "trace/schema.h"
#include "util/memory.h"

/* From the earliest start to the latest end of some rows. */
typedef struct {
    int64_t first_ns, last_ns;
} gt_bounds;

gt_bounds gt_block_bounds(gt_table table, const void *rows, size_t count);

typedef GT_VECTOR(unsigned char) gt_packed;

/* All zero is empty. The owner frees `bytes.items`. */
typedef struct {
    gt_table table;
    size_t rows;
    size_t padding; /* rows of zeros after them */
    gt_bounds bounds;
    gt_packed bytes; /* for each column, a 32-bit size and the chunk */
} gt_block;

enum { GT_DEFLATE_NONE = 0, GT_DEFLATE_FAST = 1 };

/* Chunks are padded with zeros to `chunk_rows`, which is at least `count`. */
void gt_block_pack(gt_block *block, gt_table table, const void *rows, size_t count,
                   size_t chunk_rows, int level);

/* Fills `block->rows` rows; false if it is damaged. */
bool gt_block_unpack(const gt_block *block, void *rows);

/* Adds a chunk of `size` bytes, for the caller to fill. */
unsigned char *gt_block_add_chunk(gt_block *block, size_t size);

/* The chunk at `*position`, which starts at 0 and is moved on; NULL if there is none. */
const unsigned char *gt_block_next_chunk(const gt_block *block, size_t *position, size_t *size);

#endif
