/* --stats and --export: the commands that are run on a finished trace. */
#ifndef GT_WRITER_AFTERWARDS_H
#define GT_WRITER_AFTERWARDS_H

#include "wrap/collect/plan.h"

/* Runs those that were installed with us. False if gtwrap was sent a SIGTERM meanwhile, which ends
 * them. With `force`, an export replaces a file of its name. */
bool gt_run_afterwards(const gt_plan *plan, const char *path, bool force);

#endif
