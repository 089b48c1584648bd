/* Lays a job out for a viewer: rank by rank, as slices that nest on lanes, with the steps of
 * messages inside the calls that made them. Within a rank, time never goes back, or below 0. */
#ifndef GT_GTEXPORT_TRACKS_LAYOUT_H
#define GT_GTEXPORT_TRACKS_LAYOUT_H

#include "analysis/gtexport/tracks/counters.h"
#include "analysis/gtexport/tracks/lanes.h"
#include "analysis/gtexport/tracks/launches.h"
#include "analysis/gtexport/tracks/steps.h"

/* A rank as viewers show a process. The number is its pid, unless an earlier rank has that. */
typedef struct {
    const gt_events *events;
    int32_t number;
    const char *title;
} gt_process;

/* Each is given the format's context first. */
typedef struct {
    /* The format is a log of MPI for tools that find waits themselves. It gets no slices for those
     * or for the recorded time, no arrows, and no counters but the devices' meters. */
    bool is_log;
    void (*process)(void *context, const gt_process *process);
    /* Before its first use. Lane 0 is the rank's main thread, if it has any. */
    void (*lane)(void *context, uint32_t lane, gt_track track, const char *name);
    /* Returns the token for `end`, which may be NULL and which instants get too. */
    uint32_t (*begin)(void *context, uint32_t lane, const gt_event *event, const gt_arrows *arrows);
    void (*end)(void *context, const gt_slice *slice);
    /* `within` is the call's slice and `call` its row, if the step is at its start. Both are NULL
     * if the call is not exported. */
    void (*step)(void *context, uint32_t lane, const gt_step *step, const gt_slice *within,
                 const gt_call_row *call);
    /* After the rank's slices. */
    void (*reading)(void *context, const gt_reading *reading);
} gt_viewer;

void gt_lay_out(const gt_query *query, gt_steps *steps, const gt_viewer *viewer, void *context);

/* GT_STEP_SENDS or GT_STEP_HAS_RECEIVED as an instant of the kind GT_EVENT_MESSAGE. */
gt_event gt_step_event(const gt_step *step);

#endif
