/* The driver, CUPTI and the hardware counters. */
#include "wrap/check/report.h"

#include "util/binary.h"
#include "util/text.h"
#include "wrap/program.h"

#include <stdlib.h>
#include <string.h>

#define WITHOUT_CUDA "or leave CUDA out with -t mpi,nvtx"

enum { OLDEST_DRIVER = 12000 };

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

    /* The collector passes over one that is too new, unless the program has it loaded already. */
    bool is_too_new = major > driver / 1000;
    if (driver && driver < OLDEST_DRIVER)
        gt_report_line(report, "CUPTI", GT_FAILED,
                       "gtwrap needs a driver for CUDA %d or newer; have it updated, " WITHOUT_CUDA,
                       OLDEST_DRIVER / 1000);
    else if (gt_outcome_line(trial, "recording: ") && !reason && !*trial->fault && !is_too_new)
        gt_report_line(report, "CUPTI", GT_FINE, "%s started with this driver", found);
    else if (path && !gt_outcome_line(trial, "gpus: "))
        gt_report_line(report, "CUPTI", GT_NOTE,
                       "%s loads; it needs a driver for CUDA %d or newer, so check again on a GPU",
                       found, major);
    else if (path && is_too_new)
        gt_report_line(report, "CUPTI", GT_FAILED,
                       "%s is too new for this driver, and is linked or preloaded; give the "
                       "program the CUPTI of CUDA %d, or none",
                       found, driver / 1000);
    else if (path && reason)
        gt_report_line(report, "CUPTI", GT_FAILED,
                       "%s: %s; stop other profilers, or put the CUPTI of CUDA %d.%d on "
                       "LD_LIBRARY_PATH",
                       found, reason, driver / 1000, driver % 1000 / 10);
    else if (reason)
        gt_report_line(report, "CUPTI", GT_FAILED,
                       "%s; a program that loads its own, as PyTorch does, needs neither", reason);
    else
        gt_report_line(report, "CUPTI", GT_FAILED,
                       "the collector was not started, and the trial %s; see whether ldd finds all "
                       "that %s/libgtwrap-cupti.so needs",
                       *trial->fault ? trial->fault : "ended", report->launch->folder);
}

static bool is_named(const char *path, const char *beginning)
{
    return path && gt_begins_with(basename(path), beginning);
}

/* With the program's own CUDA runtime and CUPTI, as these bear on which CUPTI is chosen. */
static gt_outcome try_cuda(const gt_report *report, const char *what, const char *flag)
{
    char path[PATH_MAX];
    gt_outcome list = {0};
    if (report->launch->program[0] && gt_program_find(report->launch, path) &&
        !gt_binary_is_static(path))
        list = gt_child_list_libraries(path, report->launch->variables);
    const char *runtime = NULL, *cupti = NULL;
    for (char *line = list.lines, *next = NULL; line != list.end; line = next) {
        next = line + strlen(line) + 1;
        const char *library = gt_library_path(line);
        runtime = is_named(library, "libcudart.so") ? library : runtime;
        cupti = is_named(library, "libcupti.so") ? library : cupti;
    }
    gt_outcome trial =
        gt_report_try(report, "cuda", (gt_trial){{what, runtime ? runtime : cupti, cupti}, flag});
    free(list.lines);
    return trial;
}

/* In a trial of its own, so that a fault here is not taken for the driver's. */
static void check_counters(gt_report *report)
{
    gt_outcome trial = try_cuda(report, "counters", "--kernel-metrics=true");
    const char *reason = gt_outcome_line(&trial, "gtwrap: kernel metrics are not recorded: ");
    const char *error = gt_outcome_line(&trial, "no launch: ");
    if (gt_outcome_line(&trial, "replayed: ") && !*trial.fault)
        gt_report_line(report, "counters", GT_FINE, "a kernel was replayed and measured");
    else if (error)
        gt_report_line(report, "counters", GT_NOTE, "not tried, as %s", error);
    else if (reason)
        gt_report_line(report, "counters", GT_FAILED, "%s", reason);
    else
        gt_report_line(report, "counters", GT_FAILED,
                       "a program whose kernel is replayed %s; leave out --kernel-metrics",
                       *trial.fault ? trial.fault : "gets no figures");
    free(trial.lines);
}

void gt_check_cuda(gt_report *report)
{
    gt_outcome trial = try_cuda(report, "cuda", NULL);
    int driver = judge_driver(report, &trial);
    if (report->launch->cuda_note)
        gt_report_line(report, "CUPTI", GT_FAILED, "%s", report->launch->cuda_note);
    else if (*trial.fault && !gt_outcome_line(&trial, "gpus: "))
        gt_report_line(report, "CUPTI", GT_NOTE, "not tried");
    else
        judge_cupti(report, &trial, driver);
    bool wants_counters = report->launch->collectors & GT_COLLECT_KERNEL_METRICS;
    if (wants_counters && gt_outcome_line(&trial, "gpus: ") &&
        gt_outcome_line(&trial, "recording: "))
        check_counters(report);
    else if (wants_counters)
        gt_report_line(report, "counters", GT_NOTE, "not tried");
    free(trial.lines);
}
