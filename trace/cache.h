/* Decoded blocks, shared by the cursors that stand in them and kept a while longer. Any thread may
 * call. */
#ifndef GT_TRACE_CACHE_H
#define GT_TRACE_CACHE_H

#include "util/memory.h"

typedef struct gt_held_block {
    uint64_t key;
    size_t size, holders;
    bool is_filled;
    _Alignas(16) char rows[];
} gt_held_block;

/* All zero is empty. */
typedef struct {
    GT_VECTOR(gt_held_block *) blocks; /* the one that was released last comes last */
    size_t idle_bytes, budget;         /* of those that nobody holds */
} gt_cache;

/* If the block `is_new`, the caller fills it; other threads that ask for it wait until then. */
gt_held_block *gt_cache_hold(gt_cache *cache, uint64_t key, size_t size, bool *is_new);
void gt_cache_filled(gt_held_block *block);
void gt_cache_release(gt_cache *cache, gt_held_block *block);

/* Frees every block, held or not. */
void gt_cache_clear(gt_cache *cache);

#endif
