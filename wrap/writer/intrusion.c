#include "wrap/writer/intrusion.h"

#include "wrap/writer/task.h"

#include <sched.h>
#include <sys/resource.h>

enum { MOST_WATCHED = 16, MOST_OF_A_PROCESS = 4 };

/* Shorter ones would fill the trace and explain nothing. */
#define SHORTEST (20 * GT_US)

typedef struct {
    gt_process *process;
    uint32_t thread;
    gt_task_files files;
    bool is_held_up;
    uint64_t progress; /* when it was found so */
    gt_interval held;
} watched_thread;

static watched_thread watched[MOST_WATCHED];
static size_t watched_count;
static bool is_working;
static long own_switches; /* when the threads were looked at */

void gt_intrusion_watch(gt_process *process, pid_t tid, uint32_t thread)
{
    size_t siblings = 0;
    for (size_t i = 0; i < watched_count; i++)
        siblings += watched[i].process == process;
    watched_thread added = {process, .thread = thread};
    if (watched_count < MOST_WATCHED && siblings < MOST_OF_A_PROCESS &&
        gt_task_open(&added.files, process->pid, tid))
        watched[watched_count++] = added;
}

static void drop(watched_thread *one)
{
    gt_task_close(&one->files);
    *one = watched[--watched_count];
}

void gt_intrusion_forget(const gt_process *process)
{
    for (size_t i = watched_count; i-- > 0;)
        if (watched[i].process == process)
            drop(&watched[i]);
}

static long count_own_switches(void)
{
    struct rusage usage = {0};
    getrusage(RUSAGE_THREAD, &usage);
    return usage.ru_nvcsw + usage.ru_nivcsw;
}

void gt_intrusion_begin(void)
{
    is_working = true;
    own_switches = count_own_switches();
    int own_cpu = sched_getcpu();
    for (size_t i = watched_count; i-- > 0;) {
        watched_thread *one = &watched[i];
        int cpu = -1;
        one->progress = gt_task_progress(&one->files);
        if (!one->progress || !gt_task_find_queue(&one->files, &cpu)) {
            drop(one);
            continue;
        }
        one->is_held_up = cpu >= 0 && cpu == own_cpu;
        int64_t now_ns = gt_now(CLOCK_MONOTONIC_RAW);
        one->held = (gt_interval){now_ns, now_ns};
    }
}

static void release(watched_thread *one)
{
    gt_stall_row row = {one->held.from_ns, one->held.to_ns - one->held.from_ns, one->thread,
                        .kind = GT_STALL_PROFILER};
    if (one->is_held_up && row.duration_ns >= SHORTEST)
        gt_recording_add_stall(one->process->recording, row, "the writer had the core");
    one->is_held_up = false;
}

/* Extends the times up to now; false if the writer has had a break. */
static bool extend(void)
{
    int64_t now_ns = gt_now(CLOCK_MONOTONIC_RAW);
    if (count_own_switches() != own_switches)
        return false;
    for (watched_thread *one = watched; one < watched + watched_count; one++)
        if (one->is_held_up && gt_task_progress(&one->files) == one->progress)
            one->held.to_ns = now_ns;
    return true;
}

static void release_all(void)
{
    for (size_t i = 0; i < watched_count; i++)
        release(&watched[i]);
}

void gt_intrusion_go_on(void)
{
    if (!is_working || extend())
        return;
    release_all();
    gt_intrusion_begin();
}

void gt_intrusion_end(void)
{
    extend();
    release_all();
    is_working = false;
}
