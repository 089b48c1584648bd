/* A command's standard streams, and what a terminal behind one can be sent. */
#ifndef GT_UTIL_STREAMS_H
#define GT_UTIL_STREAMS_H

#include <stdbool.h>
#include <stdio.h>

/* First thing in a command that runs no program of the user's, which would inherit the changes.
 * From then on a write past `ulimit -f` or to a closed stream fails like any other. */
void gt_streams_prepare(void);

/* By the environment, since no command takes on the locale itself. */
bool gt_locale_is_utf8(void);

/* A terminal that does not expect UTF-8, to which some of its bytes are control characters. Keeps
 * errno. */
bool gt_is_ascii_terminal(int fd);

/* A stream that writes to `fd` and closes it, and gives such a terminal a ? for each column of a
 * character beyond ASCII. NULL, with errno, on failure. */
FILE *gt_stream_to(int fd);

/* Ends the command, with the cause in errno. NULL and "-" are stdout. */
_Noreturn void gt_output_failed(const char *path);

/* These do so if any of stdout was lost. No command that prints may succeed without the second. */
void gt_check_output(void);
void gt_flush_output(void);

/* The file that they blame while stdout is pointed at one; NULL afterwards. */
void gt_name_output(const char *path);

#endif
