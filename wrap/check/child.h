/* Runs what may crash or hang in a child, and keeps what it prints. */
#ifndef GT_CHECK_CHILD_H
#define GT_CHECK_CHILD_H

#include <stdbool.h>

typedef struct {
    char *lines; /* of stdout and stderr; each ends in a zero, and the caller frees them */
    char *end;
    char fault[48]; /* how it failed, to follow "it"; empty if it exited with 0 */
} gt_outcome;

/* `work` runs in the child, and may exec. */
gt_outcome gt_child_call(void (*work)(const void *argument), const void *argument);

/* For gt_child_call: the argument is a NULL-terminated command. */
void gt_child_exec(const void *words);

/* What follows `start` in the first line that begins so, or NULL. */
const char *gt_outcome_line(const gt_outcome *outcome, const char *start);

/* The dynamic loader's list of a file's libraries, as ldd gives it. The file is not run.
 * `variables` is as -e has them. */
gt_outcome gt_child_list_libraries(const char *path, const char *variables);

/* Cuts such a line down to the library's path; NULL if it has none. */
const char *gt_library_path(char *line);

#endif
