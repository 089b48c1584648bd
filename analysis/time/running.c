#include "analysis/time/running.h"

static void drop_ended(gt_running *running, int64_t now_ns)
{
    size_t kept = 0;
    for (size_t i = 0; i < running->comm.count; i++)
        if (gt_work_end(&running->comm.items[i]) > now_ns)
            running->comm.items[kept++] = running->comm.items[i];
    running->comm.count = kept;
}

void gt_running_add(gt_running *running, const gt_work_row *work, int64_t now_ns)
{
    if (gt_work_end(work) <= now_ns)
        return;
    if (work->is_comm) {
        drop_ended(running, now_ns);
        gt_push(&running->comm, *work);
        return;
    }
    bool computes = work->kind == GT_GPU_KERNEL || work->kind == GT_GPU_GRAPH;
    gt_work_row *longest = computes ? &running->kernel : &running->copy;
    if (gt_work_end(work) > gt_work_end(longest))
        *longest = *work;
}

/* The GPU waits only while every kernel on it is known to. */
static int progress_of(const gt_work_row *work, int64_t now_ns)
{
    return work->wait_ns < 0 ? 1 : now_ns < gt_work_wait_end(work) ? 0 : 2;
}

gt_gpu_state gt_running_at(gt_running *running, int64_t now_ns, int64_t *change_ns,
                           const gt_work_row **work)
{
    bool computes = gt_work_end(&running->kernel) > now_ns;
    *work = computes ? &running->kernel : &running->copy;
    if (gt_work_end(*work) > now_ns) {
        *change_ns = gt_min(*change_ns, gt_work_end(*work));
        return computes ? GT_GPU_COMPUTES : GT_GPU_COPIES;
    }
    drop_ended(running, now_ns);
    int most = -1;
    for (size_t i = 0; i < running->comm.count; i++) {
        const gt_work_row *kernel = &running->comm.items[i];
        int progress = progress_of(kernel, now_ns);
        *change_ns = gt_min(*change_ns, progress ? gt_work_end(kernel) : gt_work_wait_end(kernel));
        *work = progress > most ? kernel : *work;
        most = progress > most ? progress : most;
    }
    return most ? GT_GPU_COMMUNICATES : GT_GPU_AWAITS;
}
