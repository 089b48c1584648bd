/* A rank's allocations, and the faults and migrations of its unified memory, for the timeline. */
#include "merge/rank.h"

/* The driver begins to migrate within microseconds. A fault that has seen no migration by this
 * time was the first touch of a page, and a later migration is another fault's. */
#define FAULT_PATIENCE (2 * GT_MS)

/* After a migration the driver maps the pages, which CUPTI does not report and which takes several
 * times as long. A fault that follows this soon is taken to mark the end of that. */
#define MAPPING_TIME (200 * GT_US)

/* A fault holds up its thread, so there are never more at once. */
enum { MOST_OPEN_FAULTS = 1024 };

typedef GT_VECTOR(gt_paging_row) fault_list;

static uint32_t ordinal_of(uint32_t device)
{
    return device & 0xffff;
}

static bool serves(const gt_paging_row *migration, const gt_paging_row *fault)
{
    return migration->kind == GT_PAGING_TO_HOST && migration->pid == fault->pid &&
           fault->address - migration->address < migration->amount;
}

/* Lengthens the fault by what `next` shows. False once nothing later can. */
static bool follow_fault(gt_paging_row *fault, const gt_paging_row *next)
{
    int64_t since_ns = next->start_ns - fault->start_ns;
    if (!fault->duration_ns) {
        if (since_ns <= FAULT_PATIENCE && serves(next, fault))
            fault->duration_ns = since_ns + next->duration_ns;
        return since_ns <= FAULT_PATIENCE;
    }
    if (since_ns - fault->duration_ns > MAPPING_TIME)
        return false;
    if (next->kind != GT_PAGING_CPU_FAULT || next->pid != fault->pid)
        return true;
    fault->duration_ns = gt_max(fault->duration_ns, since_ns);
    return false;
}

/* `next` is NULL at the end. */
static void settle_faults(fault_list *open, const gt_paging_row *next, gt_sorter *sorted)
{
    size_t kept = 0;
    for (size_t i = 0; i < open->count; i++) {
        gt_paging_row fault = open->items[i];
        if (next && follow_fault(&fault, next))
            open->items[kept++] = fault;
        else
            gt_sorter_add(sorted, &fault);
    }
    open->count = kept;
}

static void write_paging(gt_rank_writer *writer)
{
    gt_sorter *events = gt_sorter_create(sizeof(gt_paging_row), 1, GT_SORTER_MEMORY);
    gt_cursor rows = gt_cursor_all(writer->source, GT_PAGING);
    for (const gt_paging_row *from; (from = gt_cursor_next(&rows));) {
        gt_span span = gt_rank_span(writer, from->start_ns, from->duration_ns);
        gt_paging_row row = *from;
        row.start_ns = span.start_ns;
        row.duration_ns = span.duration_ns;
        row.device = ordinal_of(from->device);
        gt_sorter_add(events, &row);
    }
    gt_sorter *sorted = gt_sorter_create(sizeof(gt_paging_row), 1, GT_SORTER_MEMORY);
    fault_list open = {0};
    for (const gt_paging_row *row = gt_sorter_first(events); row; row = gt_sorter_next(events)) {
        settle_faults(&open, open.count < MOST_OPEN_FAULTS ? row : NULL, sorted);
        if (row->kind == GT_PAGING_CPU_FAULT) {
            gt_push(&open, *row);
            open.items[open.count - 1].duration_ns = 0;
        } else {
            gt_sorter_add(sorted, row);
        }
    }
    settle_faults(&open, NULL, sorted);
    free(open.items);
    gt_sorter_free(events);
    writer->row.paging = gt_share_add_sorted(writer->share, GT_PAGING, sorted);
}

static void write_allocations(gt_rank_writer *writer)
{
    gt_sorter *sorted = gt_sorter_create(sizeof(gt_allocation_row), 1, GT_SORTER_MEMORY);
    gt_cursor rows = gt_cursor_all(writer->source, GT_ALLOCATIONS);
    for (const gt_allocation_row *from; (from = gt_cursor_next(&rows));) {
        gt_allocation_row row = *from;
        row.time_ns = gt_job_time(writer->job, writer->input, from->time_ns);
        row.device = ordinal_of(from->device);
        gt_sorter_add(sorted, &row);
    }
    writer->row.allocations = gt_share_add_sorted(writer->share, GT_ALLOCATIONS, sorted);
}

void gt_rank_write_memory(gt_rank_writer *writer)
{
    write_paging(writer);
    write_allocations(writer);
    writer->row.events += writer->row.paging.count + writer->row.allocations.count;
}
