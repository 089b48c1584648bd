#include "wrap/writer/stats.h"

#include "util/memory.h"

#include <errno.h>
#include <limits.h>
#include <spawn.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

void gt_print_stats(const char *path, void (*progress)(void))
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
    pid_t pid = 0;
    int error = posix_spawn(&pid, command, NULL, &attributes,
                            (char *[]){"gtstats", "--", (char *)path, NULL}, environ);
    if (error)
        gt_say("cannot run %s for --stats: %s", command, strerror(error));
    for (; !error && waitpid(pid, NULL, WNOHANG) == 0; usleep(10000))
        progress();
    posix_spawnattr_destroy(&attributes);
    free(command);
}
