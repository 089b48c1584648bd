/* The life of one worker, from within and as its parent sees it. */
#include "merge/team/crew.h"

#include "trace/source.h"
#include "util/file.h"
#include "util/sorter.h"

#include <errno.h>
#include <limits.h>
#include <malloc.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* SIGTERM may be ignored, as under gtbatch. */
#define ORPHANED SIGRTMIN

static int own_line = -1;
static char guarded[PATH_MAX];

void gt_line_write(int line, const gt_parcel *parcel)
{
    for (size_t done = 0; done < parcel->bytes.count;) {
        ssize_t put =
            send(line, parcel->bytes.items + done, parcel->bytes.count - done, MSG_NOSIGNAL);
        if (put < 0 && errno != EINTR)
            break;
        done += put > 0 ? (size_t)put : 0;
    }
    shutdown(line, SHUT_WR);
}

gt_parcel gt_line_read(int line)
{
    for (gt_parcel parcel = {0};;) {
        gt_reserve(&parcel.bytes, parcel.bytes.count + PIPE_BUF);
        ssize_t got = read(line, parcel.bytes.items + parcel.bytes.count,
                           parcel.bytes.capacity - parcel.bytes.count);
        if (got == 0 || (got < 0 && errno != EINTR))
            return parcel;
        parcel.bytes.count += got > 0 ? (size_t)got : 0;
    }
}

gt_parcel gt_outcome_wrap(gt_outcome outcome)
{
    gt_parcel_put_number(&outcome.content, outcome.ending);
    return outcome.content;
}

gt_outcome gt_outcome_unwrap(gt_parcel parcel)
{
    parcel.taken = parcel.bytes.count - sizeof(int64_t);
    gt_ending ending = (gt_ending)gt_parcel_take_number(&parcel);
    parcel.bytes.count -= sizeof(int64_t);
    parcel.taken = 0;
    return (gt_outcome){ending, parcel};
}

static void tell(gt_outcome outcome)
{
    gt_parcel parcel = gt_outcome_wrap(outcome);
    gt_line_write(own_line, &parcel);
    gt_parcel_clear(&parcel);
}

gt_outcome gt_failure(const char *reason)
{
    gt_outcome outcome = {.ending = GT_TASK_FAILED};
    gt_parcel_put_text(&outcome.content, reason);
    return outcome;
}

/* It allocates nothing, since the reason may be lack of memory, or a crash in HDF5. */
static _Noreturn void end_with(gt_ending ending, const char *path, const char *reason)
{
    static int64_t room[2 * PIPE_BUF];
    gt_outcome outcome = {ending, {.bytes = {(char *)room, 0, sizeof room}}};
    if (path)
        gt_parcel_put_text(&outcome.content, path);
    gt_parcel_put_text(&outcome.content, reason);
    gt_parcel parcel = gt_outcome_wrap(outcome);
    gt_line_write(own_line, &parcel);
    _exit(GT_EXIT_OK);
}

static void fail(const char *reason)
{
    end_with(GT_TASK_FAILED, NULL, reason);
}

static void give_up(const char *path, const char *reason)
{
    end_with(GT_TASK_GAVE_UP, path, reason);
}

static void follow_parent(int signo)
{
    (void)signo;
    if (*guarded)
        unlink(guarded);
    _exit(GT_EXIT_FAULT);
}

void gt_worker_guard(const char *path)
{
    if (own_line < 0)
        return;
    snprintf(guarded, sizeof guarded, "%s", path);
    gt_remove_on_exit(path);
}

/* Each rank's buffers would be given back to the kernel, and faulted in again for the next. */
static void keep_freed_memory(void)
{
    mallopt(M_MMAP_THRESHOLD, 32 << 20);
    mallopt(M_TRIM_THRESHOLD, 64 << 20);
}

void gt_worker_serve(gt_task *task, gt_team *team, gt_parcel *order, int line, pid_t parent)
{
    own_line = line;
    *guarded = '\0';
    gt_remove_on_exit(NULL);
    sigset_t orphaned;
    sigemptyset(&orphaned);
    sigaddset(&orphaned, ORPHANED);
    signal(ORPHANED, follow_parent);
    sigprocmask(SIG_UNBLOCK, &orphaned, NULL);
    prctl(PR_SET_PDEATHSIG, ORPHANED);
    if (getppid() != parent)
        _exit(GT_EXIT_FAULT);
    gt_message_divert(fail);
    gt_source_on_damage(give_up);
    gt_sorter_share_memory(team->size);
    keep_freed_memory();

    gt_parcel answer = {0};
    if (!gt_is_chief(team))
        gt_parcel_clear(order);
    task(team, order, &answer);
    gt_team_leave(team);
    gt_parcel_clear(order);
    gt_remove_on_exit(NULL);
    tell((gt_outcome){GT_TASK_DONE, answer});
    exit(GT_EXIT_OK);
}

static int reap(pid_t worker, int line)
{
    int status = 0;
    while (waitpid(worker, &status, 0) < 0 && errno == EINTR)
        continue;
    close(line);
    return status;
}

gt_outcome gt_worker_await(pid_t worker, int line)
{
    gt_parcel content = gt_line_read(line);
    int status = reap(worker, line);
    if (!status && content.bytes.count)
        return gt_outcome_unwrap(content);
    gt_parcel_clear(&content);
    char *reason =
        WIFSIGNALED(status)
            ? gt_format("the merge was ended by signal %d%s", WTERMSIG(status),
                        WTERMSIG(status) == SIGKILL ? " (out of memory?)" : "")
            : gt_format("a process of the merge exited with status %d", WEXITSTATUS(status));
    gt_outcome outcome = gt_failure(reason);
    free(reason);
    return outcome;
}

void gt_worker_stop(pid_t worker, int line)
{
    kill(worker, SIGKILL);
    reap(worker, line);
}
