/* What can be told about the program before it runs. */
#ifndef GT_WRAP_PROGRAM_H
#define GT_WRAP_PROGRAM_H

#include "wrap/launch.h"

/* False if the program surely cannot run: a mistyped one must leave no folders behind. Anything
 * subtler is left to exec. */
bool gt_program_find(const gt_launch *launch, char path[PATH_MAX]);

/* Whether it is torchrun or the like, whose workers are the ranks. */
bool gt_program_has_workers(char **words);

/* Exits with GT_EXIT_USAGE after one line if it is mpirun or the like. */
void gt_program_refuse_launcher(char **words);

#endif
