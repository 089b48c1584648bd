#include "analysis/gtstats/cuda/operations.h"

#include "analysis/gtstats/cuda/names.h"
#include "analysis/gtstats/nvtx/projection.h"
#include "analysis/gtstats/report.h"
#include "analysis/terms.h"

typedef gt_operation_walk walk;

static void take_work(walk *at, const gt_work_row *work, const gt_range_row *range)
{
    at->has_whole_graphs = at->has_whole_graphs || work->kind == GT_GPU_GRAPH;
    if (work->kind >= GT_GPU_GRAPH || !(at->kinds >> work->kind & 1))
        return;
    const gt_rank_gpu_row *gpu = gt_gpu_at(at->parts, work->gpu);
    const gt_rank_thread_row *thread = gt_thread_at(at->parts, work->thread);
    const char *name = range && work->kind == GT_GPU_KERNEL
                           ? gt_kernel_name_within(at->namer, work, range)
                           : gt_kernel_name(at->namer, work);
    at->visit(at->context, &(gt_operation){*work, name, gpu->device, at->rank->rank, gpu->ordinal,
                                           thread ? thread->pid : GT_UNKNOWN,
                                           thread ? thread->tid : GT_UNKNOWN});
}

void gt_walk_work_row(walk *at, const gt_work_row *work)
{
    take_work(at, work, NULL);
}

/* A projection applies no window. */
typedef struct {
    walk *walk;
    gt_window window;
} projected;

static void take_projected(void *context, const gt_work_row *work, const gt_nested_range *range)
{
    projected *to = context;
    if (gt_event_counts(to->walk->request->query, &to->window, work->start_ns, work->duration_ns))
        take_work(to->walk, work, range ? &range->row : NULL);
}

static void walk_projected(walk *at)
{
    const gt_query *query = at->request->query;
    projected to = {at, gt_rank_window(query, at->rank, GT_WHOLE_RUN)};
    gt_project(query, at->rank,
               &(gt_projection){.kinds = at->kinds | 1U << GT_GPU_GRAPH,
                                .context = &to,
                                .work = take_projected});
    free(to.window.items);
}

static void walk_migrations(const walk *at)
{
    static const char *const names[] = {GT_MIGRATION_NAMES};
    gt_scan scan = gt_scan_begin(at->request->query, at->rank, GT_PAGING, at->rank->paging);
    for (const gt_paging_row *row; (row = gt_scan_next(&scan));) {
        if (row->kind >= GT_COUNT(names))
            continue;
        gt_operation copy = {.work = {.start_ns = row->start_ns,
                                      .duration_ns = row->duration_ns,
                                      .bytes = row->amount,
                                      .kind = GT_GPU_COPY,
                                      .call_duration_ns = GT_UNKNOWN},
                             .name = names[row->kind],
                             .device = GT_UNKNOWN,
                             .rank = at->rank->rank,
                             .ordinal = (int32_t)row->device};
        for (size_t i = 0; i < at->parts->gpus.count; i++)
            if (at->parts->gpus.items[i].ordinal == copy.ordinal)
                copy.device = at->parts->gpus.items[i].device;
        at->visit(at->context, &copy);
    }
}

void gt_walk_rest_of_rank(walk *at)
{
    if (at->request->arguments & GT_ARG_NVTX_NAME)
        walk_projected(at);
    if (at->kinds >> GT_GPU_COPY & 1)
        walk_migrations(at);
}

void gt_tell_of_whole_graphs(const walk *at)
{
    if (at->has_whole_graphs)
        gt_add_caveat(at->request, GT_GRAPHS_LEFT_OUT);
}

static void walk_work(walk *at)
{
    gt_scan scan = gt_scan_begin(at->request->query, at->rank, GT_TIMELINE_WORK, at->rank->work);
    for (const gt_work_row *work; (work = gt_scan_next(&scan));)
        take_work(at, work, NULL);
}

void gt_walk_operations(const gt_request *request, unsigned kinds, gt_operation_visitor *visit,
                        void *context)
{
    gt_namer namer = {.request = request};
    walk at = {request, kinds, visit, context, .namer = &namer};
    while ((at.rank = gt_query_next_rank(request->query, at.rank))) {
        gt_rank_parts parts = gt_rank_parts_load(request->query, at.rank);
        at.parts = &parts;
        if (!(request->arguments & GT_ARG_NVTX_NAME))
            walk_work(&at);
        gt_walk_rest_of_rank(&at);
        gt_rank_parts_free(&parts);
    }
    gt_tell_of_whole_graphs(&at);
    gt_namer_free(&namer);
}

bool gt_time_launch(const gt_request *request, const gt_work_row *work, gt_launch_times *times)
{
    if (work->call_duration_ns < 0) {
        gt_add_caveat(request, "%s",
                      work->thread == GT_NO_THREAD
                          ? "kernels whose launch call was not recorded are left out"
                          : GT_LAUNCHES_UNTIED);
        return false;
    }
    int64_t return_ns = work->call_start_ns + work->call_duration_ns;
    *times =
        (gt_launch_times){.total_ns = gt_max(return_ns, gt_work_end(work)) - work->call_start_ns,
                          .call_ns = work->call_duration_ns,
                          .kernel_ns = work->duration_ns,
                          .queue_ns = work->start_ns - return_ns};
    return true;
}

gt_label gt_label_shape(int64_t x, int64_t y, int64_t z)
{
    gt_label label = {""};
    if (x >= 0 && y >= 0 && z >= 0)
        snprintf(label.text, sizeof label.text, "%4d %4d %4d", (int)x, (int)y, (int)z);
    return label;
}

/* Nsight Systems rounds 1 s / duration down, and so gives 0 beyond a second. We follow it only as
 * long as that is within 1% of the truth. */
gt_cell gt_throughput(int64_t bytes, int64_t duration_ns)
{
    if (bytes < 0 || duration_ns <= 0)
        return (gt_cell){0};
    int64_t whole_times = GT_SECOND / duration_ns;
    return gt_real_if(true, (double)bytes * (whole_times >= 100
                                                 ? (double)whole_times
                                                 : (double)GT_SECOND / (double)duration_ns));
}
