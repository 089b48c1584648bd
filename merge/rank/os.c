/* A rank's system calls for the timeline, less those that CUDA made. The program has left out those
 * within MPI, but hears of its CUDA calls only later. */
#include "merge/rank.h"

/* A system call, at its middle; or a time in which a thread was in CUDA, at its start. The two come
 * from different clocks, so their ends may cross by a little. */
typedef struct {
    int64_t thread, time_ns;
    int64_t pause_ns; /* of a fold of queries */
    gt_host_call_row row;
    bool is_cuda;
} item;

static void add_cuda_time(gt_sorter *items, uint32_t thread, int64_t start_ns, int64_t duration_ns,
                          int64_t pause_ns)
{
    item cuda = {
        thread, start_ns, pause_ns, {.start_ns = start_ns, .duration_ns = duration_ns}, true};
    gt_sorter_add(items, &cuda);
}

static gt_sorter *sort_by_thread(gt_source *source)
{
    gt_sorter *items = gt_sorter_create(sizeof(item), 2, GT_SORTER_MEMORY);
    gt_cursor rows = gt_cursor_all(source, GT_TRACE_CUDA_CALLS);
    for (const gt_cuda_call_row *call; (call = gt_cursor_next(&rows));)
        add_cuda_time(items, call->thread, call->start_ns, call->duration_ns,
                      call->polls ? call->pause_ns : 0);
    rows = gt_cursor_all(source, GT_TRACE_STALLS);
    for (const gt_stall_row *stall; (stall = gt_cursor_next(&rows));)
        add_cuda_time(items, stall->thread, stall->start_ns, stall->duration_ns, 0);
    rows = gt_cursor_all(source, GT_TRACE_OS_CALLS);
    for (const gt_host_call_row *call; (call = gt_cursor_next(&rows));)
        gt_sorter_add(
            items, &(item){call->thread, call->start_ns + call->duration_ns / 2, 0, *call, false});
    return items;
}

static int64_t end_of(const item *cuda)
{
    return cuda->row.start_ns + cuda->row.duration_ns;
}

/* What fits into the pauses of a fold is taken to be the program's own. */
static bool lies_in(const item *call, const item *cuda)
{
    return cuda->is_cuda && cuda->thread == call->thread && call->time_ns < end_of(cuda) &&
           call->row.duration_ns <= cuda->row.duration_ns &&
           (!cuda->pause_ns || call->row.duration_ns > cuda->pause_ns);
}

static void add_call(gt_rank_writer *writer, gt_sorter *sorted, const gt_host_call_row *call)
{
    gt_call_row *row = gt_sorter_room(sorted);
    gt_rank_call(writer, row, (gt_span){call->start_ns, call->duration_ns}, call->thread,
                 call->name, GT_CAUSE_OS);
    row->stack = gt_rank_stack(writer, call->stack);
    row->os_kind = call->kind;
    writer->row.events++;
}

void gt_rank_add_os_calls(gt_rank_writer *writer, gt_sorter *sorted)
{
    if (!gt_source_rows(writer->source, GT_TRACE_OS_CALLS))
        return;
    gt_sorter *items = sort_by_thread(writer->source);
    item unbroken = {0}, paused = {0}; /* of each sort so far, the one that ends last */
    for (const item *next = gt_sorter_first(items); next; next = gt_sorter_next(items)) {
        item *last = next->pause_ns ? &paused : &unbroken;
        if (!next->is_cuda && !lies_in(next, &unbroken) && !lies_in(next, &paused))
            add_call(writer, sorted, &next->row);
        if (next->is_cuda && (next->thread != last->thread || end_of(next) > end_of(last)))
            *last = *next;
    }
    gt_sorter_free(items);
}
