/* The driver and CUPTI. */
#include "wrap/check/report.h"

#include <stdlib.h>
#include <string.h>

#define WITHOUT_CUDA "or leave CUDA out with -t mpi,nvtx"

/* Returns the CUDA version that it offers, as 12040 for 12.4; 0 if that is unknown. */
static int judge_driver(gt_report *report, const gt_outcome *trial)
{
    const char *absent = gt_outcome_line(trial, "no driver: ");
    const char *error = gt_outcome_line(trial, "no start: ");
    const char *gpus = gt_outcome_line(trial, "gpus: "), *text = gt_outcome_line(trial, "driver: ");
    int version = text ? (int)strtol(text, NULL, 10) : 0;
    if (gpus)
        gt_report_line(report, "driver", GT_FINE, "for CUDA %d.%d, with %s", version / 1000,
                       version % 1000 / 10, gpus);
    else if (absent)
        gt_report_line(report, "driver", GT_FAILED,
                       "%s; run on a GPU node (in Apptainer with --nv), " WITHOUT_CUDA, absent);
    else if (error)
        gt_report_line(report, "driver", GT_FAILED,
                       "cuInit gives %s; ask for a GPU and look at CUDA_VISIBLE_DEVICES and "
                       "nvidia-smi, " WITHOUT_CUDA,
                       error);
    else
        gt_report_line(report, "driver", GT_FAILED,
                       "a program that starts CUDA %s; see whether nvidia-smi works, " WITHOUT_CUDA,
                       *trial->fault ? trial->fault : "finds no GPU");
    return version;
}

static void judge_cupti(gt_report *report, const gt_outcome *trial, int driver)
{
    const char *path = gt_outcome_line(trial, "cupti: ");
    const char *interface = gt_outcome_line(trial, "interface: ");
    const char *reason = gt_outcome_line(trial, "gtwrap: CUDA is not recorded: ");
    const char *suffix = path ? strstr(basename(path), ".so.") : NULL;
    int major = suffix ? (int)strtol(suffix + strlen(".so."), NULL, 10) : 0;
    char found[1200] = "";
    if (path)
        snprintf(found, sizeof found, "%.1000s (version %.16s)", path,
                 interface ? interface : "unknown");

    bool is_too_new = major > driver / 1000;
    if (gt_outcome_line(trial, "recording: ") && !reason && !*trial->fault && !is_too_new)
        gt_report_line(report, "CUPTI", GT_FINE, "%s started with this driver", found);
    else if (path && !gt_outcome_line(trial, "gpus: "))
        gt_report_line(report, "CUPTI", GT_NOTE, "%s loads; it needs a driver for CUDA %d or newer",
                       found, major);
    else if (path && major != driver / 1000)
        gt_report_line(report, "CUPTI", GT_FAILED,
                       "%s does not suit this driver%s%s; rebuild gtwrap with CUDA %d", found,
                       reason ? ": " : "", reason ? reason : "", driver / 1000);
    else if (path && reason)
        gt_report_line(report, "CUPTI", GT_FAILED,
                       "%s: %s; stop other profilers, or put the CUPTI of CUDA %d.%d on "
                       "LD_LIBRARY_PATH",
                       found, reason, driver / 1000, driver % 1000 / 10);
    else if (reason)
        gt_report_line(report, "CUPTI", GT_FAILED, "%s", reason);
    else
        gt_report_line(report, "CUPTI", GT_FAILED,
                       "the collector was not started, and the trial %s; see whether ldd finds all "
                       "that %s/libgtwrap-cupti.so needs",
                       *trial->fault ? trial->fault : "ended", report->launch->folder);
}

void gt_check_cuda(gt_report *report)
{
    gt_outcome trial = gt_report_try(report, "cuda", "cuda");
    int driver = judge_driver(report, &trial);
    if (report->launch->cuda_note)
        gt_report_line(report, "CUPTI", GT_FAILED, "%s", report->launch->cuda_note);
    else if (*trial.fault && !gt_outcome_line(&trial, "gpus: "))
        gt_report_line(report, "CUPTI", GT_NOTE, "not tried");
    else
        judge_cupti(report, &trial, driver);
    free(trial.lines);
}
