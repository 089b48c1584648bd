#include "analysis/gtstats/cuda/operations.h"
#include "util/sorter.h"

static const gt_heading headings[] = {{"API Start", GT_NSYS_TIME, false},
                                      {"API Dur", GT_NSYS_TIME, false},
                                      {"Queue Start", GT_NSYS_TIME, false},
                                      {"Queue Dur", GT_NSYS_TIME, false},
                                      {"Kernel Start", GT_NSYS_TIME, false},
                                      {"Kernel Dur", GT_NSYS_TIME, false},
                                      {"Total Dur", GT_NSYS_TIME, true},
                                      {"PID", GT_NUMBER, false},
                                      {"TID", GT_NUMBER, false},
                                      {"DevId", GT_NUMBER, false},
                                      {"API Function", GT_WORDS, false},
                                      {"GridXYZ", GT_WORDS, false},
                                      {"BlockXYZ", GT_WORDS, false},
                                      {"Kernel Name", GT_WORDS, false}};

typedef struct {
    int64_t call_start_ns, start_ns;
    gt_operation kernel;
} launch;

static void add_launch(void *sorter, const gt_operation *kernel)
{
    gt_sorter_add(sorter, &(launch){kernel->work.call_start_ns, kernel->work.start_ns, *kernel});
}

static void list_launch(const gt_request *request, const gt_operation *kernel)
{
    const gt_work_row *work = &kernel->work;
    const gt_gpu_detail *shape = &work->detail;
    gt_launch_times times;
    if (!gt_time_launch(request, work, &times))
        return;
    gt_label grid = gt_label_shape(shape->grid_x, shape->grid_y, shape->grid_z),
             block = gt_label_shape(shape->block_x, shape->block_y, shape->block_z);
    bool was_queued = times.queue_ns >= 0;
    gt_add_row(request,
               (gt_cell[]){gt_number(work->call_start_ns), gt_number(times.call_ns),
                           gt_number_if(was_queued, work->call_start_ns + times.call_ns),
                           gt_number_if(was_queued, times.queue_ns), gt_number(work->start_ns),
                           gt_number(times.kernel_ns), gt_number(times.total_ns),
                           gt_number(kernel->pid), gt_number(kernel->tid),
                           gt_number(kernel->ordinal),
                           gt_words(gt_query_string(request->query, work->call)),
                           gt_words(grid.text), gt_words(block.text), gt_words(kernel->name)});
}

static void run(const gt_request *request)
{
    gt_sorter *sorter = gt_sorter_create(sizeof(launch), 2, GT_SORTER_MEMORY);
    gt_walk_operations(request, GT_KERNELS, add_launch, sorter);
    for (const launch *at = gt_sorter_first(sorter); at; at = gt_sorter_next(sorter))
        list_launch(request, &at->kernel);
    gt_sorter_free(sorter);
}

const gt_report gt_cuda_kern_exec_trace = {
    .name = "cuda_kern_exec_trace",
    .older_name = "kernexectrace",
    .title = "each launch with its API, queue and kernel time",
    .help = "A row for each launch in cuda_kern_exec_sum, in the order of the calls. Times\n"
            "count from the job's start.\n",
    .arguments = GT_KERNEL_ARGS,
    .subject = "CUDA kernel",
    .collectors = GT_COLLECT_CUDA,
    .spare = "Queue Start|PID|BlockXYZ|GridXYZ|Kernel Start|API Function|DevId",
    GT_HEADINGS(headings),
    .is_long = true,
    .run = run};
