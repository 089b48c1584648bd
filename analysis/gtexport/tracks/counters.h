/* A rank's counters: the bytes that it has sent, each GPU's queue, and the memory in use; and the
 * meters of its devices. */
#ifndef GT_GTEXPORT_TRACKS_COUNTERS_H
#define GT_GTEXPORT_TRACKS_COUNTERS_H

#include "analysis/charts.h"
#include "analysis/gtexport/events.h"

typedef struct {
    const char *name;
    bool is_bytes;
    bool is_first; /* of this counter's readings, which follow each other in order of time */
    int64_t time_ns, value;
    gt_meter meter; /* GT_METER_COUNT unless a device was read */
} gt_reading;

typedef struct gt_counters gt_counters;

gt_counters *gt_counters_create(const gt_events *events);

/* In order of time; negative if the size is unknown. */
void gt_counters_add_sent(gt_counters *counters, int64_t time_ns, int64_t bytes);

/* Leaves out a counter whose level becomes unknown, as a viewer would draw the last one on to the
 * end. Frees the counters. */
void gt_counters_read(gt_counters *counters,
                      void (*visit)(void *context, const gt_reading *reading), void *context);

/* The device's meters within the window of the rank at hand, with running totals as rates. */
void gt_read_device(const gt_events *events, const gt_charted_device *device,
                    void (*visit)(void *context, const gt_reading *reading), void *context);

#endif
