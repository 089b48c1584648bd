#include "wrap/writer/thread_rows.h"

#include "wrap/writer/intrusion.h"

#include <sys/resource.h>

enum { LATEST_THREADS = 1 << 15 };

typedef struct {
    uint32_t row;
    int32_t tid;
    int64_t in_mpi_until_ns; /* GT_NEVER while a ring's holder has the row for its MPI calls */
} known_thread;

/* As we see it, or 0. In another PID namespace, only the main thread can be found. */
static pid_t find_task(const gt_process *process, int32_t tid)
{
    return tid == process->origin.pid            ? process->pid
           : process->pid == process->origin.pid ? tid
                                                 : 0;
}

static gt_task look_at_task(const gt_process *process, int32_t own_tid)
{
    gt_task task = {.priority = -1};
    pid_t tid = find_task(process, own_tid);
    char *path = gt_format("/proc/%d/task/%d/comm", process->pid, tid);
    FILE *file = fopen(path, "re");
    free(path);
    if (!file)
        return task;
    size_t length = fread(task.name, 1, sizeof task.name, file);
    fclose(file);
    task.name[length ? length - 1 : 0] = '\0';
    errno = 0;
    int niceness = getpriority(PRIO_PROCESS, (id_t)tid);
    task.priority = errno ? -1 : 20 + niceness;
    return task;
}

void gt_thread_rows_begin(gt_process *process)
{
    process->main_task = look_at_task(process, process->origin.pid);
    process->threads = (gt_map)GT_MAP_OF(known_thread);
}

void gt_thread_rows_forget(gt_process *process)
{
    gt_map_clear(&process->threads);
    for (size_t i = 0; i < process->ring_count; i++)
        process->rings[i].holder = (gt_ring_holder){0};
}

static bool may_live(const gt_process *process, int32_t own_tid)
{
    pid_t tid = find_task(process, own_tid);
    return tid == process->pid ||
           (tid > 0 && (syscall(SYS_tgkill, process->pid, tid, 0) == 0 || errno != ESRCH));
}

/* A program may start a thread for every task. The latest stay in any case, since records of theirs
 * may be yet to come, and so do those that hold a ring. */
static void forget_ended_threads(gt_process *process)
{
    uint64_t rows = gt_sink_rows(process->recording->sink, GT_TRACE_THREADS);
    gt_map kept = GT_MAP_OF(known_thread);
    size_t position = 0;
    for (const known_thread *one; (one = gt_map_next(&process->threads, &position));)
        if (rows - one->row <= LATEST_THREADS || may_live(process, one->tid))
            *(known_thread *)gt_map_put(&kept, (uint32_t)one->tid) = *one;
    for (size_t i = 0; i < process->ring_count; i++) {
        const known_thread *one =
            gt_map_get(&process->threads, (uint32_t)process->rings[i].holder.tid);
        if (one)
            *(known_thread *)gt_map_put(&kept, (uint32_t)one->tid) = *one;
    }
    gt_map_clear(&process->threads);
    process->threads = kept;
}

static known_thread *add_row(gt_process *process, int32_t tid)
{
    if (process->threads.count % (2 * (size_t)LATEST_THREADS) == 2 * LATEST_THREADS - 1)
        forget_ended_threads(process);
    gt_sink *sink = process->recording->sink;
    gt_task task = tid == process->origin.pid ? process->main_task : look_at_task(process, tid);
    gt_thread_row added = {process->origin.pid, tid, gt_sink_string(sink, task.name),
                           task.priority};
    known_thread *known = gt_map_put(&process->threads, (uint32_t)tid);
    *known = (known_thread){(uint32_t)gt_sink_add(sink, GT_TRACE_THREADS, &added), tid, 0};
    if (process->code.mappings.pid)
        gt_intrusion_watch(process, find_task(process, tid), known->row);
    return known;
}

uint32_t gt_thread_row_of(gt_process *process, int32_t tid)
{
    const known_thread *known = gt_map_get(&process->threads, (uint32_t)tid);
    return (known ? known : add_row(process, tid))->row;
}

bool gt_thread_rows_meet(gt_process *process, size_t ring)
{
    gt_ring_holder *holder = &process->rings[ring].holder;
    int32_t tid = __atomic_load_n(&process->segment->rings[ring].tid, __ATOMIC_RELAXED);
    if (tid <= 0 || (holder->tid && holder->tid != tid))
        gt_process_damaged(process, "a thread's id");
    else if (!holder->tid)
        *holder = (gt_ring_holder){tid, .thread = gt_thread_row_of(process, tid)};
    return !process->is_damaged;
}

/* A row's MPI calls must be in order. An id that is used again, or a thread that makes calls after
 * it has left its ring, may come to us out of turn, and then gets another row. */
void gt_thread_rows_enter_mpi(gt_process *process, gt_ring_holder *holder, int64_t start_ns)
{
    known_thread *known = gt_map_get(&process->threads, (uint32_t)holder->tid);
    if (!known || start_ns < known->in_mpi_until_ns)
        known = add_row(process, holder->tid);
    known->in_mpi_until_ns = GT_NEVER;
    holder->thread = known->row;
    holder->uses_mpi = true;
}

void gt_thread_rows_leave(gt_process *process, gt_ring_holder *holder)
{
    known_thread *known = gt_map_get(&process->threads, (uint32_t)holder->tid);
    if (holder->uses_mpi && known && known->row == holder->thread)
        known->in_mpi_until_ns = holder->call_ns;
    *holder = (gt_ring_holder){0};
}
