/* What a command's option tables give beside the parsing. Each prints to stdout. */
#ifndef GT_UTIL_HELP_H
#define GT_UTIL_HELP_H

#include "util/options.h"

/* For --help. */
void gt_print_help(const gt_command *command);

/* For --help=man: the manual page, in roff. */
void gt_print_manual(const gt_command *command);

/* For --help=completion: the assignments that scripts/completion/ works from, in bash and zsh. */
void gt_print_completion(const gt_command *command);

static inline const char *gt_statuses_of(const gt_command *command)
{
    return command->statuses ? command->statuses : GT_USUAL_STATUSES ".";
}

#endif
