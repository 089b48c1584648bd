#include "util/map.h"

#include <stdlib.h>
#include <string.h>

/* Open addressing with linear probing, at most half full. The value follows its slot. */
typedef struct {
    uint64_t key, used;
} slot;

static size_t stride(const gt_map *map)
{
    return sizeof(slot) + (map->value_size + 7) / 8 * 8;
}

static slot *slot_at(const gt_map *map, size_t index)
{
    return (slot *)(map->slots + index * stride(map));
}

static size_t home_of(const gt_map *map, uint64_t key)
{
    return (size_t)((key ^ key >> 32) * UINT64_C(0x9e3779b97f4a7c15) >> 32) & (map->capacity - 1);
}

/* The key's slot, or the free one where it belongs. */
static size_t find(const gt_map *map, uint64_t key)
{
    size_t index = home_of(map, key);
    while (slot_at(map, index)->used && slot_at(map, index)->key != key)
        index = (index + 1) & (map->capacity - 1);
    return index;
}

static bool grow(gt_map *map)
{
    gt_map larger = *map;
    larger.capacity = map->capacity ? 2 * map->capacity : 16;
    larger.slots = calloc(larger.capacity, stride(map));
    if (!larger.slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++) {
        const slot *old = slot_at(map, i);
        if (old->used)
            memcpy(slot_at(&larger, find(&larger, old->key)), old, stride(map));
    }
    free(map->slots);
    *map = larger;
    return true;
}

void *gt_map_get(const gt_map *map, uint64_t key)
{
    if (!map->count)
        return NULL;
    slot *found = slot_at(map, find(map, key));
    return found->used ? found + 1 : NULL;
}

void *gt_map_try_put(gt_map *map, uint64_t key)
{
    if (2 * (map->count + 1) > map->capacity && !grow(map))
        return NULL;
    slot *found = slot_at(map, find(map, key));
    if (!found->used) {
        *found = (slot){key, 1};
        memset(found + 1, 0, map->value_size);
        map->count++;
    }
    return found + 1;
}

void gt_map_remove(gt_map *map, uint64_t key)
{
    if (!map->count)
        return;
    size_t mask = map->capacity - 1, hole = find(map, key);
    if (!slot_at(map, hole)->used)
        return;
    /* Pull back the entries that probed past the hole, so that no tombstone is needed. */
    for (size_t i = (hole + 1) & mask; slot_at(map, i)->used; i = (i + 1) & mask) {
        size_t probed = (i - home_of(map, slot_at(map, i)->key)) & mask;
        if (probed >= ((i - hole) & mask)) {
            memcpy(slot_at(map, hole), slot_at(map, i), stride(map));
            hole = i;
        }
    }
    slot_at(map, hole)->used = 0;
    map->count--;
}

void *gt_map_next(const gt_map *map, size_t *position)
{
    while (*position < map->capacity) {
        slot *candidate = slot_at(map, (*position)++);
        if (candidate->used)
            return candidate + 1;
    }
    return NULL;
}

void gt_map_clear(gt_map *map)
{
    free(map->slots);
    *map = (gt_map){.value_size = map->value_size};
}
