/* The writer's side of gtctl; see wrap/ctl/protocol.h. The writer's main thread only. */
#ifndef GT_WRITER_STEERING_H
#define GT_WRITER_STEERING_H

#include "wrap/ctl/protocol.h"
#include "wrap/writer/recording.h"

typedef struct gt_steering gt_steering;

/* Makes the files beside that recording's trace. NULL after one line. */
gt_steering *gt_steering_open(const gt_recording *recording);

/* Whether a new order has come; it looks only now and then. */
bool gt_steering_poll(gt_steering *steering, int64_t now_ns, bool *starts);

/* Says how things stand, now that the last order has been obeyed. */
void gt_steering_answer(gt_steering *steering, const gt_recordings *recordings);

/* Removes the files. */
void gt_steering_close(gt_steering *steering);

#endif
