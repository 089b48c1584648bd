/* The arrows from a rank's CUDA calls to the work that they submitted. There is one where both are
 * exported and the call starts first. */
#ifndef GT_GTEXPORT_TRACKS_LAUNCHES_H
#define GT_GTEXPORT_TRACKS_LAUNCHES_H

#include "analysis/gtexport/events.h"

/* The `number`s of the operations at the far ends. */
typedef GT_VECTOR(uint64_t) gt_arrows;

typedef struct gt_launches gt_launches;

gt_launches *gt_launches_find(const gt_events *events);
void gt_launches_free(gt_launches *launches);

/* Those that start or end at an event. Ask in order of start; they last until the next call. */
const gt_arrows *gt_launches_at(gt_launches *launches, const gt_event *event);

#endif
