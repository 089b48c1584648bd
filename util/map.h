/* A hash map from 64-bit keys to fixed-size values. One thread at a time.
 *
 * It needs libc alone and reports lack of memory instead of exiting, so it also serves inside the
 * profiled program. The map owns its values; a pointer to one lasts until the next put or remove.
 */
#ifndef GT_UTIL_MAP_H
#define GT_UTIL_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct {
    size_t value_size;
    size_t count, capacity;
    unsigned char *slots;
} gt_map;

#define GT_MAP_OF(type)                                                                            \
    {                                                                                              \
        .value_size = sizeof(type)                                                                 \
    }

/* NULL if absent. */
void *gt_map_get(const gt_map *map, uint64_t key);

/* The key's value, added as zeros if absent; NULL when out of memory. */
void *gt_map_try_put(gt_map *map, uint64_t key);

void gt_map_remove(gt_map *map, uint64_t key);

/* Walks the values in no set order: start with *position = 0; NULL at the end. */
void *gt_map_next(const gt_map *map, size_t *position);

/* Leaves an empty, usable map. */
void gt_map_clear(gt_map *map);

#endif
