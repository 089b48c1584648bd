#include "wrap/supervise.h"

#include "util/message.h"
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
    state->stand_in = gt_launch_witness(&state->witness);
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
        }
    }
}

static void pass_on(job *state, const siginfo_t *info)
{
    int signo = info->si_signo;
    if (signo == SIGTSTP || signo == SIGTTIN || signo == SIGTTOU || signo == SIGCONT)
        state->asked_to_stop = signo != SIGCONT;
    /* Our own, such as the SIGPIPE of a message to a closed stderr. */
    if (info->si_code <= 0 && info->si_pid == getpid())
        return;
    bool was_for_all = state->witness >= 0 && gt_witness_saw(state->witness, signo);
    /* A program that has left our group, as timeout(1) does, misses what is sent to the group. */
    if (was_for_all && getpgid(state->program) == getpgrp())
        return;
    /* What the program sends to its parent is meant for ours. */
    bool is_from_program = info->si_code <= 0 && info->si_pid == state->program;
    pid_t target = is_from_program ? getppid() : state->program;
    if (target <= 0 || (is_from_program && (was_for_all || state->witness < 0)))
        return;
    if (info->si_code == SI_QUEUE)
        sigqueue(target, signo, info->si_value);
    else
        kill(target, signo);
}

static void watch_program(job *state, const sigset_t *all)
{
    while (state->program) {
        siginfo_t info;
        if (sigwaitinfo(all, &info) < 0)
            continue;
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
    send(state->control, &state->status, sizeof state->status, MSG_NOSIGNAL | MSG_DONTWAIT);
    for (int silent = 0; silent < STALL_SECONDS;) {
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

void gt_supervise(gt_launch *launch)
{
    sigset_t all;
    sigfillset(&all);
    sigprocmask(SIG_SETMASK, &all, &launch->program_mask);
    launch->program_ignores_children = signal(SIGCHLD, SIG_DFL) == SIG_IGN;

    int gate = -1;
    job state = {.program = gt_launch_program(launch, &gate), .control = -1, .witness = -1};
    state.writer = gt_launch_writer(launch, state.program, &state.control, &state.witness);
    if (state.writer < 0)
        gt_say("cannot start the writer: %s; the program runs unrecorded", strerror(errno));
    gt_launch_release(launch, gate, state.control, state.program, state.writer);
    if (state.writer < 0)
        replace_witness(&state);
    gt_release_descriptors((int[]){state.control, state.witness}, 2);

    watch_program(&state, &all);
    if (state.stand_in > 0 && kill(state.stand_in, SIGKILL) == 0)
        waitpid(state.stand_in, NULL, 0);
    if (state.writer > 0)
        finish_writer(&state);
    end_as_program(state.status);
}
