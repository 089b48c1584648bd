#include "trace/constraints.h"

#include "trace/capacity.h"

/* Kinds that the merge passes over have no constraint, so that a later version may add some. */

/* clang-format off */
#define IS(kind, field, ...) \
    {GT_IS_##kind, offsetof(ROW, field), sizeof(((ROW *)0)->field), __VA_ARGS__}
#define WITHIN(field, from, to) IS(WITHIN, field, .low = (from), .high = (to))
#define UP_TO(field, last) WITHIN(field, 0, last)
#define BELOW(field, count) UP_TO(field, (count) - 1)
#define FLAG(field) UP_TO(field, 1)
#define AMOUNT(field) UP_TO(field, INT64_C(1) << 56)
#define BYTES(field) WITHIN(field, GT_UNKNOWN, INT64_MAX)
#define RANK(field, from) WITHIN(field, from, GT_MOST_RANKS - 1)
#define TIME(field) IS(TIME, field, .low = 0)
#define LENGTH(field, from) IS(LENGTH, field, .low = (from))
#define PART(field, from) IS(PART, field, .low = (from))
#define TEXT(field) IS(TEXT, field, .table = GT_STRINGS)
#define ROW_OF(field, of) IS(ROW, field, .table = (of))
#define EXTENT(field, of, most) IS(EXTENT, field, .high = (most), .table = (of))
#define SPAN TIME(start_ns), LENGTH(duration_ns, 0)
/* In a timeline these two stand for its own tables of the same names. */
#define THREAD(field) ROW_OF(field, GT_TRACE_THREADS)
#define STACK(field) IS(STACK, field, .table = GT_TRACE_STACKS)
#define CALLER(field) IS(CALLER, field, .low = 0)
#define COMM(field) ROW_OF(field, GT_TRACE_COMMS)
#define LAUNCH(field) WITHIN(detail.field, GT_UNKNOWN, INT32_MAX)
#define GPU_DETAIL LAUNCH(grid_x), LAUNCH(grid_y), LAUNCH(grid_z), LAUNCH(block_x), \
                   LAUNCH(block_y), LAUNCH(block_z), LAUNCH(registers), LAUNCH(static_shared), \
                   LAUNCH(dynamic_shared), BELOW(detail.source, GT_SPACE_COUNT), \
                   BELOW(detail.target, GT_SPACE_COUNT)
#define COLUMNS(...) .columns = (const gt_constraint[]){__VA_ARGS__, {0}}
#define OWNED_BY(table, row, extent) .owner = (table), .extent_offset = offsetof(row, extent)
#define OF_RANK(extent) OWNED_BY(GT_TIMELINE_RANKS, gt_rank_row, extent)

const gt_table_constraints gt_constraints[GT_TABLE_COUNT] = {
    [GT_STRINGS] = {.most_rows = GT_MOST_LISTED},
    [GT_TEXT] = {.most_rows = GT_MOST_TEXT},
#define ROW gt_paging_row
    [GT_PAGING] = {COLUMNS(SPAN, AMOUNT(amount), BELOW(kind, GT_PAGING_KINDS)), OF_RANK(paging)},
#undef ROW
#define ROW gt_allocation_row
    [GT_ALLOCATIONS] = {COLUMNS(TIME(time_ns), AMOUNT(bytes), BELOW(space, GT_SPACE_COUNT)),
                        OF_RANK(allocations)},
#undef ROW
#define ROW gt_sample_row
    [GT_SAMPLES] = {COLUMNS(TIME(time_ns), LENGTH(period_ns, 0), THREAD(thread), STACK(stack)),
                    OF_RANK(samples)},
#undef ROW
#define ROW gt_descheduled_row
    [GT_DESCHEDULED] = {COLUMNS(SPAN, THREAD(thread), FLAG(is_preempted)), OF_RANK(descheduled)},
#undef ROW
#define ROW gt_host_call_row
    [GT_OPENMP] = {COLUMNS(SPAN, THREAD(thread), TEXT(name), STACK(stack),
                           UP_TO(kind, GT_OPENMP_WAIT)), OF_RANK(openmp)},
    [GT_TRACE_OS_CALLS] = {COLUMNS(SPAN, THREAD(thread), TEXT(name), STACK(stack),
                                   UP_TO(kind, GT_OS_LOCK))},
#undef ROW
#define ROW gt_placement_row
    [GT_PLACEMENTS] = {COLUMNS(RANK(rank, -1), TEXT(gpu), TEXT(cpus), TEXT(cores), TEXT(nodes))},
#undef ROW
#define ROW gt_device_limits_row
    [GT_DEVICE_LIMITS] = {COLUMNS(UP_TO(multiprocessors, 1 << 16), UP_TO(warps, 1 << 16),
                                  UP_TO(blocks, 1 << 16), UP_TO(registers, 1 << 24),
                                  UP_TO(shared_bytes, 1 << 28)), OF_RANK(device_limits)},
#undef ROW
#define ROW gt_kernel_metrics_row
    [GT_KERNEL_METRICS] = {COLUMNS(SPAN), OF_RANK(kernel_metrics)},
#undef ROW

#define ROW gt_mpi_call_row
    [GT_TRACE_MPI_CALLS] = {COLUMNS(SPAN, THREAD(thread), TEXT(name), STACK(stack))},
#undef ROW
#define ROW gt_mpi_polls_row
    [GT_TRACE_MPI_POLLS] = {COLUMNS(AMOUNT(count))},
#undef ROW
#define ROW gt_mpi_op_row
    [GT_TRACE_MPI_OPS] = {COLUMNS(BYTES(bytes), COMM(comm), RANK(peer, GT_NOBODY))},
#undef ROW
#define ROW gt_mpi_skip_row
    [GT_TRACE_MPI_SKIPS] = {COLUMNS(TIME(first_ns), TIME(last_ns), AMOUNT(count), COMM(comm),
                                    RANK(peer, GT_NOBODY))},
#undef ROW
#define ROW gt_comm_row
    [GT_TRACE_COMMS] = {COLUMNS(UP_TO(size, GT_MOST_RANKS), RANK(rank, -1)), GT_MOST_LISTED},
#undef ROW
#define ROW gt_member_row
    [GT_TRACE_MEMBERS] = {COLUMNS(COMM(comm), RANK(first, GT_NOBODY), RANK(stride, -GT_MOST_RANKS),
                                  UP_TO(count, GT_MOST_RANKS)), GT_MOST_LISTED},
#undef ROW
#define ROW gt_comm_name_row
    [GT_TRACE_COMM_NAMES] = {COLUMNS(COMM(comm), TEXT(name))},
#undef ROW
#define ROW gt_neighbour_row
    [GT_TRACE_NEIGHBOURS] = {COLUMNS(COMM(comm), RANK(peer, GT_NOBODY)), GT_MOST_LISTED},
#undef ROW
#define ROW gt_cuda_call_row
    [GT_TRACE_CUDA_CALLS] = {COLUMNS(SPAN, THREAD(thread), TEXT(name), AMOUNT(polls),
                                     STACK(stack))},
#undef ROW
#define ROW gt_gpu_row
    [GT_TRACE_GPU] = {COLUMNS(SPAN, AMOUNT(bytes), TEXT(name), TEXT(symbol),
                              UP_TO(kind, GT_GPU_GRAPH), GPU_DETAIL)},
#undef ROW
#define ROW gt_nvtx_row
    [GT_TRACE_NVTX] = {COLUMNS(TIME(time_ns), THREAD(thread), TEXT(name), TEXT(domain),
                               UP_TO(action, GT_NVTX_MARK))},
#undef ROW
#define ROW gt_field_row
    [GT_TRACE_FIELDS] = {COLUMNS(TEXT(name), TEXT(text), UP_TO(type, GT_FIELD_TEXT))},
    [GT_TIMELINE_FIELDS] = {COLUMNS(TEXT(name), TEXT(text), UP_TO(type, GT_FIELD_TEXT))},
#undef ROW
#define ROW gt_category_row
    [GT_TRACE_CATEGORIES] = {COLUMNS(TEXT(domain), TEXT(name)), GT_MOST_LISTED},
#undef ROW
#define ROW gt_stall_row
    [GT_TRACE_STALLS] = {COLUMNS(SPAN, THREAD(thread), TEXT(name))},
#undef ROW
#define ROW gt_hole_row
    [GT_TRACE_HOLES] = {COLUMNS(SPAN, AMOUNT(count)), GT_MOST_LISTED},
#undef ROW
#define ROW gt_span
    [GT_TRACE_CAPTURE_GAPS] = {COLUMNS(SPAN), GT_MOST_LISTED},
    [GT_TIMELINE_DEVICE_BUSY] = {COLUMNS(SPAN),
                                 OWNED_BY(GT_TIMELINE_DEVICES, gt_job_device_row, busy)},
#undef ROW
#define ROW gt_open_call_row
    [GT_TRACE_OPEN_CALLS] = {COLUMNS(TIME(seen_ns), TIME(start_ns), THREAD(thread), TEXT(name),
                                     STACK(stack))},
#undef ROW
#define ROW gt_open_op_row
    [GT_TRACE_OPEN_OPS] = {COLUMNS(TIME(seen_ns), TIME(start_ns), THREAD(thread), COMM(comm),
                                   RANK(peer, GT_NOBODY))},
#undef ROW
#define ROW gt_nccl_skip_row
    [GT_TRACE_NCCL_SKIPS] = {COLUMNS(TIME(time_ns))},
#undef ROW
#define ROW gt_thread_row
    [GT_TRACE_THREADS] = {COLUMNS(TEXT(os_name)), GT_MOST_RANK_THREADS},
#undef ROW
#define ROW gt_thread_name_row
    [GT_TRACE_THREAD_NAMES] = {COLUMNS(THREAD(thread), TEXT(name))},
#undef ROW
#define ROW gt_device_row
    [GT_TRACE_DEVICES] = {COLUMNS(UP_TO(ordinal, UINT16_MAX), TEXT(uuid), TEXT(name)),
                          GT_MOST_RANK_THREADS},
#undef ROW
#define ROW gt_clock_row
    [GT_TRACE_CLOCK] = {COLUMNS(TIME(time_ns)), GT_MOST_LISTED},
#undef ROW
#define ROW gt_raw_stack_row
    [GT_TRACE_STACKS] = {COLUMNS(CALLER(caller), ROW_OF(location, GT_TRACE_LOCATIONS)),
                         GT_MOST_LISTED},
#undef ROW
#define ROW gt_location_row
    [GT_TRACE_LOCATIONS] = {COLUMNS(TEXT(module)), GT_MOST_LISTED},
#undef ROW
#define ROW gt_frame_row
    [GT_TRACE_FRAMES] = {COLUMNS(ROW_OF(location, GT_TRACE_LOCATIONS), TEXT(function), TEXT(file)),
                         GT_MOST_LISTED},
#undef ROW
#define ROW gt_reading_row
    [GT_TRACE_READINGS] = {COLUMNS(TIME(time_ns), TEXT(device))},
#undef ROW

#define ROW gt_rank_row
    [GT_TIMELINE_RANKS] = {
        COLUMNS(RANK(rank, 0), TEXT(host), TEXT(command), TEXT(ended), TEXT(collectors),
                TEXT(open_call), TEXT(gpu_note), TEXT(mpi_note), TEXT(capture_note),
                TEXT(requested), TEXT(notes), LENGTH(start_ns, 0), LENGTH(end_ns, 0),
                TIME(init_ns), TIME(finalize_ns), TIME(gpu_start_ns), TIME(gpu_end_ns),
                AMOUNT(events), WITHIN(offset_ns, -INT64_MAX, INT64_MAX),
                LENGTH(error_ns, GT_UNKNOWN), UP_TO(sync_method, GT_SYNC_REALTIME),
                UP_TO(mpi_state, GT_MPI_NO_PARTNERS),
                EXTENT(threads, GT_TIMELINE_THREADS, GT_MOST_RANK_THREADS),
                EXTENT(gpus, GT_TIMELINE_GPUS, GT_MOST_RANK_GPUS),
                EXTENT(stacks, GT_TIMELINE_STACKS, UINT32_MAX)),
        GT_MOST_RANKS},
#undef ROW
#define ROW gt_call_row
    [GT_TIMELINE_CALLS] = {
        COLUMNS(SPAN, PART(wait_ns, 0), PART(pause_ns, 0), LENGTH(wait_error_ns, GT_UNKNOWN),
                AMOUNT(count), THREAD(thread), TEXT(name), RANK(late_rank, -1),
                BELOW(cause, GT_CAUSE_COUNT), BELOW(pattern, GT_PATTERN_COUNT),
                BELOW(memory, GT_MEMORY_COUNT), TEXT(comm), BELOW(role, GT_ROLE_COUNT),
                UP_TO(os_kind, GT_OS_LOCK), LENGTH(beyond_ns, GT_UNKNOWN), STACK(stack)),
        OF_RANK(calls)},
#undef ROW
#define ROW gt_range_row
    [GT_TIMELINE_RANGES] = {
        COLUMNS(SPAN, THREAD(thread), TEXT(name), TEXT(domain), TEXT(label),
                UP_TO(style, GT_RANGE_MARK), UP_TO(ending, GT_ENDED_NEVER), TEXT(category_name),
                EXTENT(fields, GT_TIMELINE_FIELDS, GT_MOST_LISTED)),
        OF_RANK(ranges)},
#undef ROW
#define ROW gt_work_row
    [GT_TIMELINE_WORK] = {
        COLUMNS(SPAN, AMOUNT(bytes), ROW_OF(gpu, GT_TIMELINE_GPUS),
                IS(ROW, thread, .low = -1, .table = GT_TIMELINE_THREADS), TEXT(name),
                TEXT(symbol), UP_TO(kind, GT_GPU_PREFETCH), GPU_DETAIL, TIME(call_start_ns),
                LENGTH(call_duration_ns, GT_UNKNOWN), TEXT(call), PART(wait_ns, GT_UNKNOWN),
                LENGTH(wait_error_ns, GT_UNKNOWN), RANK(late_rank, -1)),
        OF_RANK(work)},
#undef ROW
#define ROW gt_queue_row
    [GT_TIMELINE_QUEUE] = {COLUMNS(SPAN, ROW_OF(gpu, GT_TIMELINE_GPUS)), OF_RANK(queue)},
#undef ROW
#define ROW gt_unknown_row
    [GT_TIMELINE_UNKNOWN] = {COLUMNS(SPAN), OF_RANK(unknown)},
#undef ROW
#define ROW gt_rank_thread_row
    [GT_TIMELINE_THREADS] = {COLUMNS(TEXT(name), TEXT(os_name)), OF_RANK(threads)},
#undef ROW
#define ROW gt_rank_gpu_row
    [GT_TIMELINE_GPUS] = {COLUMNS(UP_TO(ordinal, UINT16_MAX), ROW_OF(device, GT_TIMELINE_DEVICES),
                                  AMOUNT(operations)), OF_RANK(gpus)},
#undef ROW
#define ROW gt_job_device_row
    [GT_TIMELINE_DEVICES] = {COLUMNS(TEXT(host), TEXT(uuid), TEXT(name)), GT_MOST_LISTED},
#undef ROW
#define ROW gt_message_row
    [GT_TIMELINE_MESSAGES] = {
        COLUMNS(SPAN, BYTES(bytes), RANK(sender, GT_NOBODY), RANK(receiver, GT_NOBODY),
                UP_TO(state, GT_MESSAGE_RECV_ONLY), TIME(posted_ns), TIME(sent_ns),
                LENGTH(send_ns, GT_UNKNOWN), LENGTH(receive_ns, GT_UNKNOWN))},
#undef ROW
#define ROW gt_collective_row
    [GT_TIMELINE_COLLECTIVES] = {COLUMNS(SPAN, RANK(rank, 0))},
#undef ROW
#define ROW gt_blocked_row
    [GT_TIMELINE_BLOCKED] = {COLUMNS(SPAN, RANK(rank, 0), TEXT(name), TEXT(comm), TEXT(waits_for),
                                     TEXT(note), BELOW(state, GT_BLOCKED_STATES)), GT_MOST_LISTED},
#undef ROW
#define ROW gt_stack_row
    [GT_TIMELINE_STACKS] = {COLUMNS(CALLER(caller), TEXT(module), TEXT(function), TEXT(file)),
                            OF_RANK(stacks)},
#undef ROW
#define ROW gt_counter_row
    [GT_TIMELINE_COUNTERS] = {COLUMNS(TEXT(host), TEXT(device)), GT_MOST_LISTED},
#undef ROW
#define ROW gt_counter_value_row
    [GT_TIMELINE_COUNTER_VALUES] = {COLUMNS(TIME(time_ns), UP_TO(value, INT64_MAX)),
                                    OWNED_BY(GT_TIMELINE_COUNTERS, gt_counter_row, values)},
#undef ROW
};
/* clang-format on */
