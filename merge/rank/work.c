/* A rank's GPU work for the timeline: each operation tied to its launch and its physical GPU. */
#include "merge/rank.h"
#include "trace/capacity.h"
#include "util/communication.h"

#include <string.h>

typedef struct {
    int64_t correlation;
    int64_t start_ns, end_ns;
    uint32_t thread, name, submits;
} launch;

typedef enum {
    RAN,
    LOST,       /* the row has only a `start_ns`, before which it was not launched */
    ON_THE_HOST /* the row is empty */
} fate;

typedef struct {
    int64_t correlation;
    gt_work_row row;
    fate fate;
} operation;

typedef struct {
    int64_t device, start_ns;
    int64_t end_ns;
} busy_time;

typedef struct {
    gt_rank_writer *writer;
    gt_nccl *nccl;
    gt_devices *devices;
    gt_device_row *known;
    size_t known_count;
    GT_VECTOR(gt_rank_gpu_row) gpus;
    gt_map gpu_by_key; /* from the trace's `device` to a row of `gpus`, plus 1 */
    uint32_t prefetch_name;
} gpu_list;

/* Without a UUID, a GPU cannot be told to be another rank's too. */
static uint32_t physical_device(gpu_list *list, const gt_device_row *device)
{
    gt_rank_writer *writer = list->writer;
    gt_job_device_row row = {.host = writer->row.host,
                             .uuid = gt_rank_string(writer, device->uuid),
                             .name = gt_rank_string(writer, device->name)};
    char *key = row.uuid ? gt_format("uuid %s", gt_share_text(writer->share, row.uuid))
                         : gt_format("%zu/%u", writer->input, device->device);
    uint32_t number = gt_pool_intern(&list->devices->keys, key, strlen(key));
    free(key);
    if (number == list->devices->rows.count)
        gt_push(&list->devices->rows, row);
    return number;
}

/* Two processes of a rank may use one GPU. */
static uint32_t gpu_of(gpu_list *list, uint32_t key)
{
    uint32_t *found = gt_map_put(&list->gpu_by_key, key);
    if (*found)
        return *found - 1;
    gt_device_row device = {.device = key, .ordinal = (int32_t)(key & 0xffff)};
    for (size_t i = 0; i < list->known_count; i++)
        if (list->known[i].device == key)
            device = list->known[i];
    uint32_t physical = physical_device(list, &device), gpu = 0;
    while (gpu < list->gpus.count && list->gpus.items[gpu].device != physical)
        gpu++;
    if (gpu == GT_MOST_RANK_GPUS)
        gt_source_reject(list->writer->source, "it has work on over 1,024 GPUs");
    if (gpu == list->gpus.count)
        gt_push(&list->gpus, (gt_rank_gpu_row){device.ordinal, physical, 0});
    *found = gpu + 1;
    return gpu;
}

/* `number` is its row in the trace, if it is a kernel. */
static void add_operation(gpu_list *list, gt_sorter *sorter, uint64_t number,
                          const gt_gpu_row *from)
{
    gt_rank_writer *writer = list->writer;
    gt_span span = gt_rank_span(writer, from->start_ns, from->duration_ns);
    bool is_first = !list->gpus.count;
    gt_work_row row = {.start_ns = span.start_ns,
                       .duration_ns = span.duration_ns,
                       .correlation = from->correlation,
                       .bytes = from->bytes,
                       .gpu = gpu_of(list, from->device),
                       .context = from->context,
                       .stream = from->stream,
                       .thread = GT_NO_THREAD,
                       .name = from->kind == GT_GPU_PREFETCH ? list->prefetch_name
                                                             : gt_rank_string(writer, from->name),
                       .symbol = gt_rank_string(writer, from->symbol),
                       .kind = from->kind,
                       .is_comm =
                           gt_kernel_communicates(gt_source_string(writer->source, from->name)),
                       .detail = from->detail,
                       .call_start_ns = GT_UNKNOWN,
                       .call_duration_ns = GT_UNKNOWN,
                       .late_rank = -1};
    row.wait_ns = row.is_comm ? GT_UNKNOWN : 0;
    if (row.is_comm)
        gt_nccl_set_wait(list->nccl, writer->input, number, &row);
    gt_sorter_add(sorter, &(operation){(int64_t)row.correlation, row, RAN});

    gt_rank_gpu_row *gpu = &list->gpus.items[row.gpu];
    int64_t end_ns = span.start_ns + span.duration_ns;
    gt_sorter_add(list->devices->busy, &(busy_time){gpu->device, span.start_ns, end_ns});
    gpu->operations++;
    writer->row.gpu_start_ns =
        is_first ? span.start_ns : gt_min(writer->row.gpu_start_ns, span.start_ns);
    writer->row.gpu_end_ns = is_first ? end_ns : gt_max(writer->row.gpu_end_ns, end_ns);
}

/* A migration that the program asked for is a copy like any other. */
static void add_prefetches(gpu_list *list, gt_sorter *sorter)
{
    gt_cursor rows = gt_cursor_all(list->writer->source, GT_PAGING);
    for (const gt_paging_row *row; (row = gt_cursor_next(&rows));) {
        if (row->kind > GT_PAGING_BETWEEN_DEVICES || row->reason != GT_MOVED_ON_REQUEST)
            continue;
        list->prefetch_name = gt_share_string(list->writer->share, "[CUDA prefetch]");
        add_operation(list, sorter, 0,
                      &(gt_gpu_row){row->start_ns, row->duration_ns, .bytes = row->amount,
                                    .device = row->device, .kind = GT_GPU_PREFETCH});
    }
}

/* CUPTI reports these as work of a stream, but the calling thread makes them while the GPU idles.
 */
static bool is_within_host(const gt_gpu_row *row)
{
    return row->kind == GT_GPU_COPY && !row->detail.graph &&
           gt_space_is_on_host(row->detail.source) && gt_space_is_on_host(row->detail.target);
}

static gt_sorter *read_operations(gpu_list *list)
{
    gt_sorter *sorter = gt_sorter_create(sizeof(operation), 1, GT_SORTER_MEMORY);
    gt_cursor rows = gt_cursor_all(list->writer->source, GT_TRACE_GPU);
    for (const gt_gpu_row *row; (row = gt_cursor_next(&rows));)
        if (is_within_host(row))
            gt_sorter_add(sorter, &(operation){(int64_t)row->correlation, .fate = ON_THE_HOST});
        else
            add_operation(list, sorter, rows.next - 1, row);
    add_prefetches(list, sorter);
    gt_cursor holes = gt_cursor_all(list->writer->source, GT_TRACE_HOLES);
    for (const gt_hole_row *hole; (hole = gt_cursor_next(&holes));) {
        gt_work_row row = {.start_ns = gt_rank_span(list->writer, hole->start_ns, 0).start_ns};
        if (hole->correlation || !hole->duration_ns)
            gt_sorter_add(sorter, &(operation){(int64_t)hole->correlation, row, LOST});
    }
    return sorter;
}

static gt_sorter *read_launches(gt_rank_writer *writer)
{
    gt_sorter *sorter = gt_sorter_create(sizeof(launch), 1, GT_SORTER_MEMORY);
    gt_cursor calls = gt_cursor_all(writer->source, GT_TRACE_CUDA_CALLS);
    for (const gt_cuda_call_row *call; (call = gt_cursor_next(&calls));) {
        gt_span span = gt_rank_span(writer, call->start_ns, call->duration_ns);
        if (call->correlation)
            gt_sorter_add(sorter, &(launch){(int64_t)call->correlation, span.start_ns,
                                            span.start_ns + span.duration_ns, call->thread,
                                            gt_rank_string(writer, call->name), call->submits});
    }
    return sorter;
}

/* A runtime call and the driver call within it can share a correlation id. */
static launch take_launch(gt_sorter *launches)
{
    launch all = *(const launch *)gt_sorter_peek(launches);
    for (const launch *next;
         (next = gt_sorter_next(launches)) && next->correlation == all.correlation;) {
        all.name = next->start_ns < all.start_ns ? next->name : all.name;
        all.start_ns = gt_min(all.start_ns, next->start_ns);
        all.end_ns = gt_max(all.end_ns, next->end_ns);
        all.submits |= next->submits;
    }
    return all;
}

/* Of lost work whose call was not recorded. A process numbers its calls in order. */
static int64_t earliest_launch(const operation *lost, const launch *before)
{
    bool is_same_process =
        gt_same_process((uint64_t)before->correlation, (uint64_t)lost->correlation);
    return gt_max(lost->row.start_ns, is_same_process ? before->start_ns : 0);
}

/* Returns the start of the first launch that has no operation, or has lost one. */
static int64_t join(gt_sorter *launches, gt_sorter *operations, gt_sorter *work, gt_sorter *queue)
{
    int64_t unanswered_ns = GT_NEVER;
    launch call = {0};
    const operation *next = gt_sorter_first(operations);
    for (const launch *first = gt_sorter_first(launches); first || next;
         first = gt_sorter_peek(launches)) {
        if (next && (!first || next->correlation < first->correlation)) {
            if (next->fate == LOST)
                unanswered_ns = gt_min(unanswered_ns, earliest_launch(next, &call));
            else if (next->fate == RAN)
                gt_sorter_add(work, &next->row);
            next = gt_sorter_next(operations);
            continue;
        }
        call = take_launch(launches);
        if (call.submits && (!next || next->correlation != call.correlation))
            unanswered_ns = gt_min(unanswered_ns, call.start_ns);
        for (; next && next->correlation == call.correlation; next = gt_sorter_next(operations)) {
            if (next->fate == LOST)
                unanswered_ns = gt_min(unanswered_ns, call.start_ns);
            if (next->fate != RAN)
                continue;
            gt_work_row row = next->row;
            row.thread = call.thread;
            row.call_start_ns = call.start_ns;
            row.call_duration_ns = call.end_ns - call.start_ns;
            row.call = call.name;
            gt_sorter_add(work, &row);
            if (call.end_ns < row.start_ns)
                gt_sorter_add(queue,
                              &(gt_queue_row){call.end_ns, row.start_ns - call.end_ns, row.gpu});
        }
    }
    return unanswered_ns;
}

/* Unless CUPTI handed over every record, the rest of the run is unknown from the first sign on. */
static void add_unreported(gt_rank_writer *writer, int64_t unanswered_ns)
{
    const gt_rank_row *row = &writer->row;
    const gt_facts *facts = &writer->job->inputs.items[writer->input].facts;
    bool has_cuda = row->work.count || strstr(gt_facts_text(facts, "collectors"), "cuda");
    if (!has_cuda || gt_facts_number(facts, "gpu_complete", 0))
        return;
    int64_t held_ns = gt_clamp(gt_facts_number(facts, "gpu_known_ns", GT_NEVER), 0,
                               gt_facts_number(facts, "end_ns", 0));
    int64_t from_ns = gt_min(unanswered_ns, gt_job_time(writer->job, writer->input, held_ns));
    if (row->work.count)
        from_ns = gt_min(from_ns, row->gpu_end_ns);
    else if (from_ns < row->start_ns || from_ns >= row->end_ns)
        from_ns = row->start_ns;
    if (from_ns < row->end_ns)
        gt_push(&writer->unknown, (gt_unknown_row){from_ns, row->end_ns - from_ns, false});
}

/* Of the GPUs that it used. */
static void write_limits(const gpu_list *list)
{
    gt_rank_writer *writer = list->writer;
    gt_extent *extent = &writer->row.device_limits;
    extent->first = gt_share_rows(writer->share, GT_DEVICE_LIMITS);
    gt_cursor rows = gt_cursor_all(writer->source, GT_DEVICE_LIMITS);
    for (const gt_device_limits_row *from; (from = gt_cursor_next(&rows));) {
        const uint32_t *gpu = gt_map_get(&list->gpu_by_key, from->device);
        if (!gpu)
            continue;
        gt_device_limits_row row = *from;
        row.device = *gpu - 1;
        gt_share_add(writer->share, GT_DEVICE_LIMITS, &row);
        extent->count++;
    }
}

void gt_rank_write_work(gt_rank_writer *writer, gt_nccl *nccl, gt_devices *devices)
{
    gt_rank_row *row = &writer->row;
    gpu_list list = {
        .writer = writer, .nccl = nccl, .devices = devices, .gpu_by_key = GT_MAP_OF(uint32_t)};
    list.known = gt_source_load(writer->source, GT_TRACE_DEVICES, &list.known_count);
    gt_sorter *operations = read_operations(&list), *launches = read_launches(writer);
    gt_sorter *work = gt_sorter_create(sizeof(gt_work_row), 1, GT_SORTER_MEMORY);
    gt_sorter *queue = gt_sorter_create(sizeof(gt_queue_row), 1, GT_SORTER_MEMORY);
    int64_t unanswered_ns = join(launches, operations, work, queue);
    gt_sorter_free(operations);
    gt_sorter_free(launches);

    row->work = gt_share_add_sorted(writer->share, GT_TIMELINE_WORK, work);
    row->queue = gt_share_add_sorted(writer->share, GT_TIMELINE_QUEUE, queue);
    row->events += gt_source_rows(writer->source, GT_TRACE_GPU);
    row->gpus = (gt_extent){gt_share_rows(writer->share, GT_TIMELINE_GPUS), list.gpus.count};
    for (size_t i = 0; i < list.gpus.count; i++)
        gt_share_add(writer->share, GT_TIMELINE_GPUS, &list.gpus.items[i]);
    write_limits(&list);
    add_unreported(writer, unanswered_ns);
    gt_map_clear(&list.gpu_by_key);
    free(list.gpus.items);
    free(list.known);
}

gt_sorter *gt_busy_create(void)
{
    return gt_sorter_create(sizeof(busy_time), 0, GT_SPOOL_MEMORY);
}

gt_numbering gt_devices_write(gt_devices *devices, gt_team *team, gt_share *share)
{
    gt_numbering numbering = gt_team_number(team, &devices->keys);
    gt_sorter *busy = gt_post_renumbered(team, devices->busy, sizeof(busy_time), 2, &numbering);
    const busy_time *next = gt_sorter_first(busy);
    for (size_t d = 0; d < devices->rows.count; d++) {
        int64_t number = numbering.numbers[d];
        if (number < numbering.firsts[team->me])
            continue;
        gt_job_device_row *row = &devices->rows.items[d];
        row->busy.first = gt_share_rows(share, GT_TIMELINE_DEVICE_BUSY);
        for (; next && next->device == number; row->busy.count++) {
            busy_time all = *next;
            while ((next = gt_sorter_next(busy)) && next->device == all.device &&
                   next->start_ns <= all.end_ns)
                all.end_ns = gt_max(all.end_ns, next->end_ns);
            gt_share_add(share, GT_TIMELINE_DEVICE_BUSY,
                         &(gt_span){all.start_ns, all.end_ns - all.start_ns});
        }
        gt_share_add(share, GT_TIMELINE_DEVICES, row);
    }
    gt_sorter_free(busy);
    gt_pool_clear(&devices->keys);
    free(devices->rows.items);
    return numbering;
}
