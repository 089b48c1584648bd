#include "analysis/gtstats/cuda/operations.h"
#include "util/sorter.h"

#include <string.h>

static const gt_heading headings[] = {
    {"Start", GT_NSYS_TIME, false},    {"Duration", GT_NSYS_TIME, true},
    {"CorrId", GT_NUMBER, false},      {"GrdX", GT_NUMBER, false},
    {"GrdY", GT_NUMBER, false},        {"GrdZ", GT_NUMBER, false},
    {"BlkX", GT_NUMBER, false},        {"BlkY", GT_NUMBER, false},
    {"BlkZ", GT_NUMBER, false},        {"Reg/Trd", GT_NUMBER, false},
    {"StcSMem", GT_NSYS_BYTES, false}, {"DymSMem", GT_NSYS_BYTES, false},
    {"Bytes", GT_NSYS_BYTES, false},   {"Throughput", GT_NSYS_RATE, false},
    {"SrcMemKd", GT_WORDS, false},     {"DstMemKd", GT_WORDS, false},
    {"Device", GT_WORDS, false},       {"Ctx", GT_NUMBER, false},
    {"GreenCtx", GT_NUMBER, false},    {"Strm", GT_NUMBER, false},
    {"Name", GT_WORDS, false}};

typedef struct {
    int64_t start_ns, kind;
    gt_operation operation;
} entry;

static void add_entry(void *sorter, const gt_operation *operation)
{
    gt_sorter_add(sorter, &(entry){operation->work.start_ns, operation->work.kind, *operation});
}

static gt_cell of_kernel(const gt_work_row *work, int32_t value)
{
    return gt_number_if(work->kind == GT_GPU_KERNEL && value >= 0, value);
}

static gt_cell space_name(const gt_work_row *work, unsigned space)
{
    static const char *const names[GT_SPACE_COUNT] = {"Unknown",       "Pageable",      "Pinned",
                                                      "Device",        "Array",         "Managed",
                                                      "Device Static", "Managed Static"};
    /* An older file has no details at all, which is not CUDA's "unknown". */
    return gt_words(work->detail.grid_x >= 0 ? names[space] : NULL);
}

static gt_cell id_or_none(uint32_t id)
{
    return gt_number_if(id != 0, id);
}

/* `known` keeps them, by device and ordinal. */
static const char *name_device(const gt_request *request, gt_map *known,
                               const gt_operation *operation)
{
    const char **name =
        gt_map_put(known, (uint64_t)operation->device << 32 | (uint32_t)operation->ordinal);
    if (*name)
        return *name;
    uint32_t model = 0;
    gt_extent own = {(uint64_t)gt_max(operation->device, 0), operation->device >= 0};
    gt_cursor rows = gt_cursor_over(request->query->timeline, GT_TIMELINE_DEVICES, own);
    for (const gt_job_device_row *device; (device = gt_cursor_next(&rows));)
        model = device->name;
    char *text = gt_format("%s (%d)", gt_query_string(request->query, model), operation->ordinal);
    *name = gt_keep_text(request, text, strlen(text));
    free(text);
    return *name;
}

static void list_operation(const gt_request *request, gt_map *devices,
                           const gt_operation *operation)
{
    const gt_work_row *work = &operation->work;
    const gt_gpu_detail *detail = &work->detail;
    int64_t bytes = work->kind == GT_GPU_KERNEL ? GT_UNKNOWN : (int64_t)work->bytes;
    gt_cell source = {0}, target = {0};
    if (work->kind != GT_GPU_KERNEL)
        source = space_name(work, work->kind == GT_GPU_COPY ? detail->source : detail->target);
    if (work->kind == GT_GPU_COPY)
        target = space_name(work, detail->target);
    const char *device = name_device(request, devices, operation);
    gt_add_row(request, (gt_cell[]){gt_number(work->start_ns),
                                    gt_number(work->duration_ns),
                                    gt_correlation(work->correlation),
                                    of_kernel(work, detail->grid_x),
                                    of_kernel(work, detail->grid_y),
                                    of_kernel(work, detail->grid_z),
                                    of_kernel(work, detail->block_x),
                                    of_kernel(work, detail->block_y),
                                    of_kernel(work, detail->block_z),
                                    of_kernel(work, detail->registers),
                                    of_kernel(work, detail->static_shared),
                                    of_kernel(work, detail->dynamic_shared),
                                    gt_number_if(bytes >= 0, bytes),
                                    gt_throughput(bytes, work->duration_ns),
                                    source,
                                    target,
                                    gt_words(device),
                                    id_or_none(work->context),
                                    id_or_none(detail->green_context),
                                    id_or_none(work->stream),
                                    gt_words(operation->name)});
}

static void run(const gt_request *request)
{
    gt_sorter *sorter = gt_sorter_create(sizeof(entry), 2, GT_SORTER_MEMORY);
    gt_walk_operations(request, GT_KERNELS | GT_MEMORY_WORK, add_entry, sorter);
    gt_map devices = GT_MAP_OF(const char *);
    for (const entry *at = gt_sorter_first(sorter); at; at = gt_sorter_next(sorter))
        list_operation(request, &devices, &at->operation);
    gt_map_clear(&devices);
    gt_sorter_free(sorter);
}

const gt_report gt_cuda_gpu_trace = {
    .name = "cuda_gpu_trace",
    .older_name = "gputrace",
    .title = "each kernel, copy and memset",
    .help = "A row for each GPU operation, in order of time since the job's start: a kernel\n"
            "with its grid, block, registers and shared memory, a copy or memset with its bytes\n"
            "and kinds of memory.\n",
    .arguments = GT_KERNEL_ARGS,
    .subject = "GPU operation",
    .collectors = GT_COLLECT_CUDA,
    .spare = "GreenCtx|Ctx|Device|StcSMem|DymSMem|Reg/Trd|GrdZ|BlkZ|GrdY|BlkY|SrcMemKd|"
             "DstMemKd|CorrId|Throughput",
    GT_HEADINGS(headings),
    .is_long = true,
    .run = run};
