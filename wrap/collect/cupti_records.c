#include "wrap/collect/cupti_records.h"

#include "trace/ring_cuda.h"
#include "util/map.h"
#include "wrap/collect/collect.h"
#include "wrap/collect/cupti_api.h"
#include "wrap/collect/cupti_calls.h"

#include <stdio.h>
#include <stdlib.h>

typedef struct {
    uint32_t parent;
    int32_t multiprocessors;
} green_context;

static gt_map green_contexts = GT_MAP_OF(green_context);

/* The context that was made last, and whether any other is on another GPU. */
static CUpti_ActivityContext latest_context;
static bool has_several_gpus;

/* The fields that all of CUPTI's records of GPU work have, under the same names, and more. */
#define WORK(activity, ...)                                                                        \
    (gt_gpu_record)                                                                                \
    {                                                                                              \
        .start_ns = (int64_t)(activity)->start, .end_ns = (int64_t)(activity)->end,                \
        .correlation = (activity)->correlationId, .ordinal = (activity)->deviceId,                 \
        .context = (activity)->contextId, .stream = (activity)->streamId,                          \
        .detail.graph = (activity)->graphId, __VA_ARGS__                                           \
    }

/* Work without times goes to the writer too, which counts it as lost, from its launch on. */
static void put_work(gt_gpu_kind kind, gt_gpu_record work, const char *name)
{
    const green_context *green = gt_map_get(&green_contexts, work.context);
    work.detail.green_context = green ? work.context : 0;
    work.detail.multiprocessors = green && kind == GT_GPU_KERNEL ? green->multiprocessors : 0;
    work.context = green ? green->parent : work.context;
    work.head = (gt_record){0, GT_RECORD_GPU, kind, 0};
    if (gt_ring_put(&work, sizeof work, name))
        return;
    if (gt_has_times(work.start_ns, work.end_ns))
        gt_lose_ns(work.start_ns, work.end_ns);
    else
        gt_segment_get()->gpu_unplaced++;
}

static void translate_kernel(const gt_kernel_activity *kernel)
{
    gt_gpu_record work = WORK(kernel, .bytes = 0);
    uint32_t cluster = kernel->clusterX * kernel->clusterY * kernel->clusterZ;
    work.detail =
        (gt_gpu_detail){kernel->gridX,
                        kernel->gridY,
                        kernel->gridZ,
                        kernel->blockX,
                        kernel->blockY,
                        kernel->blockZ,
                        kernel->registersPerThread,
                        kernel->staticSharedMemory,
                        kernel->dynamicSharedMemory,
                        .graph = kernel->graphId,
                        .shared_carveout = (int32_t)kernel->sharedMemoryExecuted,
                        .clustered_blocks = (int32_t)(cluster * kernel->maxActiveClusters)};
    put_work(GT_GPU_KERNEL, work, kernel->name ? kernel->name : "");
}

/* One that begins on the host goes to the GPU on which it ends, or else to the process's only one.
 * Failing that it counts as lost. */
static void translate_graph(const gt_graph_activity *whole)
{
    gt_gpu_record work = WORK(&whole->graph, .bytes = 0);
    if (work.ordinal == GT_ON_THE_HOST && gt_cupti.version >= GT_CUPTI_12_9) {
        work.ordinal = whole->end_device;
        work.context = whole->end_context;
    }
    if (work.ordinal == GT_ON_THE_HOST && latest_context.kind && !has_several_gpus) {
        work.ordinal = latest_context.deviceId;
        work.context = latest_context.contextId;
    }
    if (work.ordinal == GT_ON_THE_HOST)
        work.start_ns = work.end_ns = 0;
    put_work(GT_GPU_GRAPH, work, "[CUDA graph]");
}

/* No call on the host launched it. */
static void translate_device_graph(const gt_device_graph_activity *graph)
{
    gt_gpu_record work = {.start_ns = (int64_t)graph->start,
                          .end_ns = (int64_t)graph->end,
                          .ordinal = graph->deviceId,
                          .context = graph->contextId,
                          .stream = (uint32_t)graph->streamId,
                          .detail.graph = graph->graphId};
    put_work(GT_GPU_GRAPH, work, "[CUDA graph]");
}

static uint8_t space_of(unsigned memory_kind)
{
    return memory_kind < GT_SPACE_COUNT ? (uint8_t)memory_kind : GT_SPACE_UNKNOWN;
}

/* As Nsight Systems names them. */
static const char *copy_name(unsigned kind)
{
    static const char *const names[] = {
        [CUPTI_ACTIVITY_MEMCPY_KIND_UNKNOWN] = "[CUDA memcpy Unknown]",
        [CUPTI_ACTIVITY_MEMCPY_KIND_HTOD] = "[CUDA memcpy Host-to-Device]",
        [CUPTI_ACTIVITY_MEMCPY_KIND_DTOH] = "[CUDA memcpy Device-to-Host]",
        [CUPTI_ACTIVITY_MEMCPY_KIND_HTOA] = "[CUDA memcpy Host-to-Array]",
        [CUPTI_ACTIVITY_MEMCPY_KIND_ATOH] = "[CUDA memcpy Array-to-Host]",
        [CUPTI_ACTIVITY_MEMCPY_KIND_ATOA] = "[CUDA memcpy Array-to-Array]",
        [CUPTI_ACTIVITY_MEMCPY_KIND_ATOD] = "[CUDA memcpy Array-to-Device]",
        [CUPTI_ACTIVITY_MEMCPY_KIND_DTOA] = "[CUDA memcpy Device-to-Array]",
        [CUPTI_ACTIVITY_MEMCPY_KIND_DTOD] = "[CUDA memcpy Device-to-Device]",
        [CUPTI_ACTIVITY_MEMCPY_KIND_HTOH] = "[CUDA memcpy Host-to-Host]",
        [CUPTI_ACTIVITY_MEMCPY_KIND_PTOP] = "[CUDA memcpy Peer-to-Peer]",
    };
    return names[kind < sizeof names / sizeof *names ? kind : 0];
}

/* CUPTI does not say whether it counts a MIG instance's multiprocessors or the whole GPU's. */
static void put_limits(const gt_device_activity *device)
{
    gt_device_limits_record record = {
        {0, GT_RECORD_DEVICE_LIMITS, 0, 0},
        {device->id, (int32_t)device->computeCapabilityMajor,
         (int32_t)device->computeCapabilityMinor,
         device->isMigEnabled ? 0 : (int32_t)device->numMultiprocessors,
         (int32_t)device->maxWarpsPerMultiprocessor, (int32_t)device->maxBlocksPerMultiprocessor,
         (int32_t)device->maxRegistersPerMultiprocessor,
         (int32_t)device->maxSharedMemoryPerMultiprocessor}};
    gt_ring_put(&record, sizeof record, NULL);
}

/* The UUID is spelt as nvidia-smi spells it. A MIG instance counts as a GPU of its own. */
static void translate_device(const gt_device_activity *device)
{
    if (!device->isCudaVisible)
        return;
    const CUuuid *uuid = device->isMigEnabled ? &device->migUuid : &device->uuid;
    char text[512];
    int used = snprintf(text, sizeof text, "%s", device->isMigEnabled ? "MIG" : "GPU");
    for (int i = 0; i < 16; i++) {
        bool dash = i == 0 || i == 4 || i == 6 || i == 8 || i == 10;
        used += snprintf(text + used, sizeof text - (size_t)used, "%s%02x", dash ? "-" : "",
                         (unsigned char)uuid->bytes[i]);
    }
    snprintf(text + used, sizeof text - (size_t)used, " %s", device->name ? device->name : "");
    gt_define(GT_RECORD_DEVICE, 0, (int64_t[3]){device->id}, text);
    put_limits(device);
}

static void translate_context(const gt_context_activity *context)
{
    if (latest_context.kind && latest_context.deviceId != context->context.deviceId)
        has_several_gpus = true;
    latest_context = context->context;
    if (gt_cupti.version < GT_CUPTI_12_4 || !context->is_green)
        return;
    green_context *green = gt_map_try_put(&green_contexts, context->context.contextId);
    if (green)
        *green = (green_context){context->parent, context->multiprocessors};
}

static void translate_paging(const gt_paging_activity *event)
{
    gt_paging_row row = {(int64_t)event->start, (int64_t)(event->end - event->start),
                         event->address,        event->value,
                         event->srcId,          .reason = (uint8_t)event->flags};
    switch (event->counterKind) {
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_HTOD:
        row.kind = GT_PAGING_TO_DEVICE;
        row.device = event->dstId;
        break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOH:
        row.kind = GT_PAGING_TO_HOST;
        break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_BYTES_TRANSFER_DTOD:
        row.kind = GT_PAGING_BETWEEN_DEVICES;
        break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_CPU_PAGE_FAULT_COUNT:
        row = (gt_paging_row){row.start_ns, 0, row.address, 1, .kind = GT_PAGING_CPU_FAULT};
        break;
    case CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_GPU_PAGE_FAULT:
        row.kind = GT_PAGING_GPU_FAULT;
        row.reason = GT_MOVED_UNKNOWN;
        row.duration_ns = gt_max(row.duration_ns, 0); /* the replay may not have been seen */
        break;
    default:
        return;
    }
    gt_paging_record record = {{0, GT_RECORD_PAGING, 0, 0}, row};
    if (!gt_has_times(row.start_ns, row.start_ns + row.duration_ns))
        gt_segment_get()->gpu_unplaced++;
    else if (!gt_ring_put(&record, sizeof record, NULL))
        gt_lose_ns(row.start_ns, row.start_ns + row.duration_ns);
}

static void translate_allocation(const gt_memory_activity *memory)
{
    gt_allocation_record record = {
        {0, GT_RECORD_ALLOCATION, 0, 0},
        {(int64_t)memory->timestamp, memory->address, memory->bytes, memory->deviceId,
         .space = space_of(memory->memoryKind),
         .is_free = memory->memoryOperationType == CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_RELEASE}};
    if (record.row.time_ns <= 0)
        gt_segment_get()->gpu_unplaced++;
    else if (!gt_ring_put(&record, sizeof record, NULL))
        gt_lose_ns(record.row.time_ns, record.row.time_ns);
}

#define COPY(copy)                                                                                 \
    put_work(GT_GPU_COPY,                                                                          \
             WORK(copy, .bytes = (copy)->bytes, .detail.source = space_of((copy)->srcKind),        \
                  .detail.target = space_of((copy)->dstKind)),                                     \
             copy_name((copy)->copyKind))

/* Whatever else may come, such as a synchronisation that the program's own client has asked for,
 * is not GPU work. */
void gt_cupti_translate(const CUpti_Activity *activity)
{
    const void *record = activity;
    const gt_copy_activity *copy = record;
    const gt_peer_copy_activity *peer_copy = record;
    const gt_fill_activity *fill = record;
    switch ((unsigned)activity->kind) {
    case CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL:
        translate_kernel(record);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY:
        COPY(copy);
        break;
    case CUPTI_ACTIVITY_KIND_MEMCPY2:
        COPY(peer_copy);
        break;
    case CUPTI_ACTIVITY_KIND_MEMSET:
        put_work(GT_GPU_MEMSET,
                 WORK(fill, .bytes = fill->bytes, .detail.target = space_of(fill->memoryKind)),
                 "[CUDA memset]");
        break;
    case CUPTI_ACTIVITY_KIND_GRAPH_TRACE:
        translate_graph(record);
        break;
    case GT_KIND_DEVICE_GRAPH:
        translate_device_graph(record);
        break;
    case CUPTI_ACTIVITY_KIND_RUNTIME:
    case CUPTI_ACTIVITY_KIND_DRIVER:
        gt_calls_translate(record);
        break;
    case CUPTI_ACTIVITY_KIND_OVERHEAD:
        gt_calls_translate_overhead(record);
        break;
    case CUPTI_ACTIVITY_KIND_UNIFIED_MEMORY_COUNTER:
        translate_paging(record);
        break;
    case CUPTI_ACTIVITY_KIND_MEMORY2:
        translate_allocation(record);
        break;
    case CUPTI_ACTIVITY_KIND_DEVICE:
        translate_device(record);
        break;
    case CUPTI_ACTIVITY_KIND_CONTEXT:
        translate_context(record);
        break;
    default:
        break;
    }
}

/* A program that keeps the GPU's queue full has such a record for each launch. The pointer is
 * cleared because the buffer may yet go to a client that takes our place. */
void gt_cupti_release(CUpti_Activity *activity)
{
    gt_overhead_activity *stall = (void *)activity;
    if (activity->kind != CUPTI_ACTIVITY_KIND_OVERHEAD || gt_cupti.version < GT_CUPTI_12_9 ||
        (unsigned)stall->overhead.overheadKind != GT_OVERHEAD_QUEUE_FULL)
        return;
    free(stall->details);
    stall->details = NULL;
}
