/* --command-file: options from a file, as people save it. Words are set apart by white space and
 * may be quoted; a # that begins a word begins a comment. Nothing is expanded, so what a shell
 * would expand is refused. */
#ifndef GT_WRAP_COMMAND_FILE_H
#define GT_WRAP_COMMAND_FILE_H

#include "util/options.h"

/* Takes the options that the command line did not give.
 * Exits with GT_EXIT_USAGE after one line on a mistake. */
void gt_command_file_read(const gt_command *command, const char *path);

#endif
