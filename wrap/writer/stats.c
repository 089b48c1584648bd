#include "wrap/writer/stats.h"

#include "util/memory.h"
#include "wrap/writer/control.h"

#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

static void await(pid_t pid, const char *path)
{
    int sigterms = gt_control_listen()->sigterms, status = 0;
    for (; waitpid(pid, &status, WNOHANG) == 0; usleep(10000)) {
        if (gt_control_listen()->sigterms > sigterms)
            kill(pid, SIGKILL);
        gt_control_show_progress();
    }
    if (WIFEXITED(status) && WEXITSTATUS(status))
        gt_say("--stats failed; to see why, run gtstats on %s", path);
}

void gt_print_stats(const char *path)
{
    char self[PATH_MAX] = "";
    char *slash = readlink("/proc/self/exe", self, sizeof self - 1) > 0 ? strrchr(self, '/') : NULL;
    char *command = gt_format("%.*s/../../bin/gtstats", slash ? (int)(slash - self) : 0, self);
    /* Unlike us, it is to end when the job is told to. */
    sigset_t none;
    sigemptyset(&none);
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setsigmask(&attributes, &none);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
    /* It would call every other rank missing. */
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t pid = 0;
    int error = posix_spawn(&pid, command, &actions, &attributes,
                            (char *[]){"gtstats", "--", (char *)path, NULL}, environ);
    if (error)
        gt_say("cannot run %s for --stats: %s", command, strerror(error));
    else
        await(pid, path);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    free(command);
}
