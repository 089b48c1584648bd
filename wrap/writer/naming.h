/* Gives a trace its name without ever overwriting another rank's. */
#ifndef GT_WRITER_NAMING_H
#define GT_WRITER_NAMING_H

#include <stdbool.h>

/* Moves the file `from` to STEM.h5 or, if that is taken, to a free name, which it says. Returns
 * the new path, for the caller to free, or NULL with errno set. */
char *gt_take_name(const char *from, const char *stem, int rank, bool force);

/* A new private folder within `tmpdir`, or NULL with the cause in errno. The caller frees it. */
char *gt_make_local_folder(const char *tmpdir);

/* As gt_take_name, but from another file system if need be. On failure `from` stays as it is. */
char *gt_move_home(const char *from, const char *stem, int rank, bool force,
                   void (*progress)(void));

#endif
