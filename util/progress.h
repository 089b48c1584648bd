/* One line on stderr that says how far long work has got. It is drawn only on a terminal, in the
 * foreground, and once the command has worked for half a second. A message wipes it. */
#ifndef GT_UTIL_PROGRESS_H
#define GT_UTIL_PROGRESS_H

#include <stdint.h>

/* Starts a step of `total` units, or of an unknown number if that is 0, in place of any other.
 * `what` is copied, and reads like "reading traces". Call it before the workers start. */
void gt_progress_begin(const char *what, uint64_t total);

/* From any thread, or a child forked since the step began. On a terminal it reads the clock, so
 * call it for a block of rows and not for each. Does nothing outside a step. */
void gt_progress_add(uint64_t done);

/* Wipes the line. Call it before results go to stdout. */
void gt_progress_end(void);

#endif
