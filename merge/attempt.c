#include "merge/attempt.h"

#include "util/file.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static const gt_job *attempted;
static gt_attempted *shared;

static void give_up(const char *path, const char *line)
{
    for (size_t i = 0; i < attempted->inputs.count; i++)
        if (strcmp(attempted->inputs.items[i].path, path) == 0) {
            shared->kind = GT_ATTEMPT_GAVE_UP;
            shared->input = i;
            snprintf(shared->line, sizeof shared->line, "%s", line);
            _exit(GT_EXIT_OK);
        }
}

static void become_child(const gt_job *job, pid_t parent)
{
    prctl(PR_SET_PDEATHSIG, SIGTERM); /* which also removes the draft */
    if (getppid() != parent)
        exit(GT_EXIT_FAULT);
    attempted = job;
    gt_source_on_damage(give_up);
}

static gt_attempted await_child(pid_t child)
{
    int status = 0;
    while (waitpid(child, &status, 0) < 0 && errno == EINTR)
        continue;
    if (WIFSIGNALED(status))
        gt_say("the merge was ended by signal %d%s", WTERMSIG(status),
               WTERMSIG(status) == SIGKILL ? " (out of memory?)" : "");
    return status ? (gt_attempted){.kind = GT_ATTEMPT_FAILED} : *shared;
}

gt_attempted gt_attempt(gt_job *job, bool (*work)(gt_job *job, const void *context),
                        const void *context)
{
    shared = mmap(NULL, sizeof *shared, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        gt_die("out of memory");
    signal(SIGCHLD, SIG_DFL); /* ignored, it would hide how the child ended */
    fflush(NULL);
    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        become_child(job, parent);
        shared->kind = work(job, context) ? GT_ATTEMPT_DONE : GT_ATTEMPT_FAILED;
        gt_remove_on_exit(NULL);
        exit(GT_EXIT_OK);
    }
    /* At a login node's limit on processes, healthy traces can still be merged. */
    gt_attempted outcome =
        child > 0
            ? await_child(child)
            : (gt_attempted){.kind = work(job, context) ? GT_ATTEMPT_DONE : GT_ATTEMPT_FAILED};
    munmap(shared, sizeof *shared);
    return outcome;
}
