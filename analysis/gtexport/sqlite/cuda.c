/* The tables of CUDA's calls, work and memory. */
#include "analysis/gtexport/sqlite/rows.h"
#include "analysis/time/deeds.h"

static const char *const copy_kinds[][2] = {{"UNKNOWN", "Unknown"},
                                            {"HTOD", "Host-to-Device"},
                                            {"DTOH", "Device-to-Host"},
                                            {"HTOA", "Host-to-Array"},
                                            {"ATOH", "Array-to-Host"},
                                            {"ATOA", "Array-to-Array"},
                                            {"ATOD", "Array-to-Device"},
                                            {"DTOA", "Device-to-Array"},
                                            {"DTOD", "Device-to-Device"},
                                            {"HTOH", "Host-to-Host"},
                                            {"PTOP", "Peer-to-Peer"},
                                            {"UVM_HTOD", "Unified Host-to-Device"},
                                            {"UVM_DTOH", "Unified Device-to-Host"},
                                            {"UVM_DTOD", "Unified Device-to-Device"}};

enum { FIRST_MIGRATION = 11 };

static void add_enum(gt_database *database, gt_sql_table table, const char *prefix,
                     const char *const (*entries)[2], size_t count)
{
    for (size_t id = 0; id < count; id++) {
        char *name = gt_format("%s%s", prefix, entries[id][0]);
        gt_insert(database, table, gt_number((int64_t)id), gt_words(name),
                  gt_words(entries[id][1]));
        free(name);
    }
}

void gt_add_cuda_enums(gt_database *database)
{
    static const char *const spaces[][2] = {{"PAGEABLE", "Pageable"},
                                            {"PINNED", "Pinned"},
                                            {"DEVICE", "Device"},
                                            {"ARRAY", "Array"},
                                            {"MANAGED", "Managed"},
                                            {"DEVICE_STATIC", "Device Static"},
                                            {"MANAGED_STATIC", "Managed Static"},
                                            {"UNKNOWN", "Unknown"}};
    static const char *const causes[][2] = {
        {"UNKNOWN", "Unknown"},      {"USER", "User prefetch"},
        {"COHERENCE", "Page fault"}, {"PREFETCH", "Speculative prefetch"},
        {"EVICTION", "Eviction"},    {"ACCESS_COUNTERS", "Access counters"}};
    static const char *const operations[][2] = {{"ALLOCATION", "Allocation"},
                                                {"DEALLOCATION", "Deallocation"}};
    static const char *const classes[][2] = {{"RUNTIME", "CUDA runtime"},
                                             {"DRIVER", "CUDA driver"}};
    add_enum(database, GT_SQL_COPY_KINDS, "CUDA_MEMCPY_KIND_", copy_kinds, GT_COUNT(copy_kinds));
    add_enum(database, GT_SQL_MEMORY_KINDS, "CUDA_MEMOPR_MEMORY_KIND_", spaces, GT_COUNT(spaces));
    add_enum(database, GT_SQL_MIGRATION_CAUSES, "CUDA_UNIFIED_MEMORY_MIGRATION_CAUSE_", causes,
             GT_COUNT(causes));
    add_enum(database, GT_SQL_MEMORY_OPERATIONS, "CUDA_DEV_MEM_EVENT_OPR_", operations,
             GT_COUNT(operations));
    add_enum(database, GT_SQL_EVENT_CLASSES, "TRACE_PROCESS_EVENT_CUDA_", classes,
             GT_COUNT(classes));
}

/* Nsight Systems has "unknown" last, where CUPTI has it first. */
static gt_cell memory_kind(unsigned space)
{
    return gt_number((space + GT_SPACE_COUNT - 1) % GT_SPACE_COUNT);
}

/* A timeline has it only in the name: [CUDA memcpy Host-to-Device]. */
static gt_cell copy_kind(const char *name)
{
    const char *way = strrchr(name, ' ');
    for (int64_t kind = 1; way && kind < FIRST_MIGRATION; kind++)
        if (gt_begins_with(way + 1, copy_kinds[kind][1]))
            return gt_number(kind);
    return gt_number(0);
}

void gt_add_cuda_call(gt_rows *to, const gt_event *event)
{
    const gt_call_row *call = &event->call;
    gt_insert(to->database, GT_SQL_CUDA_CALLS, GT_START_AND_END(event),
              gt_number(!gt_begins_with(event->name, "cuda")),
              gt_number(gt_global_tid(&to->ids, call->thread)),
              gt_correlation_id(&to->ids, call->correlation, call->thread),
              gt_string_id(to->database, event->name), gt_unless_negative(call->result),
              gt_callchain_id(to, GT_SQL_CUDA_CALLCHAINS, call->stack), gt_number(event->rank),
              gt_number((int64_t)call->count), gt_number(call->pause_ns));
}

static gt_cell short_name(gt_rows *to, const gt_event *kernel)
{
    uint32_t *id = gt_map_put(&to->short_names, kernel->work.name);
    if (!*id) {
        char *name = gt_copy_base_name(kernel->name);
        *id = gt_names_add(gt_database_strings(to->database), name);
        free(name);
    }
    return gt_number(*id);
}

void gt_add_work(gt_rows *to, const gt_event *event)
{
    const gt_work_row *work = &event->work;
    const gt_gpu_detail *detail = &work->detail;
    const gt_rank_gpu_row *own = gt_gpu_at(&to->events->parts, work->gpu);
    gt_cell correlation = gt_correlation_id(&to->ids, work->correlation, work->thread);
    gt_cell process = gt_submitter(&to->ids, work), bytes = gt_number((int64_t)work->bytes);
    gt_cell rank = gt_number(event->rank), gpu = gt_number(own->ordinal);
    gt_cell graph = gt_unless_zero(detail->graph), none = {0};
    bool has_wait = work->is_comm && work->wait_ns >= 0;
#define ON_GPU                                                                                     \
    GT_START_AND_END(event), gt_number(to->ids.devices.items[own->device]),                        \
        gt_number(work->context), gt_number(detail->green_context), gt_number(work->stream),       \
        correlation, process
    if (event->kind == GT_EVENT_KERNEL)
        gt_insert(
            to->database, GT_SQL_KERNELS, ON_GPU, gt_string_id(to->database, event->name),
            short_name(to, event),
            gt_string_id(to->database, gt_query_string(to->events->query,
                                                       work->symbol ? work->symbol : work->name)),
            gt_unless_negative(detail->registers), gt_unless_negative(detail->grid_x),
            gt_unless_negative(detail->grid_y), gt_unless_negative(detail->grid_z),
            gt_unless_negative(detail->block_x), gt_unless_negative(detail->block_y),
            gt_unless_negative(detail->block_z), gt_unless_negative(detail->static_shared),
            gt_unless_negative(detail->dynamic_shared), rank, gpu, graph,
            gt_number_if(has_wait, gt_work_wait_end(work) - work->start_ns),
            has_wait ? gt_unless_negative(work->wait_error_ns) : none,
            has_wait ? gt_unless_negative(work->late_rank) : none);
    else if (event->kind == GT_EVENT_COPY)
        gt_insert(to->database, GT_SQL_COPIES, ON_GPU, bytes, copy_kind(event->name),
                  memory_kind(detail->source), memory_kind(detail->target), none, none, rank, gpu,
                  graph);
    else if (event->kind == GT_EVENT_MEMSET)
        gt_insert(to->database, GT_SQL_MEMSETS, ON_GPU, bytes, memory_kind(detail->target), rank,
                  gpu, graph);
    else
        gt_insert(to->database, GT_SQL_GRAPHS, ON_GPU, graph, rank, gpu);
#undef ON_GPU
}

/* As by Nsight Systems, a migration is a copy of context and stream 0. */
void gt_add_paging(gt_rows *to, const gt_event *event)
{
    const gt_paging_row *row = &event->paging;
    gt_cell process = gt_number(gt_global_pid(&to->ids, row->pid));
    gt_cell device = gt_device_id(&to->ids, (int32_t)row->device), gpu = gt_number(row->device);
    gt_cell address = gt_number((int64_t)row->address), amount = gt_number((int64_t)row->amount);
    gt_cell rank = gt_number(event->rank), zero = gt_number(0), none = {0};
    if (row->kind == GT_PAGING_CPU_FAULT)
        gt_insert(to->database, GT_SQL_CPU_FAULTS, gt_number(event->start_ns), process, address,
                  rank);
    else if (row->kind == GT_PAGING_GPU_FAULT)
        gt_insert(to->database, GT_SQL_GPU_FAULTS, GT_START_AND_END(event), process, device,
                  address, amount, rank, gpu);
    else
        gt_insert(to->database, GT_SQL_COPIES, GT_START_AND_END(event), device, zero, none, zero,
                  none, process, amount, gt_number(FIRST_MIGRATION + row->kind),
                  memory_kind(GT_SPACE_UNKNOWN), memory_kind(GT_SPACE_UNKNOWN),
                  gt_number(row->reason), address, rank, gpu, none);
}

void gt_add_allocation(gt_rows *to, const gt_event *event)
{
    const gt_allocation_row *row = &event->allocation;
    bool is_on_gpu = !gt_space_is_on_host(row->space);
    gt_insert(to->database, GT_SQL_ALLOCATIONS, gt_number(event->start_ns),
              gt_number(gt_global_pid(&to->ids, row->pid)),
              is_on_gpu ? gt_device_id(&to->ids, (int32_t)row->device) : (gt_cell){0},
              gt_number((int64_t)row->address), gt_number((int64_t)row->bytes),
              memory_kind(row->space), gt_number(row->is_free != 0), gt_number(event->rank),
              gt_number_if(is_on_gpu, row->device));
}
