/* The time that a rank lost for want of a core. */
#include "analysis/meter_steps.h"
#include "analysis/placement.h"
#include "analysis/scan.h"
#include "util/cpus.h"

static bool is_main_thread(const gt_rank_parts *parts, uint32_t number)
{
    const gt_rank_thread_row *thread = gt_thread_at(parts, number);
    return thread && thread->pid == thread->tid;
}

static uint32_t pid_of(const gt_rank_parts *parts, uint32_t number)
{
    const gt_rank_thread_row *thread = gt_thread_at(parts, number);
    return thread ? (uint32_t)thread->pid : 0;
}

/* When the rank's GPU has work, or the thread waits for another rank or may do so. */
static gt_window spare_time(const gt_rank_parts *parts, const gt_rank_row *rank, uint32_t thread,
                            const gt_window *window)
{
    gt_window busy = {0}, waiting = {0};
    gt_cursor rows = gt_window_cursor(parts->query, window, GT_TIMELINE_WORK, rank->work);
    for (const gt_work_row *work; (work = gt_cursor_next(&rows));)
        gt_window_add(&busy, work->start_ns, gt_work_end(work));
    rows = gt_window_cursor(parts->query, window, GT_TIMELINE_CALLS, rank->calls);
    for (const gt_call_row *call; (call = gt_cursor_next(&rows));)
        if (call->thread == thread)
            gt_window_add(&waiting, call->start_ns, gt_latest_wait_end(call));
    gt_window_absorb(&busy, waiting);
    return busy;
}

static gt_preemption measure_thread(const gt_rank_parts *parts, const gt_rank_row *rank,
                                    uint32_t thread, const gt_window *window)
{
    gt_preemption sum = {0};
    gt_window spare = spare_time(parts, rank, thread, window);
    gt_cursor rows = gt_window_cursor(parts->query, window, GT_DESCHEDULED, rank->descheduled);
    for (const gt_descheduled_row *row; (row = gt_cursor_next(&rows));) {
        if (row->thread != thread || !row->is_preempted)
            continue;
        int64_t to_ns = row->start_ns + row->duration_ns;
        int64_t ns = gt_window_overlap(window, row->start_ns, to_ns);
        sum.ns += ns;
        sum.costly_ns += ns - gt_overlap_of_both(window, &spare, row->start_ns, to_ns);
    }
    free(spare.items);
    return sum;
}

/* Of the processes that called MPI or CUDA, if any did, the one that lost most. */
gt_preemption gt_measure_preemption(const gt_query *query, const gt_rank_row *rank,
                                    gt_interval outer)
{
    gt_preemption most = {GT_UNKNOWN, GT_UNKNOWN};
    if (!rank->descheduled.count && !gt_rank_collected(query, rank, GT_COLLECT_SWITCHES))
        return most;
    gt_window window = gt_rank_window(query, rank, outer);
    gt_rank_parts parts = gt_rank_parts_load(query, rank);
    gt_map callers = GT_MAP_OF(bool);
    gt_cursor rows = gt_cursor_over(query->timeline, GT_TIMELINE_CALLS, rank->calls);
    for (const gt_call_row *call; (call = gt_cursor_next(&rows));)
        if (gt_cause_is_mpi(call->cause) || gt_is_cuda_call(call))
            gt_map_put(&callers, pid_of(&parts, call->thread));
    for (uint32_t thread = 0; thread < parts.threads.count; thread++) {
        if (!is_main_thread(&parts, thread) ||
            (callers.count && !gt_map_get(&callers, pid_of(&parts, thread))))
            continue;
        gt_preemption one = measure_thread(&parts, rank, thread, &window);
        most = (gt_preemption){gt_max(most.ns, one.ns), gt_max(most.costly_ns, one.costly_ns)};
    }
    gt_map_clear(&callers);
    gt_rank_parts_free(&parts);
    free(window.items);
    return most;
}

static int count_cpus(const gt_query *query, const gt_place *place)
{
    gt_cpus cpus = gt_cpus_parse(gt_query_string(query, place->cpus));
    return gt_cpus_count(&cpus);
}

typedef struct {
    bool is_seen;
    int64_t back_ns, wanted_ns; /* when it last got its core back; its time running or preempted */
} demand;

/* Another program can keep a thread waiting, but cannot make it want more than one CPU. */
int gt_count_crowded_threads(const gt_query *query, const gt_place *place, gt_interval outer)
{
    enum { BUSY_SHARE = 10, EXCESS_SHARE = 4 };
    const gt_rank_row *rank = place->rank;
    int cpus = count_cpus(query, place), busy = 0;
    if (!rank->descheduled.count || !cpus || rank->threads.count <= (uint64_t)cpus)
        return 0;
    gt_window window = gt_rank_window(query, rank, outer);
    demand *threads = gt_alloc(rank->threads.count, sizeof *threads);
    gt_cursor rows = gt_window_cursor(query, &window, GT_DESCHEDULED, rank->descheduled);
    int64_t preempted_ns = 0, wanted_ns = 0, window_ns = gt_window_length(&window);
    for (const gt_descheduled_row *row; (row = gt_cursor_next(&rows));) {
        if (row->thread >= rank->threads.count)
            continue;
        demand *own = &threads[row->thread];
        int64_t end_ns = row->start_ns + row->duration_ns;
        int64_t ns = row->is_preempted ? gt_window_overlap(&window, row->start_ns, end_ns) : 0;
        if (own->is_seen && own->back_ns < row->start_ns)
            own->wanted_ns += gt_window_overlap(&window, own->back_ns, row->start_ns);
        *own = (demand){true, end_ns, own->wanted_ns + ns};
        preempted_ns += ns;
    }
    for (size_t i = 0; i < rank->threads.count; i++) {
        busy += threads[i].wanted_ns > window_ns / BUSY_SHARE;
        wanted_ns += threads[i].wanted_ns;
    }
    free(threads);
    free(window.items);
    int64_t excess_ns = gt_min(wanted_ns - gt_scale(window_ns, cpus, 1), preempted_ns);
    return busy > cpus && excess_ns > window_ns / EXCESS_SHARE ? busy : 0;
}

char *gt_thread_crowding_words(const gt_query *query, const gt_place *place, int threads)
{
    int cpus = count_cpus(query, place);
    return gt_format("Rank %d had %d busy threads, but was confined to %d CPU%s.",
                     place->rank->rank, threads, cpus, cpus == 1 ? "" : "s");
}
