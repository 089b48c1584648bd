/* All reports: finding one by name, and describing them. */
#ifndef GT_GTSTATS_CATALOGUE_H
#define GT_GTSTATS_CATALOGUE_H

#include "analysis/gtstats/report.h"

/* Both are ended by NULL. */
extern const gt_report *const gt_reports[];
extern const char *const gt_report_names[];

/* A report with its arguments. */
typedef struct {
    const char *words; /* as the user typed them */
    const gt_report *report;
    unsigned arguments;
    int64_t rows;
} gt_choice;

/* Takes NAME[:ARGUMENT...], which must last. Exits, after one line, on a mistake. */
gt_choice gt_choose_report(const char *words);

/* For --help-reports: a report's name, ALL, or NULL for a line on each. */
void gt_describe_reports(const char *name);

#endif
