#include "util/map.h"

#include <stdlib.h>
#include <string.h>

static bool grow(gt_map *map)
{
    gt_map larger = *map;
    larger.capacity = map->capacity ? 2 * map->capacity : 16;
    larger.slots = calloc(larger.capacity, gt_map_stride(map));
    if (!larger.slots)
        return false;
    for (size_t i = 0; i < map->capacity; i++) {
        const gt_map_slot *old = gt_map_slot_at(map, i);
        if (old->used)
            memcpy(gt_map_probe(&larger, old->key), old, gt_map_stride(map));
    }
    free(map->slots);
    *map = larger;
    return true;
}

void *gt_map_try_put(gt_map *map, uint64_t key)
{
    if (!gt_map_has_room(map) && !grow(map))
        return NULL;
    gt_map_slot *found = gt_map_probe(map, key);
    if (!found->used) {
        *found = (gt_map_slot){key, 1};
        memset(found + 1, 0, map->value_size);
        map->count++;
    }
    return found + 1;
}

void gt_map_remove(gt_map *map, uint64_t key)
{
    if (!map->count)
        return;
    size_t mask = map->capacity - 1;
    size_t hole =
        (size_t)((unsigned char *)gt_map_probe(map, key) - map->slots) / gt_map_stride(map);
    if (!gt_map_slot_at(map, hole)->used)
        return;
    /* Pull back the entries that probed past the hole, so that no tombstone is needed. */
    for (size_t i = (hole + 1) & mask; gt_map_slot_at(map, i)->used; i = (i + 1) & mask) {
        size_t probed = (i - gt_map_home(map, gt_map_slot_at(map, i)->key)) & mask;
        if (probed >= ((i - hole) & mask)) {
            memcpy(gt_map_slot_at(map, hole), gt_map_slot_at(map, i), gt_map_stride(map));
            hole = i;
        }
    }
    gt_map_slot_at(map, hole)->used = 0;
    map->count--;
}

void *gt_map_next(const gt_map *map, size_t *position)
{
    while (*position < map->capacity) {
        gt_map_slot *candidate = gt_map_slot_at(map, (*position)++);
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
