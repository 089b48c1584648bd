/* gtwrap --check: tries each part of a recording on this host, and prints a report. */
#ifndef GT_CHECK_CHECK_H
#define GT_CHECK_CHECK_H

#include "wrap/launch.h"

/* `stem` is the trace's name. Returns the exit status. */
int gt_check(gt_launch *launch, gt_identity who, const char *stem);

#endif
