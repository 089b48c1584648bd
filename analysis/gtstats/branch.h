/* Lets a thread do a part of a report: what it adds is held back, and joins the rest in order. */
#ifndef GT_GTSTATS_BRANCH_H
#define GT_GTSTATS_BRANCH_H

#include "analysis/gtstats/report.h"
#include "util/intern.h"

/* Where a report's rows, findings and caveats go. */
typedef struct gt_sheet {
    const gt_report *report;
    struct gt_sheet *root; /* which keeps the texts; NULL for the root itself */
    /* Takes the root's rows. */
    void (*print)(const gt_request *request, const gt_cell *cells);
    bool hides_progress;     /* its rows may reach the terminal as they come */
    GT_VECTOR(gt_cell) held; /* a branch's rows, with copies of their texts */
    GT_VECTOR(char *) findings;
    gt_pool caveats;
    gt_map texts; /* char *, by hash */
} gt_sheet;

/* From any thread. A branch takes no findings. */
gt_request gt_branch_off(const gt_request *request);

/* On the thread that has `request`. Frees the branch. */
void gt_branch_join(const gt_request *request, gt_request *branch);

void gt_sheet_free(gt_sheet *sheet);

#endif
