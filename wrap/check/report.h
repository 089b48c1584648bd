/* The report of gtwrap --check, and what its parts share. */
#ifndef GT_CHECK_REPORT_H
#define GT_CHECK_REPORT_H

#include "util/message.h"
#include "wrap/check/child.h"
#include "wrap/launch.h"

#include <stdio.h>

typedef struct {
    const gt_launch *launch;
    char *probe;         /* the path of gtprobe */
    const char *scratch; /* a folder for trial traces; NULL if none can be made */
    FILE *out;
    char label[300]; /* before every line, where other ranks print too */
    bool has_failure;
} gt_report;

typedef enum {
    GT_FINE,
    GT_NOTE,   /* worth knowing, or could not be told */
    GT_FAILED, /* something that was asked for will not be recorded */
} gt_verdict;

void gt_report_line(gt_report *report, const char *topic, gt_verdict verdict, const char *format,
                    ...) GT_PRINTF(4);

typedef struct {
    const char *words[3]; /* gtprobe's arguments; the first NULL ends them */
    const char *flag;     /* for its gtwrap, or NULL */
} gt_trial;

/* Records gtprobe with a real gtwrap and writer, into the scratch folder. */
gt_outcome gt_report_try(const gt_report *report, const char *collectors, gt_trial trial);

void gt_check_cuda(gt_report *report);
void gt_check_meters(gt_report *report);
void gt_check_mpi(gt_report *report);

#endif
