/* Gives a trace its name without ever overwriting another rank's. */
#ifndef GT_WRITER_NAMING_H
#define GT_WRITER_NAMING_H

#include <stdbool.h>

/* Moves the file `from` to STEM.h5 or, if that is taken, to a free name, which it says. Returns
 * the new path, for the caller to free, or NULL with errno set. */
char *gt_take_name(const char *from, const char *stem, int rank, bool force);

#endif
