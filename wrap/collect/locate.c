/* Remembers for a moment whether a buffer lies on the host or on a device.
 *
 * Asking CUDA takes 40 to 110 ns. It reserves addresses in units of 2 MB or more, and takes over
 * 50 us to give one back, so an answer holds that long for its whole unit. */
#include "wrap/collect/collect.h"

enum { UNIT_BITS = 21, HOLDS_US = 50, PLACES = 16 };

typedef struct {
    uintptr_t unit;
    int64_t until;
    gt_memory memory;
} place;

static GT_THREAD_LOCAL place places[PLACES];

gt_memory gt_locate_slowly(const void *buffer, int64_t now)
{
    uintptr_t unit = (uintptr_t)buffer >> UNIT_BITS;
    place *known = &places[gt_mix(0, unit) % PLACES];
    if (known->unit != unit || now >= known->until) {
        gt_memory (*locate)(const void *) = gt_config.locate;
        *known = (place){unit, now + HOLDS_US * gt_config.ticks_per_us,
                         locate ? locate(buffer) : GT_MEMORY_UNKNOWN};
    }
    return known->memory;
}
