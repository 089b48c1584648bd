/* Finds what we know of an MPI handle, with no lock. Any thread may call.
 *
 * A node is never removed, and so never moves: MPI takes its handles from pools and uses them
 * again, which bounds their number. */
#ifndef GT_PMPI_HANDLES_H
#define GT_PMPI_HANDLES_H

#include <stdatomic.h>
#include <stddef.h>
#include <stdint.h>

enum { GT_ROOT_BITS = 10, GT_BRANCH_BITS = 2 };

/* The first member of a node. The nodes form a tree, in which a key's hash spells its path. */
typedef struct gt_handle {
    uint64_t key;
    struct gt_handle *_Atomic branches[1 << GT_BRANCH_BITS];
} gt_handle;

/* All zero is empty. */
typedef struct {
    gt_handle *_Atomic roots[1 << GT_ROOT_BITS];
} gt_handles;

/* The link that holds the key's node, which is then `*found`; or the empty one where it belongs. */
static inline gt_handle *_Atomic *gt_handles_seek(gt_handles *table, uint64_t key,
                                                  gt_handle **found)
{
    uint64_t path = key * UINT64_C(0x9e3779b97f4a7c15);
    gt_handle *_Atomic *link = &table->roots[path >> (64 - GT_ROOT_BITS)];
    for (path <<= GT_ROOT_BITS;; path <<= GT_BRANCH_BITS) {
        *found = atomic_load_explicit(link, memory_order_acquire);
        if (!*found || (*found)->key == key)
            return link;
        link = &(*found)->branches[path >> (64 - GT_BRANCH_BITS)];
    }
}

/* NULL if the key was never added. */
static inline void *gt_handles_find(gt_handles *table, uint64_t key)
{
    gt_handle *found = NULL;
    gt_handles_seek(table, key, &found);
    return found;
}

/* The key's node, made of `size` zeros if it is new; NULL when out of memory. */
void *gt_handles_add(gt_handles *table, uint64_t key, size_t size);

#endif
