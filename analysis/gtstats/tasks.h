/* Pairs the lists of -r, -f and -o, as Nsight Systems does. */
#ifndef GT_GTSTATS_TASKS_H
#define GT_GTSTATS_TASKS_H

#include "analysis/gtstats/output.h"

typedef GT_VECTOR(gt_task) gt_tasks;

/* Each list may be NULL. `input` gives the name for `-o .`, and `units` hold unless a format has
 * its own. Exits, after one line, on a mistake. The result is the module's own, and lasts
 * until the next call. */
const gt_tasks *gt_plan_tasks(const char *reports, const char *formats, const char *outputs,
                              const char *input, gt_units units);

#endif
