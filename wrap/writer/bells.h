/* Wakes the writer when a process rings for it, so that it can sleep long otherwise.
 *
 * A bell is a futex in the shared memory, since the program keeps no descriptor of ours. poll
 * cannot wait for one, so each has a thread that does. The writer's main thread only. */
#ifndef GT_WRITER_BELLS_H
#define GT_WRITER_BELLS_H

#include "trace/ring.h"

typedef struct gt_bell gt_bell;

/* NULL if there is no thread for it: that process then has to be looked at often. */
gt_bell *gt_bell_attach(gt_segment *segment);

/* Before the memory is unmapped. `bell` may be NULL. */
void gt_bell_detach(gt_bell *bell);

/* Readable if any has been rung since the last gt_bells_reset; -1 if there are none. */
int gt_bells_descriptor(void);
void gt_bells_reset(void);

#endif
