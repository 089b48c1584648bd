#include "wrap/host_options.h"

#include "util/memory.h"
#include "util/text.h"
#include "wrap/perf_event.h"

#include <errno.h>
#include <sys/utsname.h>
#include <unistd.h>

#define PYTHON_VARIABLE "PYTHONPERFSUPPORT"

/* In a virtual machine, the interrupt for a sample takes 20 us. */
enum { USUAL_HZ = 250, MOST_HZ = 20000 };

static const char *sample, *frequency, *backtrace, *python, *switches, *symbols, *threshold;
static char *perf_note;

const gt_option gt_host_options[] = {
    {"sample", 's', "WHAT", "process-tree to sample where the threads run, or none (the default)",
     .value = &sample, .offers = GT_WORD_LIST("process-tree", "none")},
    {"sampling-frequency", 0, "HZ", "samples for each second of CPU time (default 250)",
     .value = &frequency},
    {"backtrace", 'b', "HOW", "dwarf for a stack in each sample (the default), or none",
     .value = &backtrace, .offers = GT_WORD_LIST("dwarf", "none")},
    {"python-sampling", 0, NULL,
     "show Python's functions in the stacks; its calls then take "
     "longer, and deep recursion may fail",
     .value = &python},
    {"cpuctxsw", 0, "WHAT",
     "process-tree to record when threads are off their cores, or "
     "none; the default follows --sample",
     .value = &switches, .offers = GT_WORD_LIST("process-tree", "none")},
    {"resolve-symbols", 0, NULL, "false leaves functions and lines without names",
     .value = &symbols},
    {"osrt-threshold", 0, "NS", "leave out system calls shorter than this (default 1000)",
     .value = &threshold},
    {0}};

/* The other words are those of Nsight Systems, old and new. */
static bool is_for_processes(const char *option, const char *value)
{
    static const char *const words[] = {"none", "process-tree", "system-wide", "cpu", NULL};
    return gt_option_choice(option, value, words) > 0;
}

static bool wants_backtraces(void)
{
    static const char *const words[] = {"none", "dwarf", "auto", "fp", "lbr", NULL};
    return !backtrace || gt_option_choice("--backtrace", backtrace, words) > 0;
}

/* Nsight Systems samples by default, so its scripts may only say how. */
unsigned gt_host_options_collectors(void)
{
    bool is_tuned = (backtrace && wants_backtraces()) || frequency || gt_option_is_on(python);
    bool samples = sample ? is_for_processes("--sample", sample) : is_tuned;
    return (samples ? GT_COLLECT_SAMPLES : 0) |
           ((switches ? is_for_processes("--cpuctxsw", switches) : samples) ? GT_COLLECT_SWITCHES
                                                                            : 0);
}

/* A little longer than asked, so as not to keep step with the kernel's tick or the program's own
 * round numbers. */
static int64_t sample_period(void)
{
    int64_t hz = USUAL_HZ;
    if (frequency && (!gt_parse_count(frequency, &hz) || !hz || hz > MOST_HZ))
        gt_usage_error("--sampling-frequency takes 1 to %d samples a second, not '%s'", MOST_HZ,
                       frequency);
    return GT_SECOND / hz + GT_SECOND / hz / 331;
}

/* From these versions on, a timer of CPU time fires only as its thread returns from the kernel
 * (POSIX_CPU_TIMERS_TASK_WORK). Before, its signal could end a sleep or a poll with EINTR. */
#ifdef __aarch64__
enum { SAFE_MINOR = 16 };
#else
enum { SAFE_MINOR = 10 };
#endif

static bool has_harmless_timers(void)
{
    struct utsname system;
    char *rest = NULL;
    long major = uname(&system) == 0 ? strtol(system.release, &rest, 10) : 0;
    return major > 5 || (major == 5 && strtol(rest + 1, NULL, 10) >= SAFE_MINOR);
}

static void try_perf(gt_plan *plan, unsigned collectors)
{
    int fd = gt_perf_open(plan, collectors, 0, GT_STACK_COPY);
    if (fd >= 0) {
        close(fd);
        return;
    }
    perf_note = gt_strdup(gt_perf_refusal(errno));
    plan->lacks_perf = true;
    plan->has_timers = plan->sample_period_ns && has_harmless_timers();
    if (plan->sample_period_ns && !plan->has_timers)
        gt_append(&perf_note,
                  "; and before Linux 5.%d a timer could break the program's system calls",
                  SAFE_MINOR);
}

void gt_host_options_check(gt_plan *plan, unsigned collectors)
{
    plan->osrt_threshold_ns = GT_US;
    if (threshold && (!gt_parse_time_in(threshold, 1, &plan->osrt_threshold_ns) ||
                      plan->osrt_threshold_ns > GT_NEVER / GT_MS))
        gt_usage_error(
            "--osrt-threshold takes nanoseconds or a time, such as 10000 or 10us, not '%s'",
            threshold);
    plan->skips_symbols = symbols && !gt_option_is_on(symbols);
    int64_t period_ns = sample_period();
    plan->sample_period_ns = collectors & GT_COLLECT_SAMPLES ? period_ns : 0;
    plan->has_backtraces = wants_backtraces() && plan->sample_period_ns;
    if (collectors & (GT_COLLECT_SAMPLES | GT_COLLECT_SWITCHES))
        try_perf(plan, collectors);
    plan->has_python_map = plan->has_backtraces && (!plan->lacks_perf || plan->has_timers) &&
                           gt_option_is_on(python) && !getenv(PYTHON_VARIABLE);
}

const char *gt_host_perf_note(void)
{
    return perf_note;
}

char *gt_host_shortfall(const gt_plan *plan, unsigned collectors)
{
    bool wants_switches = collectors & GT_COLLECT_SWITCHES;
    if (!perf_note)
        return NULL;
    if (plan->has_timers)
        return gt_format(
            "CPU samples are taken by timer, at most once in a tick of the kernel%s: %s",
            wants_switches ? ", and context switches are not recorded" : "", perf_note);
    return gt_format("%s not recorded: %s",
                     !plan->sample_period_ns ? gt_collector_subject(GT_COLLECT_SWITCHES)
                     : wants_switches        ? "CPU samples and context switches are"
                                             : gt_collector_subject(GT_COLLECT_SAMPLES),
                     perf_note);
}

void gt_host_options_export(const gt_plan *plan)
{
    if (plan->has_python_map)
        setenv(PYTHON_VARIABLE, "1", 0);
}
