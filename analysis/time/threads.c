#include "analysis/time/threads.h"

/* Samples and system calls also show the scripts that started the program. */
static void pass_over_scripts(const gt_query *query, const gt_rank_row *rank, gt_threads *threads)
{
    gt_cursor rows = gt_cursor_over(query->timeline, GT_TIMELINE_CALLS, rank->calls);
    const gt_call_row *call = gt_cursor_next(&rows);
    while (call && !gt_cause_is_mpi(call->cause) && !gt_is_cuda_call(call))
        call = gt_cursor_next(&rows);
    if (call && gt_main_thread(threads, call->thread) != GT_NO_THREAD)
        threads->first_main = gt_main_thread(threads, call->thread);
    gt_cursor_close(&rows);
}

gt_threads gt_rank_threads(const gt_query *query, const gt_rank_row *rank)
{
    gt_map by_pid = GT_MAP_OF(uint32_t);
    gt_cursor rows = gt_cursor_over(query->timeline, GT_TIMELINE_THREADS, rank->threads);
    gt_threads threads = {gt_alloc(rank->threads.count, sizeof *threads.mains), rank->threads.count,
                          GT_NO_THREAD};
    uint32_t index = 0;
    for (const gt_rank_thread_row *row; (row = gt_cursor_next(&rows)); index++)
        if (row->tid == row->pid) {
            *(uint32_t *)gt_map_put(&by_pid, (uint32_t)row->pid) = index;
            threads.first_main = (uint32_t)gt_min(threads.first_main, index);
        }
    rows = gt_cursor_over(query->timeline, GT_TIMELINE_THREADS, rank->threads);
    index = 0;
    for (const gt_rank_thread_row *row; (row = gt_cursor_next(&rows)); index++) {
        const uint32_t *main = gt_map_get(&by_pid, (uint32_t)row->pid);
        threads.mains[index] = row->tid == row->pid ? index : main ? *main : GT_NO_THREAD;
    }
    if (by_pid.count > 1 && gt_rank_insight(query, rank))
        pass_over_scripts(query, rank, &threads);
    gt_map_clear(&by_pid);
    return threads;
}

uint32_t gt_pacing_thread(const gt_query *query, const gt_rank_row *rank)
{
    if (rank->threads.count < 2 || rank->mpi_state == GT_MPI_NOT_RECORDED)
        return 0;
    gt_threads threads = gt_rank_threads(query, rank);
    int64_t *weights = gt_alloc(threads.count, sizeof *weights);
    uint32_t best = 0;
    gt_cursor rows = gt_cursor_over(query->timeline, GT_TIMELINE_CALLS, rank->calls);
    for (const gt_call_row *call; (call = gt_cursor_next(&rows));) {
        uint32_t thread = call->thread;
        if (gt_cause_is_mpi(call->cause))
            weights[thread] += threads.mains[thread] == thread ? GT_MAIN_WEIGHT : 1;
        best = weights[thread] > weights[best] ? thread : best;
    }
    free(weights);
    free(threads.mains);
    return best;
}
