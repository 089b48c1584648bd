#include "merge/team/crew.h"

#include "util/cores.h"
#include "util/number.h"
#include "util/parallel.h"

#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

typedef struct {
    size_t size, wired, started;
    int inboxes[GT_MOST_THREADS], outboxes[GT_MOST_THREADS];
    struct pollfd lines[GT_MOST_THREADS]; /* negative once the worker is gone */
    pid_t workers[GT_MOST_THREADS];
} children;

static gt_crew *chosen = gt_crew_fork;

/* In a worker, which needs the descriptors for its traces and temporary files. */
static void close_others(const children *all, size_t me)
{
    for (size_t i = 0; i < all->size; i++) {
        close(i == me ? all->outboxes[i] : all->inboxes[i]);
        if (i < me)
            close(all->lines[i].fd);
    }
}

static bool start_next(children *all, gt_task *task, gt_parcel *order)
{
    int line[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, line) != 0)
        return false;
    size_t me = all->started;
    pid_t parent = getpid(), child = fork();
    if (child == 0) {
        close(line[0]);
        close_others(all, me);
        gt_worker_serve(task,
                        &(gt_team){me, all->size, all->inboxes[me], .outboxes = all->outboxes},
                        order, line[1], parent);
    }
    close(line[1]);
    if (child < 0) {
        close(line[0]);
        return false;
    }
    all->lines[me] = (struct pollfd){line[0], POLLIN, 0};
    all->workers[all->started++] = child;
    return true;
}

static bool start_all(children *all, gt_task *task, gt_parcel *order)
{
    for (int ends[2]; all->wired < all->size; all->wired++) {
        if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends) != 0)
            return false;
        gt_wire_widen(ends[1]);
        all->inboxes[all->wired] = ends[0];
        all->outboxes[all->wired] = ends[1];
    }
    while (all->started < all->size)
        if (!start_next(all, task, order))
            return false;
    return true;
}

/* The chief's, or the first that is not as it should be. */
static gt_outcome await_all(children *all)
{
    gt_outcome outcome = {0};
    for (size_t left = all->size; left && outcome.ending == GT_TASK_DONE;) {
        if (poll(all->lines, all->size, -1) <= 0)
            continue;
        size_t next = 0;
        while (!all->lines[next].revents)
            next++;
        gt_outcome own = gt_worker_await(all->workers[next], all->lines[next].fd);
        all->lines[next].fd = -1;
        left--;
        bool counts = next == GT_CHIEF || own.ending != GT_TASK_DONE;
        gt_parcel_clear(counts ? &outcome.content : &own.content);
        outcome = counts ? own : outcome;
    }
    return outcome;
}

static void dismiss(const children *all)
{
    for (size_t i = 0; i < all->started; i++)
        if (all->lines[i].fd >= 0)
            gt_worker_stop(all->workers[i], all->lines[i].fd);
    for (size_t i = 0; i < all->wired; i++) {
        close(all->inboxes[i]);
        close(all->outboxes[i]);
    }
}

gt_outcome gt_crew_fork(gt_task *task, size_t wanted, gt_parcel *order)
{
    signal(SIGCHLD, SIG_DFL); /* ignored, it would hide how a child ended */
    fflush(NULL);
    gt_outcome outcome = {0};
    /* At a login node's limit on processes fewer must do, and healthy traces need none. */
    for (int64_t size = gt_clamp((int64_t)wanted, 1, gt_min((int64_t)gt_cores(), GT_MOST_THREADS));
         size; size /= 2) {
        children all = {.size = (size_t)size};
        bool has_started = start_all(&all, task, order);
        if (has_started)
            outcome = await_all(&all);
        dismiss(&all);
        if (has_started)
            return outcome;
    }
    gt_team alone = {.size = 1};
    task(&alone, order, &outcome.content);
    gt_team_leave(&alone);
    return outcome;
}

void gt_crew_choose(gt_crew *crew)
{
    chosen = crew;
}

gt_outcome gt_crew_run(gt_task *task, size_t wanted, gt_parcel *order)
{
    gt_outcome outcome = chosen(task, wanted, order);
    gt_parcel_clear(order);
    if (outcome.ending == GT_TASK_FAILED)
        gt_say("%s", gt_parcel_take_text(&outcome.content));
    return outcome;
}
