#include "wrap/check/child.h"

#include "util/memory.h"
#include "util/number.h"
#include "wrap/variables.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* Without its persistence daemon, the driver can take half a minute to start eight GPUs. */
enum { PATIENCE_SECONDS = 60, MOST_KEPT = 256 << 10 };

static _Noreturn void be_child(int out, void (*work)(const void *), const void *argument)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    setpgid(0, 0);
    setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});
    dup2(out, STDOUT_FILENO);
    dup2(out, STDERR_FILENO);
    work(argument);
    fflush(stdout);
    _exit(0);
}

/* False if the time ran out first. */
static bool read_to_end(int in, gt_outcome *outcome)
{
    int64_t deadline = gt_now(CLOCK_MONOTONIC) + PATIENCE_SECONDS * GT_SECOND;
    for (int64_t left; (left = deadline - gt_now(CLOCK_MONOTONIC)) > 0;) {
        char piece[4096];
        if (poll(&(struct pollfd){in, POLLIN, 0}, 1, (int)(left / GT_MS) + 1) <= 0)
            continue;
        ssize_t got = read(in, piece, sizeof piece);
        if (got <= 0)
            return true;
        for (ssize_t i = 0; i < got && outcome->end < outcome->lines + MOST_KEPT; i++)
            *outcome->end++ = (char)(piece[i] == '\n' ? '\0' : piece[i]);
    }
    return false;
}

gt_outcome gt_child_call(void (*work)(const void *argument), const void *argument)
{
    gt_outcome outcome = {.lines = gt_alloc(MOST_KEPT + 1, 1)};
    outcome.end = outcome.lines;
    int ends[2], status = 0;
    signal(SIGCHLD, SIG_DFL);
    pid_t child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child < 0)
        gt_die("cannot start a process: %s", strerror(errno));
    if (child == 0)
        be_child(ends[1], work, argument);
    close(ends[1]);
    /* One that hangs in a driver or on a file server may not even die, so it is not awaited. */
    if (!read_to_end(ends[0], &outcome)) {
        kill(-child, SIGKILL);
        snprintf(outcome.fault, sizeof outcome.fault, "hung for %d s", PATIENCE_SECONDS);
    } else if (waitpid(child, &status, 0) == child && status) {
        snprintf(outcome.fault, sizeof outcome.fault,
                 WIFEXITED(status) ? "exited with %d" : "was killed by signal %d",
                 WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status));
    }
    close(ends[0]);
    return outcome;
}

void gt_child_exec(const void *words)
{
    char *const *command = (char *const *)words;
    execv(command[0], command);
    gt_say("cannot run %s: %s", command[0], strerror(errno));
    _exit(GT_EXIT_FAULT);
}

const char *gt_outcome_line(const gt_outcome *outcome, const char *start)
{
    for (const char *line = outcome->lines; line < outcome->end; line += strlen(line) + 1)
        if (strncmp(line, start, strlen(start)) == 0)
            return line + strlen(start);
    return NULL;
}

typedef struct {
    const char *path, *variables;
} listing;

/* Our own loader does the work, so that the file cannot name one that would run it. */
static void list_libraries(const void *argument)
{
    const listing *of = argument;
    Dl_info loader;
    char *target = realpath(of->path, NULL); /* $ORIGIN is where the file really is */
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    if (!target || !dladdr((void *)getauxval(AT_BASE), &loader))
        _exit(GT_EXIT_FAULT);
    gt_variables_set(of->variables);
    setenv("LD_TRACE_LOADED_OBJECTS", "1", 1);
    gt_child_exec((const char *[]){loader.dli_fname, target, NULL});
    free(target);
}

gt_outcome gt_child_list_libraries(const char *path, const char *variables)
{
    return gt_child_call(list_libraries, &(listing){path, variables});
}

const char *gt_library_path(char *line)
{
    char *address = strstr(line, " (0x"), *arrow = strstr(line, " => ");
    if (!address)
        return NULL;
    *address = '\0';
    const char *path = arrow ? arrow + strlen(" => ") : line + strspn(line, "\t");
    return strchr(path, '/') ? path : NULL;
}
