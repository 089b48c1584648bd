/* How many workers a command may keep busy. */
#ifndef GT_UTIL_CORES_H
#define GT_UTIL_CORES_H

#include <stddef.h>

enum { GT_MOST_WORKERS = 1024 };

/* $GTWRAP_THREADS, else the CPUs that the process may run on. A value that is no count ends the
 * command as bad usage. */
size_t gt_cores(void);

#endif
