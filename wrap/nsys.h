/* What Nsight Systems has and gtwrap lacks. A job script should change by one word, and a refusal
 * costs a queue wait: so a request for more data is named in a warning and the job runs. */
#ifndef GT_WRAP_NSYS_H
#define GT_WRAP_NSYS_H

#include "util/options.h"

/* The flags of `nsys profile`, as a table that --help does not show. */
const gt_option *gt_nsys_options(void);

/* Whether `word` is one of its values for --trace or --export that we lack; the warning will then
 * name it. */
bool gt_nsys_take_trace(const char *word);
bool gt_nsys_take_export(const char *word);

/* These exit with GT_EXIT_USAGE after one line: for a verb other than `profile`, and after parsing
 * for a flag without which the program itself would run differently. */
void gt_nsys_refuse_verb(const char *word);
void gt_nsys_refuse_flags(void);

/* One line for all that is ignored, if anything is. */
void gt_nsys_warn(bool misses_mpi);

#endif
