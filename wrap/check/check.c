#include "wrap/check/check.h"

#include "util/file.h"
#include "util/memory.h"
#include "util/streams.h"
#include "util/text.h"
#include "wrap/check/report.h"
#include "wrap/host_options.h"
#include "wrap/plan_options.h"
#include "wrap/symbols/protocol.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <sys/statvfs.h>
#include <unistd.h>

enum { LINGER_SECONDS = 2 };

static void check_launcher(gt_report *report, gt_identity who)
{
    const char *name = gt_launcher_name(), *job = gt_batch_job(), *launch = gt_launcher_launch();
    char size[32] = "", local[32] = "no local rank";
    if (who.size > 0)
        snprintf(size, sizeof size, " of %d", who.size);
    if (gt_launcher_local_rank() >= 0)
        snprintf(local, sizeof local, "local rank %d", gt_launcher_local_rank());
    if (!*name)
        gt_report_line(report, "launcher", GT_NOTE,
                       "none%s%s; to check the compute nodes, put srun or mpirun before gtwrap",
                       *job ? ", in job " : "", job);
    else
        gt_report_line(report, "launcher", GT_FINE, "%s: rank %d%s, %s%s%s%s%s", name, who.rank,
                       size, local, *job ? ", job " : "", job, *launch ? ", launch " : "", launch);
}

static void check_clock(gt_report *report)
{
    enum { READINGS = 1000, SLOW_NS = 200 };
    bool cycles = gt_host_trusts_cycles();
    int64_t fastest = GT_NEVER;
    for (int round = 0; round < 5; round++) {
        int64_t start = gt_now(CLOCK_MONOTONIC_RAW);
        for (int i = 0; i < READINGS; i++)
            gt_ticks(cycles);
        fastest = gt_min(fastest, (gt_now(CLOCK_MONOTONIC_RAW) - start) / READINGS);
    }
    const char *source = gt_host_clock_source();
    gt_report_line(report, "clock", fastest > SLOW_NS ? GT_NOTE : GT_FINE,
                   "source %s; reading %s takes %lld ns%s", *source ? source : "unknown",
                   cycles ? "the cycle counter" : "CLOCK_MONOTONIC_RAW", (long long)fastest,
                   fastest > SLOW_NS ? ", twice in each call; ask for the kernel's clocksource=tsc"
                                     : "");
}

/* Makes no folder of the user's: a hidden one stands in for the first that is missing. */
static void try_folder(const void *argument)
{
    char *existing = gt_strdup(argument);
    while (access(existing, F_OK) != 0 && errno == ENOENT && strcmp(existing, ".") != 0) {
        const char *parent = dirname(existing);
        memmove(existing, parent, strlen(parent) + 1);
    }
    char *scratch = gt_format("%s/.gtwrap-XXXXXX", existing);
    int fd = -1;
    if (mkdtemp(scratch)) {
        dprintf(STDOUT_FILENO, "scratch: %s\n", scratch);
        fd = chdir(scratch) == 0 ? open("trial", O_WRONLY | O_CREAT | O_CLOEXEC, 0600) : -1;
    }
    static const char block[4096];
    struct statvfs disk;
    signal(SIGXFSZ, SIG_IGN);
    if (fd >= 0 && gt_write_at(fd, block, sizeof block, 0) && fsync(fd) == 0 &&
        fstatvfs(fd, &disk) == 0)
        printf("free: %s\n", gt_label_bytes((int64_t)(disk.f_bavail * disk.f_frsize)).text);
    else
        printf("error: %s\n", strerror(errno));
    free(scratch);
    free(existing);
}

static void remove_tree(const void *folder)
{
    gt_remove_tree(folder);
}

static void remove_scratch(const char *folder)
{
    if (folder)
        free(gt_child_call(remove_tree, folder).lines);
}

/* Returns a hidden folder there, for remove_scratch and free; NULL if it cannot be written. With
 * no `topic`, nothing is said. */
static char *check_folder(gt_report *report, const char *topic, const char *folder,
                          const char *flag)
{
    gt_outcome trial = gt_child_call(try_folder, folder);
    const char *room = gt_outcome_line(&trial, "free: "),
               *error = gt_outcome_line(&trial, "error: ");
    const char *made = gt_outcome_line(&trial, "scratch: ");
    char *scratch = room && made ? gt_strdup(made) : NULL;
    if (error)
        remove_scratch(made);
    if (topic && room)
        gt_report_line(report, topic, GT_FINE, "%s can be written, with %s free", folder, room);
    else if (topic)
        gt_report_line(report, topic, GT_FAILED, "cannot write in %s: %s%s; choose another with %s",
                       folder, error ? "" : "the trial ", error ? error : trial.fault, flag);
    free(trial.lines);
    return scratch;
}

static void check_tmpdir(gt_report *report)
{
    if (!gt_plan_tmpdir())
        return;
    char *scratch = check_folder(report, "tmpdir", gt_plan_tmpdir(), "--tmpdir");
    remove_scratch(scratch);
    free(scratch);
}

static bool check_writer(gt_report *report)
{
    char *writer = gt_format("%s/" GT_WRITER, report->launch->folder);
    gt_outcome list = gt_child_list_libraries(writer, NULL);
    gt_outcome trial = gt_report_try(report, "none", (gt_trial){.words = {"nothing"}});
    const char *hdf5 = "its own HDF5", *missing = NULL;
    for (char *line = list.lines, *next = NULL; line < list.end; line = next) {
        next = line + strlen(line) + 1;
        const char *path = gt_library_path(line);
        hdf5 = path && strstr(line, "\tlibhdf5") ? path : hdf5;
        missing = !missing && strstr(line, " => not found") ? line + strspn(line, "\t") : missing;
    }
    const char *complaint = gt_outcome_line(&trial, "gtwrap: ");
    bool works = !complaint && !*trial.fault;
    if (works)
        gt_report_line(report, "writer", GT_FINE, "wrote a trace with %s", hdf5);
    else if (missing)
        gt_report_line(report, "writer", GT_FAILED,
                       "%.*s is not found; load its module, or add its folder to LD_LIBRARY_PATH",
                       (int)strcspn(missing, " "), missing);
    else
        gt_report_line(report, "writer", GT_FAILED, "%s%s", complaint ? "" : "the trial ",
                       complaint ? complaint : trial.fault);
    free(trial.lines);
    free(list.lines);
    free(writer);
    return works;
}

static bool check_memory(gt_report *report)
{
    gt_outcome trial = gt_report_try(report, "nvtx", (gt_trial){.words = {"memory"}});
    const char *complaint = gt_outcome_line(&trial, "gtwrap: ");
    const char *cause = complaint ? strstr(complaint, "no shared memory") : NULL;
    bool works = gt_outcome_line(&trial, "attached: ") && !complaint;
    if (works)
        gt_report_line(report, "shared memory", GT_FINE,
                       "a process handed its rings to the writer");
    else
        gt_report_line(report, "shared memory", GT_FAILED,
                       "%s; a process needs memfd_create, a Unix socket and %s of address space",
                       cause       ? cause
                       : complaint ? complaint
                                   : "the trial failed",
                       gt_label_bytes((int64_t)GT_SEGMENT_SIZE).text);
    free(trial.lines);
    return works;
}

static void check_sampling(gt_report *report)
{
    const gt_plan *plan = gt_plan_chosen();
    char *shortfall = gt_host_shortfall(plan, report->launch->collectors);
    if (shortfall)
        gt_report_line(report, "sampling", plan->has_timers ? GT_NOTE : GT_FAILED, "%s", shortfall);
    else if (report->launch->collectors & (GT_COLLECT_SAMPLES | GT_COLLECT_SWITCHES))
        gt_report_line(report, "sampling", GT_FINE, "the kernel allows perf events");
    free(shortfall);
}

static void check_symbols(gt_report *report)
{
    char *helper = gt_format("%s/" GT_SYMBOLS, report->launch->folder);
    if (access(helper, X_OK) != 0)
        gt_report_line(report, "symbols", GT_NOTE,
                       "functions and lines get no names; install elfutils' libdw with its headers "
                       "and rebuild gtwrap");
    free(helper);
}

static void check_all(gt_report *report, gt_identity who, const char *stem)
{
    check_launcher(report, who);
    check_clock(report);
    char *name = gt_strdup(stem);
    char *scratch = check_folder(report, "output", dirname(name), "-o");
    check_tmpdir(report);
    if (!scratch)
        scratch = check_folder(report, NULL, gt_temp_folder(), NULL);
    report->scratch = scratch;
    bool can_record = scratch && check_writer(report) && check_memory(report);
    unsigned collectors = report->launch->collectors;
    if (collectors & GT_COLLECT_MPI)
        gt_check_mpi(report);
    else
        gt_report_line(report, "MPI", GT_NOTE, "left out by -t");
    if (collectors & GT_COLLECT_CUDA && can_record)
        gt_check_cuda(report);
    else
        gt_report_line(report, "driver", GT_NOTE, "%s",
                       collectors & GT_COLLECT_CUDA ? "not tried" : "CUDA is left out by -t");
    if (can_record)
        gt_check_meters(report);
    check_sampling(report);
    check_symbols(report);
    remove_scratch(scratch);
    free(scratch);
    free(name);
}

int gt_check(gt_launch *launch, gt_identity who, const char *stem)
{
    if (!gt_launch_prepare(launch))
        return GT_EXIT_FAULT;
    char *text = NULL;
    size_t size = 0;
    gt_report report = {.launch = launch,
                        .probe = gt_format("%s/gtprobe", launch->folder),
                        .out = gt_text_stream(&text, &size)};
    char *host = gt_strdup(gt_host_name());
    gt_make_printable(host, gt_is_ascii_terminal(STDOUT_FILENO));
    if (gt_has_peers(who))
        snprintf(report.label, sizeof report.label, "%s rank %d: ", host, who.rank);
    fprintf(report.out, "%sgtwrap %s on %s\n", report.label, GT_VERSION, host);
    free(host);
    check_all(&report, who, stem);
    fclose(report.out);
    /* One write, so that the reports of many ranks stay whole. */
    setvbuf(stdout, NULL, _IONBF, 0);
    fwrite(text, 1, size, stdout);
    gt_flush_output();
    free(text);
    free(report.probe);
    /* A launcher may end all ranks when one fails, before the others have reported. */
    if (report.has_failure && gt_has_peers(who))
        sleep(LINGER_SECONDS);
    return report.has_failure ? GT_EXIT_FAULT : GT_EXIT_OK;
}
