#include "merge/nccl/events.h"

#include "merge/uncaptured.h"
#include "util/communication.h"

#include <string.h>

enum { MEMORY = GT_SORTER_MEMORY / 2 };

/* The push of a range, its pop, or one of its fields. */
typedef struct {
    int64_t serial, is_later;
    int64_t value; /* a time, or the field's */
    uint32_t thread, name;
    int field;
} range_piece;

/* A launch, or one of its kernels. */
typedef struct {
    int64_t correlation, is_kernel;
    gt_nccl_kernel_run run; /* a launch has only `start_ns` */
    uint32_t thread;
} launch_piece;

/* 0 if the trace lacks it. */
static uint32_t find_domain(gt_source *source)
{
    uint64_t count = gt_source_rows(source, GT_STRINGS);
    for (uint32_t i = 1; i < count; i++)
        if (strcmp(gt_source_string(source, i), GT_NCCL_DOMAIN) == 0)
            return i;
    return 0;
}

/* A pop need not say its domain. */
static gt_sorter *sort_ranges(gt_source *source, uint32_t domain)
{
    gt_sorter *pieces = gt_sorter_create(sizeof(range_piece), 2, MEMORY);
    gt_cursor rows = gt_cursor_all(source, GT_TRACE_NVTX);
    for (const gt_nvtx_row *row; (row = gt_cursor_next(&rows));)
        if (row->action == GT_NVTX_POP || (row->action == GT_NVTX_PUSH && row->domain == domain))
            gt_sorter_add(pieces, &(range_piece){(int64_t)row->serial, row->action == GT_NVTX_POP,
                                                 row->time_ns, row->thread, row->name, 0});
    rows = gt_cursor_all(source, GT_TRACE_FIELDS);
    for (const gt_field_row *row; (row = gt_cursor_next(&rows));) {
        int field = gt_nccl_field_of(gt_source_string(source, row->name));
        if (field && row->type <= GT_FIELD_UNSIGNED)
            gt_sorter_add(pieces,
                          &(range_piece){(int64_t)row->serial, true, row->integer, .field = field});
    }
    return pieces;
}

static void add_calls(gt_sorter *events, gt_source *source, uint32_t domain)
{
    gt_sorter *pieces = sort_ranges(source, domain);
    for (const range_piece *next = gt_sorter_first(pieces); next;) {
        range_piece push = *next;
        gt_nccl_call call = {NULL, GT_NCCL_NO_PAYLOAD, GT_NEVER, 1};
        while ((next = gt_sorter_next(pieces)) && next->serial == push.serial) {
            if (next->field)
                gt_nccl_set_field(&call.payload, next->field, next->value);
            else
                call.end_ns = next->value;
        }
        if (push.is_later)
            continue;
        call.function = gt_nccl_function_of(gt_source_string(source, push.name));
        gt_sorter_add(events,
                      &(gt_nccl_event){push.value, GT_NCCL_CALLED, push.thread, .call = call});
    }
    gt_sorter_free(pieces);
}

/* A call that would have had the same effect. */
static gt_nccl_call stand_in(const gt_nccl_skip_row *row)
{
    static const char *const names[] = {[GT_NCCL_COLLECTIVE] = "ncclAllReduce",
                                        [GT_NCCL_SEND] = "ncclSend",
                                        [GT_NCCL_RECV] = "ncclRecv",
                                        [GT_NCCL_MEMBER] = "ncclCommInitRank",
                                        [GT_NCCL_SPLIT] = "ncclCommSplit"};
    gt_nccl_call call = {gt_nccl_function_of(row->op < GT_COUNT(names) ? names[row->op] : ""),
                         GT_NCCL_NO_PAYLOAD, row->time_ns, row->count};
    call.payload.comm = row->comm;
    if (row->op == GT_NCCL_MEMBER) {
        call.payload.rank = row->peer;
        call.payload.size = row->count && row->count <= INT32_MAX ? (int32_t)row->count : -1;
    } else if (row->op == GT_NCCL_SPLIT) {
        call.payload.parent = row->count;
        call.payload.key = row->peer;
    } else {
        call.payload.peer = row->peer;
    }
    return call;
}

static void add_uncaptured(gt_sorter *events, const gt_input *input, gt_source *source)
{
    gt_intervals off = gt_read_uncaptured(input, source);
    for (size_t i = 0; i < off.count; i++)
        gt_sorter_add(events, &(gt_nccl_event){off.items[i].from_ns, .type = GT_NCCL_CAPTURE_ENDS});
    free(off.items);
    gt_cursor rows = gt_cursor_all(source, GT_TRACE_NCCL_SKIPS);
    for (const gt_nccl_skip_row *row; (row = gt_cursor_next(&rows));)
        gt_sorter_add(events,
                      &(gt_nccl_event){row->time_ns, GT_NCCL_SKIPPED, .call = stand_in(row)});
}

static void add_kernels(gt_sorter *events, gt_source *source)
{
    gt_sorter *pieces = gt_sorter_create(sizeof(launch_piece), 2, MEMORY);
    gt_cursor rows = gt_cursor_all(source, GT_TRACE_GPU);
    for (const gt_gpu_row *row; (row = gt_cursor_next(&rows));) {
        const char *name = gt_source_string(source, row->name);
        if (row->kind != GT_GPU_KERNEL || !gt_nccl_kernel(name) || !gt_kernel_communicates(name))
            continue;
        gt_nccl_kernel_run run = {(int64_t)rows.next - 1, row->start_ns,
                                  row->start_ns + row->duration_ns, row->device, row->name};
        if (row->detail.graph)
            gt_sorter_add(events, &(gt_nccl_event){run.start_ns, GT_NCCL_REPLAYED, .kernel = run});
        else
            gt_sorter_add(pieces, &(launch_piece){(int64_t)row->correlation, true, .run = run});
    }
    rows = gt_cursor_all(source, GT_TRACE_CUDA_CALLS);
    for (const gt_cuda_call_row *row; (row = gt_cursor_next(&rows));)
        if (row->correlation && row->kind == GT_CUDA_LAUNCH)
            gt_sorter_add(pieces, &(launch_piece){(int64_t)row->correlation,
                                                  false,
                                                  {.start_ns = row->start_ns},
                                                  row->thread});
    launch_piece launch = {0};
    for (const launch_piece *piece = gt_sorter_first(pieces); piece; piece = gt_sorter_next(pieces))
        if (!piece->is_kernel)
            launch = *piece;
        else if (launch.correlation && launch.correlation == piece->correlation)
            gt_sorter_add(events, &(gt_nccl_event){launch.run.start_ns, GT_NCCL_LAUNCHED,
                                                   launch.thread, .kernel = piece->run});
    gt_sorter_free(pieces);
}

gt_sorter *gt_nccl_read_events(const gt_input *input, gt_source *source)
{
    uint32_t domain = find_domain(source);
    if (domain && !gt_source_rows(source, GT_TRACE_NVTX))
        domain = 0;
    if (!domain && !gt_source_rows(source, GT_TRACE_NCCL_SKIPS))
        return NULL;
    gt_sorter *events = gt_sorter_create(sizeof(gt_nccl_event), 2, MEMORY);
    add_uncaptured(events, input, source);
    if (domain) {
        add_calls(events, source, domain);
        add_kernels(events, source);
    }
    return events;
}
