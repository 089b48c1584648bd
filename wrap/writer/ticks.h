/* Converts the program's ticks to nanoseconds of CLOCK_MONOTONIC_RAW, by interpolating between
 * readings of both. All zero is empty; add two readings before converting. */
#ifndef GT_WRITER_TICKS_H
#define GT_WRITER_TICKS_H

#include "trace/ring.h"

enum { GT_READINGS = 4096 };

typedef struct {
    gt_reading readings[GT_READINGS];
    size_t count;
    size_t segment; /* the one used last, which `rate` is for */
    double rate;
} gt_tick_map;

void gt_ticks_add(gt_tick_map *map, gt_reading reading);

/* Some milliseconds. Clocks that are read on several cores differ by far less. */
enum { GT_TICK_SLACK = 1 << 24 };

/* Whether it lies between the first reading and `latest`. */
static inline bool gt_ticks_could_be(const gt_tick_map *map, int64_t ticks, int64_t latest)
{
    return ticks >= map->readings[0].ticks - GT_TICK_SLACK && ticks <= latest + GT_TICK_SLACK;
}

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
