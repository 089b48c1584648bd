#include "trace/schema.h"

#include "util/memory.h"

/* clang-format off */
#define TYPE_OF(value) _Generic(value, int32_t: GT_SIGNED, int64_t: GT_SIGNED, double: GT_REAL, \
                                default: GT_UNSIGNED)
#define COLUMN(field, is_optional) {#field, offsetof(ROW, field), sizeof(((ROW *)0)->field), \
                                    TYPE_OF(((ROW *)0)->field), is_optional}
#define C(field) COLUMN(field, false)
#define OPTIONAL(field) COLUMN(field, true)
#define PAIR(field, is_optional) \
    {#field "_first", offsetof(ROW, field), 8, GT_UNSIGNED, is_optional}, \
    {#field "_count", offsetof(ROW, field) + 8, 8, GT_UNSIGNED, is_optional}
#define EXTENT(field) PAIR(field, false)
#define OPTIONAL_EXTENT(field) PAIR(field, true)
#define D(field) {#field, offsetof(ROW, detail.field), sizeof(((ROW *)0)->detail.field), \
                  TYPE_OF(((ROW *)0)->detail.field), true}
#define GPU_DETAIL D(grid_x), D(grid_y), D(grid_z), D(block_x), D(block_y), D(block_z), \
                   D(registers), D(static_shared), D(dynamic_shared), D(graph), \
                   D(green_context), D(source), D(target), D(shared_carveout), \
                   D(multiprocessors), D(clustered_blocks)

/* Journals store columns in this order: add at the end, as OPTIONAL. */
static const gt_column strings[] = {{"end", 0, 8, GT_UNSIGNED, false}};
static const gt_column text[] = {{"byte", 0, 1, GT_UNSIGNED, false}};

#define ROW gt_mpi_call_row
static const gt_column mpi_calls[] = {
    C(start_ns), C(duration_ns), C(thread), C(name), C(kind), OPTIONAL(stack)};
#undef ROW
#define ROW gt_mpi_polls_row
static const gt_column mpi_polls[] = {C(call), C(count), C(pause_ns)};
#undef ROW
#define ROW gt_mpi_op_row
static const gt_column mpi_ops[] = {
    C(call), C(serial), C(bytes), C(comm), C(peer), C(tag), C(op), OPTIONAL(memory)};
#undef ROW
#define ROW gt_mpi_skip_row
static const gt_column mpi_skips[] = {
    C(first_ns), C(last_ns), C(count), C(serial), C(comm), C(peer), C(tag), C(op)};
#undef ROW
#define ROW gt_comm_row
static const gt_column comms[] = {C(id), C(size), C(rank), OPTIONAL(kind)};
#undef ROW
#define ROW gt_comm_name_row
static const gt_column comm_names[] = {C(comm), C(name)};
#undef ROW
#define ROW gt_neighbour_row
static const gt_column neighbours[] = {C(comm), C(peer)};
#undef ROW
#define ROW gt_member_row
static const gt_column members[] = {C(comm), C(first), C(stride), C(count)};
#undef ROW
#define ROW gt_cuda_call_row
static const gt_column cuda_calls[] = {
    C(start_ns), C(duration_ns), C(correlation), C(thread), C(name), C(kind), C(submits),
    OPTIONAL(result), OPTIONAL(polls), OPTIONAL(pause_ns), OPTIONAL(stack)};
#undef ROW
#define ROW gt_gpu_row
static const gt_column gpu[] = {
    C(start_ns), C(duration_ns), C(correlation), C(bytes), C(device), C(context), C(stream),
    C(name), C(symbol), C(kind), GPU_DETAIL};
#undef ROW
#define ROW gt_paging_row
static const gt_column paging[] = {
    C(start_ns), C(duration_ns), C(address), C(amount), C(device), C(pid), C(kind), C(reason)};
#undef ROW
#define ROW gt_allocation_row
static const gt_column allocations[] = {
    C(time_ns), C(address), C(bytes), C(device), C(pid), C(space), C(is_free)};
#undef ROW
#define ROW gt_nvtx_row
static const gt_column nvtx[] = {
    C(time_ns), C(serial), C(thread), C(name), C(domain), C(action), OPTIONAL(category),
    OPTIONAL(colour)};
#undef ROW
#define ROW gt_field_row
static const gt_column nvtx_fields[] = {C(serial), C(integer), C(real), C(name), C(text), C(type)};
static const gt_column range_fields[] = {C(integer), C(real), C(name), C(text), C(type)};
#undef ROW
#define ROW gt_category_row
static const gt_column categories[] = {C(domain), C(category), C(name)};
#undef ROW
#define ROW gt_stall_row
static const gt_column stalls[] = {C(start_ns), C(duration_ns), C(thread), C(name), OPTIONAL(kind)};
#undef ROW
#define ROW gt_hole_row
static const gt_column holes[] = {C(start_ns), C(duration_ns), C(count), OPTIONAL(correlation)};
#undef ROW
#define ROW gt_open_call_row
static const gt_column open_calls[] = {C(seen_ns), C(start_ns), C(thread), C(name), OPTIONAL(stack)};
#undef ROW
#define ROW gt_open_op_row
static const gt_column open_ops[] = {
    C(seen_ns), C(start_ns), C(serial), C(thread), C(comm), C(peer), C(tag), C(op), C(is_request),
    C(manner)};
#undef ROW
#define ROW gt_nccl_skip_row
static const gt_column nccl_skips[] = {C(time_ns), C(comm), C(count), C(peer), C(op)};
#undef ROW
#define ROW gt_thread_row
static const gt_column threads[] = {C(pid), C(tid), OPTIONAL(os_name), OPTIONAL(priority)};
#undef ROW
#define ROW gt_thread_name_row
static const gt_column thread_names[] = {C(thread), C(name)};
#undef ROW
#define ROW gt_device_row
static const gt_column devices[] = {C(device), C(ordinal), C(uuid), C(name)};
#undef ROW
#define ROW gt_clock_row
static const gt_column readings[] = {C(time_ns), C(realtime_ns)};
#undef ROW
#define ROW gt_raw_stack_row
static const gt_column raw_stacks[] = {C(caller), C(location)};
#undef ROW
#define ROW gt_location_row
static const gt_column locations[] = {C(offset), C(module)};
#undef ROW
#define ROW gt_frame_row
static const gt_column frames[] = {C(location), C(function), C(file), C(line)};
#undef ROW
#define ROW gt_sample_row
static const gt_column samples[] = {C(time_ns), C(period_ns), C(thread), C(stack)};
#undef ROW
#define ROW gt_descheduled_row
static const gt_column descheduled[] = {
    C(start_ns), C(duration_ns), C(thread), C(cpu), C(is_preempted)};
#undef ROW
#define ROW gt_host_call_row
static const gt_column host_calls[] = {
    C(start_ns), C(duration_ns), C(thread), C(name), C(stack), C(kind)};
#undef ROW
#define ROW gt_reading_row
static const gt_column meter_readings[] = {C(time_ns), C(value), C(device), C(meter)};
#undef ROW
#define ROW gt_placement_row
static const gt_column placements[] = {
    C(rank), C(pid), C(collectors), C(gpu), C(cpus), C(cores), C(nodes)};
#undef ROW
#define ROW gt_device_limits_row
static const gt_column device_limits[] = {
    C(device), C(major), C(minor), C(multiprocessors), C(warps), C(blocks), C(registers),
    C(shared_bytes)};
#undef ROW
#define ROW gt_kernel_metrics_row
static const gt_column kernel_metrics[] = {
    C(start_ns), C(duration_ns), C(correlation), C(compute_pct), C(memory_pct), C(dram_pct),
    C(occupancy_pct)};
#undef ROW

#define ROW gt_stack_row
static const gt_column stacks[] = {
    C(offset), C(caller), C(module), C(function), C(file), C(line), C(is_inlined)};
#undef ROW
#define ROW gt_counter_row
static const gt_column counters[] = {C(host), C(device), C(meter), EXTENT(values)};
#undef ROW
#define ROW gt_counter_value_row
static const gt_column counter_values[] = {C(time_ns), C(value)};
#undef ROW
#define ROW gt_rank_row
static const gt_column ranks[] = {
    C(rank), C(pid), C(host), C(command), C(ended), C(collectors), C(open_call), C(gpu_note),
    C(mpi_note), C(start_ns), C(end_ns), C(init_ns), C(finalize_ns), C(gpu_start_ns),
    C(gpu_end_ns), C(events), C(lost), C(offset_ns), C(error_ns), C(drift_ppm), C(sync_method),
    C(mpi_state), EXTENT(calls), EXTENT(ranges), EXTENT(work), EXTENT(queue), EXTENT(unknown),
    EXTENT(threads), EXTENT(gpus), OPTIONAL(capture_note), OPTIONAL(requested),
    OPTIONAL(cuda_extras), OPTIONAL_EXTENT(paging), OPTIONAL_EXTENT(allocations),
    OPTIONAL(nvtx_filtered), OPTIONAL(notes), OPTIONAL_EXTENT(stacks), OPTIONAL_EXTENT(samples),
    OPTIONAL_EXTENT(descheduled), OPTIONAL_EXTENT(openmp), OPTIONAL_EXTENT(device_limits),
    OPTIONAL_EXTENT(kernel_metrics)};
#undef ROW
#define ROW gt_call_row
static const gt_column calls[] = {
    C(start_ns), C(duration_ns), C(wait_ns), C(pause_ns), C(wait_error_ns), C(count),
    C(correlation), C(thread), C(name), C(late_rank), C(cause), C(pattern), C(is_fold),
    OPTIONAL(memory), OPTIONAL(comm), OPTIONAL(bytes), OPTIONAL(result), OPTIONAL(role),
    OPTIONAL(send_peer), OPTIONAL(send_tag), OPTIONAL(recv_peer), OPTIONAL(recv_tag),
    OPTIONAL(send_bytes), OPTIONAL(recv_bytes), OPTIONAL(beyond_ns), OPTIONAL(stack),
    OPTIONAL(os_kind)};
#undef ROW
#define ROW gt_range_row
static const gt_column ranges[] = {
    C(start_ns), C(duration_ns), C(thread), C(name), C(domain), C(label), C(style),
    OPTIONAL(ending), OPTIONAL(category), OPTIONAL(category_name), OPTIONAL(colour),
    OPTIONAL_EXTENT(fields)};
#undef ROW
#define ROW gt_work_row
static const gt_column work[] = {
    C(start_ns), C(duration_ns), C(correlation), C(bytes), C(gpu), C(context), C(stream),
    C(thread), C(name), C(symbol), C(kind), C(is_comm), GPU_DETAIL, OPTIONAL(call_start_ns),
    OPTIONAL(call_duration_ns), OPTIONAL(call), OPTIONAL(wait_ns), OPTIONAL(wait_error_ns),
    OPTIONAL(late_rank)};
#undef ROW
#define ROW gt_queue_row
static const gt_column queue[] = {C(start_ns), C(duration_ns), C(gpu)};
#undef ROW
#define ROW gt_unknown_row
static const gt_column unknown[] = {C(start_ns), C(duration_ns), OPTIONAL(is_capture_off)};
#undef ROW
#define ROW gt_span
static const gt_column spans[] = {C(start_ns), C(duration_ns)};
#undef ROW
#define ROW gt_rank_thread_row
static const gt_column rank_threads[] = {
    C(pid), C(tid), C(name), OPTIONAL(os_name), OPTIONAL(priority)};
#undef ROW
#define ROW gt_rank_gpu_row
static const gt_column rank_gpus[] = {C(ordinal), C(device), C(operations)};
#undef ROW
#define ROW gt_job_device_row
static const gt_column job_devices[] = {C(host), C(uuid), C(name), EXTENT(busy)};
#undef ROW
#define ROW gt_message_row
static const gt_column messages[] = {
    C(start_ns), C(duration_ns), C(bytes), C(comm), C(sender), C(receiver), C(tag), C(state),
    OPTIONAL(posted_ns), OPTIONAL(sent_ns), OPTIONAL(send_ns), OPTIONAL(receive_ns)};
#undef ROW
#define ROW gt_collective_row
static const gt_column collectives[] = {
    C(start_ns), C(duration_ns), C(group), C(comm), C(rank), C(gives), C(takes), C(synchronises),
    C(on_gpu)};
#undef ROW
#define ROW gt_blocked_row
static const gt_column blocked[] = {
    C(start_ns), C(duration_ns), C(rank), C(thread), C(name), C(comm), C(waits_for), C(note),
    C(state), C(needs_all), C(is_certain), C(has_others)};
#undef ROW

#define TABLE(formats, name, timing, row, columns) \
    {name, formats, timing, sizeof(row), columns, GT_COUNT(columns)}
#define BOTH(...) TABLE(GT_FORMAT_TRACE | GT_FORMAT_TIMELINE, __VA_ARGS__)
#define TRACE(...) TABLE(GT_FORMAT_TRACE, __VA_ARGS__)
#define TIMELINE(...) TABLE(GT_FORMAT_TIMELINE, __VA_ARGS__)

const gt_schema gt_schemas[GT_TABLE_COUNT] = {
    [GT_STRINGS]              = BOTH("strings", GT_UNTIMED, uint64_t, strings),
    [GT_TEXT]                 = BOTH("text", GT_UNTIMED, uint8_t, text),
    [GT_PAGING]               = BOTH("paging", GT_SPANS, gt_paging_row, paging),
    [GT_ALLOCATIONS]          = BOTH("allocations", GT_INSTANTS, gt_allocation_row, allocations),
    [GT_SAMPLES]              = BOTH("samples", GT_INSTANTS, gt_sample_row, samples),
    [GT_DESCHEDULED]          = BOTH("descheduled", GT_SPANS, gt_descheduled_row, descheduled),
    [GT_OPENMP]               = BOTH("openmp", GT_SPANS, gt_host_call_row, host_calls),
    [GT_PLACEMENTS]           = BOTH("placements", GT_UNTIMED, gt_placement_row, placements),
    [GT_DEVICE_LIMITS]        = BOTH("device_limits", GT_UNTIMED, gt_device_limits_row,
                                     device_limits),
    [GT_KERNEL_METRICS]       = BOTH("kernel_metrics", GT_SPANS, gt_kernel_metrics_row,
                                     kernel_metrics),
    [GT_TRACE_MPI_CALLS]      = TRACE("mpi_calls", GT_SPANS, gt_mpi_call_row, mpi_calls),
    [GT_TRACE_MPI_POLLS]      = TRACE("mpi_polls", GT_UNTIMED, gt_mpi_polls_row, mpi_polls),
    [GT_TRACE_MPI_OPS]        = TRACE("mpi_ops", GT_UNTIMED, gt_mpi_op_row, mpi_ops),
    [GT_TRACE_MPI_SKIPS]      = TRACE("mpi_skips", GT_UNTIMED, gt_mpi_skip_row, mpi_skips),
    [GT_TRACE_COMMS]          = TRACE("comms", GT_UNTIMED, gt_comm_row, comms),
    [GT_TRACE_MEMBERS]        = TRACE("comm_members", GT_UNTIMED, gt_member_row, members),
    [GT_TRACE_COMM_NAMES]     = TRACE("comm_names", GT_UNTIMED, gt_comm_name_row, comm_names),
    [GT_TRACE_NEIGHBOURS]     = TRACE("comm_neighbours", GT_UNTIMED, gt_neighbour_row, neighbours),
    [GT_TRACE_CUDA_CALLS]     = TRACE("cuda_calls", GT_SPANS, gt_cuda_call_row, cuda_calls),
    [GT_TRACE_GPU]            = TRACE("gpu", GT_SPANS, gt_gpu_row, gpu),
    [GT_TRACE_NVTX]           = TRACE("nvtx", GT_INSTANTS, gt_nvtx_row, nvtx),
    [GT_TRACE_FIELDS]         = TRACE("nvtx_fields", GT_UNTIMED, gt_field_row, nvtx_fields),
    [GT_TRACE_CATEGORIES]     = TRACE("nvtx_categories", GT_UNTIMED, gt_category_row, categories),
    [GT_TRACE_STALLS]         = TRACE("stalls", GT_SPANS, gt_stall_row, stalls),
    [GT_TRACE_HOLES]          = TRACE("holes", GT_SPANS, gt_hole_row, holes),
    [GT_TRACE_CAPTURE_GAPS]   = TRACE("capture_gaps", GT_SPANS, gt_span, spans),
    [GT_TRACE_OPEN_CALLS]     = TRACE("open_calls", GT_INSTANTS, gt_open_call_row, open_calls),
    [GT_TRACE_OPEN_OPS]       = TRACE("open_ops", GT_INSTANTS, gt_open_op_row, open_ops),
    [GT_TRACE_NCCL_SKIPS]     = TRACE("nccl_skips", GT_INSTANTS, gt_nccl_skip_row, nccl_skips),
    [GT_TRACE_THREADS]        = TRACE("threads", GT_UNTIMED, gt_thread_row, threads),
    [GT_TRACE_THREAD_NAMES]   = TRACE("thread_names", GT_UNTIMED, gt_thread_name_row, thread_names),
    [GT_TRACE_DEVICES]        = TRACE("devices", GT_UNTIMED, gt_device_row, devices),
    [GT_TRACE_CLOCK]          = TRACE("clock", GT_UNTIMED, gt_clock_row, readings),
    [GT_TRACE_STACKS]         = TRACE("stacks", GT_UNTIMED, gt_raw_stack_row, raw_stacks),
    [GT_TRACE_LOCATIONS]      = TRACE("locations", GT_UNTIMED, gt_location_row, locations),
    [GT_TRACE_FRAMES]         = TRACE("frames", GT_UNTIMED, gt_frame_row, frames),
    [GT_TRACE_OS_CALLS]       = TRACE("os_calls", GT_SPANS, gt_host_call_row, host_calls),
    [GT_TRACE_READINGS]       = TRACE("readings", GT_INSTANTS, gt_reading_row, meter_readings),
    [GT_TIMELINE_RANKS]       = TIMELINE("ranks", GT_UNTIMED, gt_rank_row, ranks),
    [GT_TIMELINE_CALLS]       = TIMELINE("calls", GT_SPANS, gt_call_row, calls),
    [GT_TIMELINE_RANGES]      = TIMELINE("ranges", GT_SPANS, gt_range_row, ranges),
    [GT_TIMELINE_FIELDS]      = TIMELINE("range_fields", GT_UNTIMED, gt_field_row, range_fields),
    [GT_TIMELINE_WORK]        = TIMELINE("work", GT_SPANS, gt_work_row, work),
    [GT_TIMELINE_QUEUE]       = TIMELINE("queue", GT_SPANS, gt_queue_row, queue),
    [GT_TIMELINE_UNKNOWN]     = TIMELINE("unknown", GT_SPANS, gt_unknown_row, unknown),
    [GT_TIMELINE_THREADS]     = TIMELINE("threads", GT_UNTIMED, gt_rank_thread_row, rank_threads),
    [GT_TIMELINE_GPUS]        = TIMELINE("gpus", GT_UNTIMED, gt_rank_gpu_row, rank_gpus),
    [GT_TIMELINE_DEVICES]     = TIMELINE("devices", GT_UNTIMED, gt_job_device_row, job_devices),
    [GT_TIMELINE_DEVICE_BUSY] = TIMELINE("device_busy", GT_SPANS, gt_span, spans),
    [GT_TIMELINE_MESSAGES]    = TIMELINE("messages", GT_SPANS, gt_message_row, messages),
    [GT_TIMELINE_COLLECTIVES] = TIMELINE("collectives", GT_SPANS, gt_collective_row, collectives),
    [GT_TIMELINE_BLOCKED]     = TIMELINE("blocked", GT_SPANS, gt_blocked_row, blocked),
    [GT_TIMELINE_STACKS]      = TIMELINE("stacks", GT_UNTIMED, gt_stack_row, stacks),
    [GT_TIMELINE_COUNTERS]    = TIMELINE("counters", GT_UNTIMED, gt_counter_row, counters),
    [GT_TIMELINE_COUNTER_VALUES] = TIMELINE("counter_values", GT_INSTANTS, gt_counter_value_row,
                                            counter_values),
};
/* clang-format on */

_Static_assert(GT_COUNT(ranks) <= GT_MAX_COLUMNS, "the widest table must fit");

const char *gt_format_name(gt_file_format format)
{
    return format == GT_FORMAT_TRACE ? "gtwrap-trace" : "gtwrap-timeline";
}
