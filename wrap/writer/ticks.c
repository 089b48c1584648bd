#include "wrap/writer/ticks.h"

static void select_segment(gt_tick_map *map, size_t segment)
{
    const gt_reading *from = &map->readings[segment];
    map->segment = segment;
    map->rate = (double)(from[1].ns - from->ns) / (double)(from[1].ticks - from->ticks);
}

void gt_ticks_add(gt_tick_map *map, gt_reading reading)
{
    if (map->count && reading.ticks <= map->readings[map->count - 1].ticks)
        return;
    /* Only the start of a very long call looks far back, and the two clocks hardly wander. */
    if (map->count == GT_READINGS) {
        size_t kept = 0;
        for (size_t i = 0; i < GT_READINGS; i += i < GT_READINGS / 2 ? 2 : 1)
            map->readings[kept++] = map->readings[i];
        map->count = kept;
    }
    map->readings[map->count++] = reading;
    if (map->count > 1)
        select_segment(map, map->count - 2);
}

int64_t gt_ticks_seek(gt_tick_map *map, int64_t ticks)
{
    /* Nothing is recorded before the first reading or long after the last. */
    ticks = gt_clamp(ticks, map->readings[0].ticks, map->readings[map->count - 1].ticks);
    size_t low = 0, high = map->count - 1;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(map->readings[middle].ticks <= ticks ? &low : &high) = middle;
    }
    select_segment(map, low);
    return ticks;
}
