#include "merge/mpi/spawn.h"

#include "merge/passes.h"
#include "merge/probe.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#define FLAG "--as-worker"

enum { TASK, ME, SIZE, WIRE, LINE, PARENT, NUMBERS };

static gt_task *const tasks[] = {gt_probe_task, gt_merge_task, gt_verify_task};

int gt_task_number(gt_task *task)
{
    for (size_t number = 0; number < GT_COUNT(tasks); number++)
        if (tasks[number] == task)
            return (int)number;
    abort();
}

static int start(pid_t *pid, const int numbers[NUMBERS])
{
    char texts[NUMBERS][16], *arguments[NUMBERS + 3] = {(char *)gt_message_name(), FLAG};
    for (int i = 0; i < NUMBERS; i++) {
        snprintf(texts[i], sizeof texts[i], "%d", numbers[i]);
        arguments[i + 2] = texts[i];
    }
    signal(SIGCHLD, SIG_DFL); /* ignored, it would hide how the worker ended */
    return posix_spawn(pid, "/proc/self/exe", NULL, NULL, arguments, environ);
}

bool gt_spawn(gt_spawned *worker, int task, int me, int size, const gt_parcel *order)
{
    int wire[2] = {-1, -1}, line[2] = {-1, -1};
    bool is_wired = socketpair(AF_UNIX, SOCK_SEQPACKET, 0, wire) == 0 &&
                    socketpair(AF_UNIX, SOCK_STREAM, 0, line) == 0;
    /* A worker that held our ends too would wait for ever for the order of a parent that died. */
    fcntl(wire[0], F_SETFD, FD_CLOEXEC);
    fcntl(line[0], F_SETFD, FD_CLOEXEC);
    int error =
        is_wired ? start(&worker->pid, (int[]){task, me, size, wire[1], line[1], getpid()}) : errno;
    gt_wire_widen(wire[0]);
    gt_wire_widen(wire[1]);
    close(wire[1]);
    close(line[1]);
    if (error) {
        close(wire[0]);
        close(line[0]);
        errno = error;
        return false;
    }
    worker->wire = wire[0];
    worker->line = line[0];
    gt_line_write(worker->line, order);
    return true;
}

void gt_serve_if_spawned(int argc, char **argv)
{
    if (argc != NUMBERS + 2 || strcmp(argv[1], FLAG) != 0)
        return;
    int numbers[NUMBERS];
    for (int i = 0; i < NUMBERS; i++)
        numbers[i] = (int)strtol(argv[i + 2], NULL, 10);
    if (numbers[PARENT] != getppid() || (size_t)numbers[TASK] >= GT_COUNT(tasks))
        exit(GT_EXIT_FAULT);
    prctl(PR_SET_NAME, gt_message_name());
    signal(SIGXFSZ, SIG_IGN);
    setenv("TERM", "dumb", 1); /* a progress line would know of this worker's part alone */
    gt_parcel order = gt_line_read(numbers[LINE]);
    gt_team team = {(size_t)numbers[ME], (size_t)numbers[SIZE], .inbox = numbers[WIRE]};
    gt_worker_serve(tasks[numbers[TASK]], &team, &order, numbers[LINE], numbers[PARENT]);
}
