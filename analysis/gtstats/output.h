/* Where tables go: to stdout one after the other, or each to a file of its own. */
#ifndef GT_GTSTATS_OUTPUT_H
#define GT_GTSTATS_OUTPUT_H

#include "analysis/gtstats/catalogue.h"

/* One report to print. */
typedef struct {
    gt_choice choice;
    gt_style style;
    gt_units units;
    char *path;       /* NULL for stdout */
    bool is_optional; /* nobody named it, so it is left out if it has no rows */
    bool is_labelled; /* other tables may share stdout with it */
} gt_task;

static inline bool gt_task_is_folded(const gt_task *task)
{
    return task->choice.report->is_folded && task->style == GT_AS_COLUMN;
}

/* BASE_REPORT_ARGUMENTS.EXTENSION. The caller frees it. */
char *gt_output_path(const char *base, const gt_task *task);

/* Exits, after one line, unless the task's file could be written without losing anything. */
void gt_output_check(const gt_task *task, bool may_overwrite);

/* Before the first task. */
void gt_output_start(const gt_query *query, const gt_task *first);

/* Between these two, what is printed is the task's. Returns the style for its printer. A file
 * appears whole or not at all. */
gt_style gt_output_begin(const gt_task *task);
void gt_output_end(const gt_task *task);

/* Closes what the tables on stdout are wrapped in. */
void gt_output_finish(void);

#endif
