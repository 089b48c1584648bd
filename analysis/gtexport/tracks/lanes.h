/* Finds each of a rank's events a lane on which it nests, as every viewer demands.
 *
 * A track is a thread, a stream or the like. It has one lane until its events overlap without
 * nesting, and then as many as it takes. Memory grows with the events that are open at once. */
#ifndef GT_GTEXPORT_TRACKS_LANES_H
#define GT_GTEXPORT_TRACKS_LANES_H

#include "analysis/gtexport/events.h"

typedef enum {
    GT_TRACK_RECORDING,
    GT_TRACK_THREAD,
    GT_TRACK_WAITS, /* of a thread */
    GT_TRACK_SPANS, /* a thread's start/end ranges */
    GT_TRACK_OPENMP,
    GT_TRACK_OFF_CORE,
    GT_TRACK_SAMPLES,
    GT_TRACK_MESSAGES, /* steps whose calls are not exported */
    /* On these, nothing nests. */
    GT_TRACK_STREAM,
    GT_TRACK_IDLE,
    GT_TRACK_MEMORY
} gt_track_kind;

typedef struct {
    gt_track_kind kind;
    uint32_t number; /* of the thread or stream */
    int32_t ordinal; /* of the GPU */
} gt_track;

gt_track gt_track_of(const gt_events *events, const gt_event *event);

/* The caller frees it. */
char *gt_track_name(const gt_events *events, gt_track track);

/* What is kept of an event until it ends. */
typedef struct {
    int64_t start_ns, end_ns;
    uint32_t lane;
    uint32_t token; /* the caller's own */
    bool takes_steps;
} gt_slice;

typedef struct gt_track_lanes gt_track_lanes;

gt_track_lanes *gt_track_lanes_create(void);
void gt_track_lanes_free(gt_track_lanes *lanes);

/* The lane for an event that starts now and ends then. They are numbered 0, 1, 2... as they are
 * first needed. Take the slices that have ended first. */
uint32_t gt_track_lanes_choose(gt_track_lanes *lanes, gt_track track, int64_t end_ns);

/* On the lane that was just chosen. */
void gt_track_lanes_open(gt_track_lanes *lanes, gt_slice slice);

/* Takes the slice that ends first, an inner one before an outer; false if none has ended by then.
 */
bool gt_track_lanes_close(gt_track_lanes *lanes, int64_t now_ns, gt_slice *slice);

#endif
