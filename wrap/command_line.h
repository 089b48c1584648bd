/* gtwrap's command line, with its command file and the options of all its parts. */
#ifndef GT_WRAP_COMMAND_LINE_H
#define GT_WRAP_COMMAND_LINE_H

#include "wrap/launch.h"

/* Fills in what the user asked for, with `pattern` and `subset` as typed, and returns whether that
 * is --check. Exits with GT_EXIT_USAGE after one line on a mistake. */
bool gt_command_line_read(int argc, char **argv, gt_launch *launch);

#endif
