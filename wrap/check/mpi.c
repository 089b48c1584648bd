/* The MPI back ends, and the program's MPI library. */
#include "wrap/check/report.h"

#include "util/binary.h"
#include "util/memory.h"
#include "wrap/program.h"
#include "wrap/variables.h"

#include <string.h>
#include <unistd.h>

static bool has_backend(const gt_report *report, const char *abi)
{
    char *path = gt_format("%s/libgtwrap-%s.so", report->launch->folder, abi);
    bool exists = access(path, R_OK) == 0;
    free(path);
    return exists;
}

static void list_backends(gt_report *report, const char *advice)
{
    bool openmpi = has_backend(report, "openmpi"), mpich = has_backend(report, "mpich");
    if (!openmpi && !mpich)
        gt_report_line(report, "MPI", GT_FAILED, "no back end; install MPI's headers and rebuild");
    else
        gt_report_line(report, "MPI", GT_NOTE, "built for %s%s%s; %s", openmpi ? "Open MPI" : "",
                       openmpi && mpich ? " and " : "", mpich ? "MPICH (Cray, Intel, MVAPICH)" : "",
                       advice);
}

typedef struct {
    const gt_report *report;
    const char *library;
    const char *folders; /* in which the loader found the libraries of the program */
} candidate;

/* The library may rely on the program's own search path for what it needs in turn. */
static void load_candidate(const void *argument)
{
    const candidate *mpi = argument;
    const gt_launch *launch = mpi->report->launch;
    gt_variables_set(launch->variables);
    const char *before = getenv("LD_LIBRARY_PATH");
    /* An empty entry would stand for the current folder, in which others may be able to write. */
    char *folders =
        before && *before ? gt_format("%s:%s", before, mpi->folders) : gt_strdup(mpi->folders);
    setenv("LD_LIBRARY_PATH", folders, 1);
    free(folders);
    gt_child_exec((const char *[]){mpi->report->probe, "mpi", mpi->library,
                                   launch->mpi_impl ? launch->mpi_impl : "", NULL});
}

static void judge_library(gt_report *report, const char *library, const char *folders)
{
    gt_outcome trial = gt_child_call(load_candidate, &(candidate){report, library, folders});
    const char *abi = gt_outcome_line(&trial, "abi: ");
    const char *reason = gt_outcome_line(&trial, "refused: ");
    if (abi)
        gt_report_line(report, "MPI", GT_FINE, "%s has the ABI of %s", library, abi);
    else if (reason)
        gt_report_line(report, "MPI", GT_FAILED, "%s", reason);
    else
        gt_report_line(report, "MPI", GT_FAILED,
                       "a process that loads %s %s; see whether the program runs without gtwrap",
                       library, trial.fault);
    free(trial.lines);
}

/* False if the list has nothing to judge. */
static bool judge_list(gt_report *report, const gt_outcome *list)
{
    const char *library = NULL, *missing = NULL;
    char *folders = gt_strdup("");
    for (char *line = list->lines, *next = NULL; line < list->end; line = next) {
        next = line + strlen(line) + 1;
        const char *path = gt_library_path(line);
        if (!missing && strstr(line, " => not found"))
            missing = line + strspn(line, "\t");
        if (!path)
            continue;
        if (!library && gt_binary_defines(path, "PMPI_Init"))
            library = path;
        gt_append(&folders, "%s%.*s", *folders ? ":" : "", (int)(basename(path) - path), path);
    }
    if (missing)
        gt_report_line(report, "MPI", GT_FAILED,
                       "the program needs %.*s, which is not found; load "
                       "its modules",
                       (int)strcspn(missing, " "), missing);
    else if (library)
        judge_library(report, library, folders);
    free(folders);
    return missing || library;
}

/* False if it shows no MPI. */
static bool judge_program(gt_report *report, const char *path)
{
    if (gt_binary_defines(path, "PMPI_Init") && strstr(basename(path), ".so")) {
        char *library = realpath(path, NULL);
        judge_library(report, library ? library : path, report->launch->folder);
        free(library);
        return true;
    }
    bool is_judged = false;
    if (!gt_binary_is_static(path)) {
        gt_outcome list = gt_child_list_libraries(path, report->launch->variables);
        is_judged = judge_list(report, &list);
        free(list.lines);
    }
    if (is_judged || !gt_binary_has_mpi(path))
        return is_judged;
    gt_report_line(report, "MPI", GT_FAILED, GT_STATIC_MPI);
    return true;
}

void gt_check_mpi(gt_report *report)
{
    const char *program = report->launch->program[0];
    char path[PATH_MAX];
    if (!program)
        list_backends(report, "name a program to have its library judged");
    else if (!gt_program_find(report->launch, path) &&
             !(strchr(program, '/') && access(program, R_OK) == 0))
        gt_report_line(report, "MPI", GT_FAILED, "there is no program %s; give its path", program);
    else if (!judge_program(report, path))
        list_backends(report, "the program is linked to no MPI: if it is a script or loads one "
                              "later, name the binary or the library");
}
