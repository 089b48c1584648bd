#include "wrap/supervise.h"

#include "util/message.h"
#include "util/text.h"
#include "wrap/witness.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long a writer that shows no progress may keep the job from ending. */
enum { STALL_SECONDS = 10 };

typedef struct {
    pid_t program, writer, stand_in; /* 0 once gone */
    int control, witness;
    pid_t outsider; /* a second witness, once the program has left our group; else 0 */
    int outsider_link;
    bool outsider_has_session;
    int status;
    bool program_stopped;
    bool asked_to_stop; /* by job control, which expects to see us stop with the program */
} job;

/* A writer that is dead or stopped can no longer tell which signals it got. */
static void replace_witness(job *state)
{
    if (state->stand_in > 0 || !state->program)
        return;
    if (state->witness >= 0)
        close(state->witness);
    state->witness = -1;
    state->stand_in = gt_launch_witness(&state->witness, GT_IN_GROUP);
}

static void dismiss(pid_t witness)
{
    if (witness > 0 && kill(witness, SIGKILL) == 0)
        waitpid(witness, NULL, 0);
}

static bool has_left_group(const job *state)
{
    pid_t group = getpgid(state->program);
    return group > 0 && group != getpgrp();
}

/* A program that has left our group, as timeout(1) does, misses what is sent to the group but not
 * what is sent to every process. Only a witness that has left as well tells those apart. */
static void follow_program(job *state)
{
    if (!has_left_group(state))
        return;
    bool has_session = getsid(state->program) != getsid(0);
    if (state->outsider > 0 && state->outsider_has_session == has_session)
        return;
    dismiss(state->outsider);
    if (state->outsider_link >= 0)
        close(state->outsider_link);
    state->outsider_link = -1;
    state->outsider_has_session = has_session;
    state->outsider =
        gt_launch_witness(&state->outsider_link, has_session ? GT_OWN_SESSION : GT_OWN_GROUP);
}

/* A writer that exits with GT_EXIT_FAULT has said why. */
static void report_writer(job *state, int status)
{
    state->writer = 0;
    const char *outcome = state->program ? "the program runs on, and the trace ends here"
                                         : "the trace is left unfinished, and gtmerge reads it";
    if (WIFSIGNALED(status))
        gt_say("the writer was killed by signal %d; %s", WTERMSIG(status), outcome);
    else if (WEXITSTATUS(status) > GT_EXIT_FAULT)
        gt_say("the writer could not start (is HDF5 installed on this node?); nothing is recorded");
}

static void reap(job *state)
{
    int status = 0;
    for (pid_t pid; (pid = waitpid(-1, &status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
        bool ended = WIFEXITED(status) || WIFSIGNALED(status);
        if (pid == state->program) {
            state->program_stopped = WIFSTOPPED(status);
            state->status = status;
            state->program = ended ? 0 : pid;
        } else if (pid == state->writer && !WIFCONTINUED(status)) {
            replace_witness(state);
            if (ended)
                report_writer(state, status);
        } else if (pid == state->stand_in && ended) {
            state->stand_in = 0;
            replace_witness(state);
        } else if (pid == state->outsider && ended) {
            state->outsider = 0;
        }
    }
}

static void tell_writer(const job *state, int news)
{
    send(state->control, &news, sizeof news, MSG_NOSIGNAL | MSG_DONTWAIT);
}

static void pass_on(job *state, const siginfo_t *info)
{
    int signo = info->si_signo;
    if (signo == SIGTSTP || signo == SIGTTIN || signo == SIGTTOU || signo == SIGCONT)
        state->asked_to_stop = signo != SIGCONT;
    if (signo == SIGTERM)
        tell_writer(state, GT_NEWS_SIGTERM);
    /* Our own, such as the SIGPIPE of a message to a closed stderr. */
    if (info->si_code <= 0 && info->si_pid == getpid())
        return;
    /* What the program sends to its parent is meant for ours. */
    bool is_from_program = info->si_code <= 0 && info->si_pid == state->program;
    int witness = !is_from_program && has_left_group(state) ? state->outsider_link : state->witness;
    if (witness >= 0 && gt_witness_saw(witness, signo))
        return;
    pid_t target = is_from_program ? getppid() : state->program;
    if (target <= 0 || (is_from_program && witness < 0))
        return;
    if (info->si_code == SI_QUEUE)
        sigqueue(target, signo, info->si_value);
    else
        kill(target, signo);
}

static void watch_program(job *state, const sigset_t *all)
{
    /* Nothing tells us when a program leaves the group. Most that do so do it first of all. */
    for (int64_t nap_ns = 5 * GT_MS; state->program; nap_ns = gt_min(2 * nap_ns, 900 * GT_MS)) {
        siginfo_t info;
        if (sigtimedwait(all, &info, &(struct timespec){.tv_nsec = nap_ns}) < 0) {
            follow_program(state);
            continue;
        }
        if (info.si_signo != SIGCHLD || info.si_code <= 0)
            pass_on(state, &info);
        reap(state);
        if (state->asked_to_stop && state->program_stopped) {
            state->asked_to_stop = false;
            raise(SIGSTOP);
        }
    }
}

static void finish_writer(job *state)
{
    sigset_t term;
    sigemptyset(&term);
    sigaddset(&term, SIGTERM);
    tell_writer(state, state->status);
    for (int silent = 0; silent < STALL_SECONDS;) {
        if (sigtimedwait(&term, NULL, &(struct timespec){0}) == SIGTERM)
            tell_writer(state, GT_NEWS_SIGTERM);
        kill(state->writer, SIGCONT);
        char progress = 0;
        int status = 0;
        if (poll(&(struct pollfd){state->control, POLLIN, 0}, 1, 1000) <= 0) {
            silent++;
        } else if (recv(state->control, &progress, 1, 0) == 1) {
            silent = 0;
        } else {
            if (waitpid(state->writer, &status, 0) > 0)
                report_writer(state, status);
            return;
        }
    }
    gt_say("the writer has been stuck for %d s (a stalled disk?); the trace is left unfinished",
           STALL_SECONDS);
    kill(state->writer, SIGKILL);
}

static _Noreturn void end_as_program(int status)
{
    if (WIFEXITED(status))
        _exit(WEXITSTATUS(status));
    int signo = WTERMSIG(status);
    sigset_t fatal;
    sigemptyset(&fatal);
    sigaddset(&fatal, signo);
    prctl(PR_SET_DUMPABLE, 0); /* our core would replace the program's */
    signal(signo, SIG_DFL);
    raise(signo);
    sigprocmask(SIG_UNBLOCK, &fatal, NULL);
    _exit(128 + signo);
}

/* When this descriptor is closed before MPI_Finalize, Hydra kills us and reports that as the
 * program's end. So it stays open until we can end as the program did. */
static int launcher_link(void)
{
    int64_t fd = -1;
    return gt_parse_count(getenv("PMI_FD"), &fd) && fd <= INT_MAX ? (int)fd : -1;
}

void gt_supervise(gt_launch *launch)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &launch->program_mask);
    launch->program_ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;

    int gate = -1;
    job state = {.program = gt_launch_program(launch, &gate),
                 .control = -1,
                 .witness = -1,
                 .outsider_link = -1};
    state.writer = gt_launch_writer(launch, state.program, &state.control, &state.witness);
    if (state.writer < 0)
        gt_say("cannot start the writer: %s; the program runs unrecorded", strerror(errno));
    if (state.writer < 0 || gt_writer_leaves_group())
        replace_witness(&state);
    gt_launch_release(launch, gate, state.control, state.program, state.writer);
    gt_release_descriptors((int[]){state.control, state.witness, launcher_link()}, 3);

    watch_program(&state, &all);
    dismiss(state.stand_in);
    dismiss(state.outsider);
    if (state.writer > 0)
        finish_writer(&state);
    end_as_program(state.status);
}
