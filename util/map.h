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

/* Open addressing with linear probing, at most half full. The value follows its slot. Looking up is
 * inline, because reports do it for every event. */
typedef struct {
    uint64_t key, used;
} gt_map_slot;

static inline size_t gt_map_stride(const gt_map *map)
{
    return sizeof(gt_map_slot) + (map->value_size + 7) / 8 * 8;
}

static inline gt_map_slot *gt_map_slot_at(const gt_map *map, size_t index)
{
    return (gt_map_slot *)(map->slots + index * gt_map_stride(map));
}

static inline size_t gt_map_home(const gt_map *map, uint64_t key)
{
    return (size_t)((key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (map->capacity - 1);
}

/* The key's slot, or the free one where it belongs. */
__attribute__((always_inline)) static inline gt_map_slot *gt_map_probe(const gt_map *map,
                                                                       uint64_t key)
{
    for (size_t index = gt_map_home(map, key);; index = (index + 1) & (map->capacity - 1)) {
        gt_map_slot *slot = gt_map_slot_at(map, index);
        if (!slot->used || slot->key == key)
            return slot;
    }
}

/* NULL if absent. Always inline, for the reason that gt_map_put has. */
__attribute__((always_inline)) static inline void *gt_map_get(const gt_map *map, uint64_t key)
{
    gt_map_slot *found = map->count ? gt_map_probe(map, key) : NULL;
    return found && found->used ? found + 1 : NULL;
}

static inline bool gt_map_has_room(const gt_map *map)
{
    return 2 * (map->count + 1) <= map->capacity;
}

/* The key's value, added as zeros if absent; NULL when out of memory. */
void *gt_map_try_put(gt_map *map, uint64_t key);

void gt_map_remove(gt_map *map, uint64_t key);

/* Walks the values in no set order: start with *position = 0; NULL at the end. */
void *gt_map_next(const gt_map *map, size_t *position);

/* Leaves an empty, usable map. */
void gt_map_clear(gt_map *map);

#endif
