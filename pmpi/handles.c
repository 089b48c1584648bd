#include "pmpi/handles.h"

#include <stdlib.h>

void *gt_handles_add(gt_handles *table, uint64_t key, size_t size)
{
    for (gt_handle *fresh = NULL, *found = NULL;;) {
        gt_handle *_Atomic *link = gt_handles_seek(table, key, &found);
        if (found) {
            if (fresh)
                free(fresh);
            return found;
        }
        fresh = fresh ? fresh : calloc(1, size);
        if (!fresh)
            return NULL;
        fresh->key = key;
        if (atomic_compare_exchange_strong(link, &found, fresh))
            return fresh;
    }
}
