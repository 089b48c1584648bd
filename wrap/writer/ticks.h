/* Converts the program's ticks to nanoseconds of CLOCK_MONOTONIC_RAW, by interpolating between
 * readings of both. All zero is empty; add two readings before converting. */
#ifndef GT_WRITER_TICKS_H
#define GT_WRITER_TICKS_H

#include "wrap/protocol.h"

enum { GT_READINGS = 4096 };

typedef struct {
    gt_reading readings[GT_READINGS];
    size_t count;
    size_t segment; /* the one used last, which `rate` is for */
    double rate;
} gt_tick_map;

void gt_ticks_add(gt_tick_map *map, gt_reading reading);

/* Selects the segment for `ticks`, and returns the nearest value within it. */
int64_t gt_ticks_seek(gt_tick_map *map, int64_t ticks);

static inline int64_t gt_ticks_to_ns(gt_tick_map *map, int64_t ticks)
{
    const gt_reading *from = &map->readings[map->segment];
    if (ticks < from->ticks || ticks > from[1].ticks) {
        ticks = gt_ticks_seek(map, ticks);
        from = &map->readings[map->segment];
    }
    return from->ns + (int64_t)((double)(ticks - from->ticks) * map->rate);
}

#endif
