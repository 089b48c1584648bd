#include "merge/renumber.h"

#include "util/memory.h"

typedef enum { STRING, DEVICE, ROW, ROWS_IF_ANY } reference_kind;

typedef struct {
    gt_table table;
    reference_kind kind;
    size_t offset;
    gt_table target;
} reference;

/* clang-format off */
#define S(table, type, field) {table, STRING, offsetof(type, field), GT_STRINGS}
#define S2(table, type, a, b) S(table, type, a), S(table, type, b)
#define S3(table, type, a, b, c) S2(table, type, a, b), S(table, type, c)
#define S4(table, type, a, b, c, d) S2(table, type, a, b), S2(table, type, c, d)
#define OWN(field, target) {GT_TIMELINE_RANKS, ROW, offsetof(gt_rank_row, field), target}

/* Every column of a timeline that names a text, or a row other than from its rank's first. */
static const reference references[] = {
    OWN(calls, GT_TIMELINE_CALLS), OWN(ranges, GT_TIMELINE_RANGES), OWN(work, GT_TIMELINE_WORK),
    OWN(queue, GT_TIMELINE_QUEUE), OWN(unknown, GT_TIMELINE_UNKNOWN), OWN(gpus, GT_TIMELINE_GPUS),
    OWN(threads, GT_TIMELINE_THREADS), OWN(paging, GT_PAGING), OWN(allocations, GT_ALLOCATIONS),
    OWN(stacks, GT_TIMELINE_STACKS), OWN(samples, GT_SAMPLES), OWN(descheduled, GT_DESCHEDULED),
    OWN(openmp, GT_OPENMP), OWN(device_limits, GT_DEVICE_LIMITS),
    OWN(kernel_metrics, GT_KERNEL_METRICS),
    S4(GT_TIMELINE_RANKS, gt_rank_row, host, command, ended, collectors),
    S3(GT_TIMELINE_RANKS, gt_rank_row, open_call, gpu_note, mpi_note),
    S3(GT_TIMELINE_RANKS, gt_rank_row, capture_note, requested, notes),
    S2(GT_TIMELINE_CALLS, gt_call_row, name, comm),
    S4(GT_TIMELINE_RANGES, gt_range_row, name, domain, label, category_name),
    S2(GT_TIMELINE_FIELDS, gt_field_row, name, text),
    S3(GT_TIMELINE_WORK, gt_work_row, name, symbol, call),
    S2(GT_TIMELINE_THREADS, gt_rank_thread_row, name, os_name),
    S3(GT_TIMELINE_DEVICES, gt_job_device_row, host, uuid, name),
    S4(GT_TIMELINE_BLOCKED, gt_blocked_row, name, comm, waits_for, note),
    S3(GT_TIMELINE_STACKS, gt_stack_row, module, function, file),
    S2(GT_TIMELINE_COUNTERS, gt_counter_row, host, device),
    S4(GT_PLACEMENTS, gt_placement_row, gpu, cpus, cores, nodes),
    S(GT_OPENMP, gt_host_call_row, name),
    {GT_TIMELINE_GPUS, DEVICE, offsetof(gt_rank_gpu_row, device), GT_TIMELINE_DEVICES},
    {GT_TIMELINE_RANGES, ROWS_IF_ANY, offsetof(gt_range_row, fields), GT_TIMELINE_FIELDS},
    {GT_TIMELINE_DEVICES, ROW, offsetof(gt_job_device_row, busy), GT_TIMELINE_DEVICE_BUSY},
    {GT_TIMELINE_COUNTERS, ROW, offsetof(gt_counter_row, values), GT_TIMELINE_COUNTER_VALUES},
    {GT_TIMELINE_COLLECTIVES, ROW, offsetof(gt_collective_row, group), GT_TIMELINE_COLLECTIVES}};
/* clang-format on */

static void renumber_column(const gt_renumbering *numbers, const reference *column, char *rows,
                            size_t count)
{
    size_t row_size = gt_schemas[column->table].row_size;
    const uint32_t *names = column->kind == STRING ? numbers->strings : numbers->devices;
    for (char *at = rows + column->offset; count--; at += row_size)
        if (column->kind == STRING || column->kind == DEVICE)
            *(uint32_t *)at = names[*(uint32_t *)at];
        else if (column->kind == ROW || ((gt_extent *)at)->count)
            *(uint64_t *)at += numbers->shifts[column->target];
}

void gt_renumber(const gt_renumbering *numbers, gt_table table, void *rows, size_t count)
{
    for (size_t i = 0; i < GT_COUNT(references); i++)
        if (references[i].table == table)
            renumber_column(numbers, &references[i], rows, count);
}
