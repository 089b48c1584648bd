/* The readings of GPUs and network ports, where they are asked for. */
#include "wrap/check/report.h"

#include "trace/model.h"
#include "wrap/meter_options.h"

#include <stdlib.h>

static void check_source(gt_report *report, const char *topic, gt_trial words)
{
    gt_outcome trial = gt_report_try(report, "none", words);
    const char *devices = gt_outcome_line(&trial, "reads:");
    const char *reason = gt_outcome_line(&trial, "refused: ");
    const char *untold = gt_outcome_line(&trial, "untold:");
    if (reason)
        gt_report_line(report, topic, GT_FAILED, "%s", reason);
    else if (!devices || *trial.fault)
        gt_report_line(report, topic, GT_FAILED, "a program that takes a reading %s",
                       *trial.fault ? trial.fault : "gets none");
    else if (untold)
        gt_report_line(report, topic, GT_NOTE, "read%s, but got no%s", devices, untold);
    else
        gt_report_line(report, topic, GT_FINE, "read%s", devices);
    free(trial.lines);
}

void gt_check_meters(gt_report *report)
{
    gt_meter_options_export();
    if (report->launch->collectors & GT_COLLECT_GPU_METRICS)
        check_source(report, "GPU metrics",
                     (gt_trial){.words = {"gpus", getenv(GT_ENV_METERED_GPUS)}});
    if (report->launch->collectors & GT_COLLECT_NIC_METRICS)
        check_source(report, "NIC metrics", (gt_trial){.words = {"ports"}});
}
