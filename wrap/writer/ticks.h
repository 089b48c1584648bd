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
int64_t gt_ticks_to_ns(gt_tick_map *map, int64_t ticks);

#endif
