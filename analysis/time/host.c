#include "analysis/time/host.h"

typedef struct {
    int64_t end_ns;
    uint32_t label;
} open_range;

/* Both lists are in order of start, and may still hold what has ended. */
typedef struct {
    gt_calls calls;
    GT_VECTOR(open_range) ranges;
    size_t tidy_at;
    uint32_t main; /* of its process, or GT_NO_THREAD */
} thread_state;

struct gt_host {
    gt_source *timeline;
    gt_cursor calls, ranges;
    const gt_call_row *next_call;
    const gt_range_row *next_range;
    thread_state *threads;
    size_t thread_count;
    uint32_t first_main;
};

static void find_main_threads(gt_host *host, gt_extent extent)
{
    gt_map mains = GT_MAP_OF(uint32_t);
    gt_cursor rows = gt_cursor_over(host->timeline, GT_TIMELINE_THREADS, extent);
    host->threads = gt_alloc(extent.count, sizeof *host->threads);
    host->thread_count = extent.count;
    host->first_main = GT_NO_THREAD;
    uint32_t index = 0;
    for (const gt_rank_thread_row *row; (row = gt_cursor_next(&rows)); index++)
        if (row->tid == row->pid) {
            *(uint32_t *)gt_map_put(&mains, (uint32_t)row->pid) = index;
            host->first_main = (uint32_t)gt_min(host->first_main, index);
        }
    rows = gt_cursor_over(host->timeline, GT_TIMELINE_THREADS, extent);
    index = 0;
    for (const gt_rank_thread_row *row; (row = gt_cursor_next(&rows)); index++) {
        const uint32_t *main = gt_map_get(&mains, (uint32_t)row->pid);
        host->threads[index].main = row->tid == row->pid ? index : main ? *main : GT_NO_THREAD;
    }
    gt_map_clear(&mains);
}

gt_host *gt_host_open(const gt_query *query, const gt_rank_row *rank, const gt_window *window)
{
    gt_host *host = gt_alloc(1, sizeof *host);
    host->timeline = query->timeline;
    host->calls = gt_window_cursor(query, window, GT_TIMELINE_CALLS, rank->calls);
    host->ranges = gt_window_cursor(query, window, GT_TIMELINE_RANGES, rank->ranges);
    host->next_call = gt_cursor_next(&host->calls);
    host->next_range = gt_cursor_next(&host->ranges);
    find_main_threads(host, rank->threads);
    return host;
}

void gt_host_close(gt_host *host)
{
    for (size_t i = 0; i < host->thread_count; i++) {
        free(host->threads[i].calls.items);
        free(host->threads[i].ranges.items);
    }
    gt_cursor_close(&host->calls);
    gt_cursor_close(&host->ranges);
    free(host->threads);
    free(host);
}

static thread_state *state_of(const gt_host *host, uint32_t thread)
{
    if (thread >= host->thread_count)
        gt_source_reject(host->timeline, "a row names a thread that is not there");
    return &host->threads[thread];
}

/* Thousands of start/end ranges may be open at once, so they are sifted only now and then. */
static void add_range(thread_state *thread, open_range range, int64_t now_ns)
{
    if (thread->ranges.count >= thread->tidy_at) {
        size_t kept = 0;
        for (size_t i = 0; i < thread->ranges.count; i++)
            if (thread->ranges.items[i].end_ns > now_ns)
                thread->ranges.items[kept++] = thread->ranges.items[i];
        thread->ranges.count = kept;
        thread->tidy_at = 2 * kept + 16;
    }
    gt_push(&thread->ranges, range);
}

static void advance(gt_host *host, int64_t now_ns, int64_t *change_ns)
{
    const gt_call_row *call = host->next_call;
    for (; call && call->start_ns <= now_ns; call = gt_cursor_next(&host->calls))
        if (call->start_ns + call->duration_ns > now_ns) {
            thread_state *thread = state_of(host, call->thread);
            gt_drop_ended_calls(&thread->calls, now_ns);
            gt_push(&thread->calls, *call);
        }
    const gt_range_row *range = host->next_range;
    for (; range && range->start_ns <= now_ns; range = gt_cursor_next(&host->ranges))
        if (range->start_ns + range->duration_ns > now_ns)
            add_range(state_of(host, range->thread),
                      (open_range){range->start_ns + range->duration_ns, range->label}, now_ns);
    host->next_call = call;
    host->next_range = range;
    *change_ns = gt_min(
        *change_ns, gt_min(call ? call->start_ns : GT_NEVER, range ? range->start_ns : GT_NEVER));
}

/* CUDA calls do not close a fold of polls, so one within a fold that has pauses is in a pause. */
static int precedence(const gt_call_row *call)
{
    return !gt_cause_is_mpi(call->cause) ? 1 : call->pause_ns > 0 ? 0 : 2;
}

static gt_activity activity_of(thread_state *thread, int64_t now_ns, int64_t *change_ns)
{
    gt_activity found = {0};
    gt_drop_ended_calls(&thread->calls, now_ns);
    for (size_t i = 0; i < thread->calls.count; i++) {
        const gt_call_row *call = &thread->calls.items[i];
        if (!found.call || precedence(call) >= precedence(found.call))
            found.call = call;
    }
    if (found.call)
        *change_ns = gt_min(*change_ns, found.call->start_ns + found.call->duration_ns);
    while (thread->ranges.count && thread->ranges.items[thread->ranges.count - 1].end_ns <= now_ns)
        thread->ranges.count--;
    if (thread->ranges.count) {
        const open_range *range = &thread->ranges.items[thread->ranges.count - 1];
        found.range = range->label;
        found.is_in_range = true;
        *change_ns = gt_min(*change_ns, range->end_ns);
    }
    return found;
}

gt_activity gt_host_at(gt_host *host, uint32_t thread, int64_t now_ns, int64_t *change_ns)
{
    advance(host, now_ns, change_ns);
    gt_activity own = {0};
    uint32_t main = host->first_main;
    if (thread != GT_NO_THREAD) {
        own = activity_of(state_of(host, thread), now_ns, change_ns);
        main = host->threads[thread].main;
    }
    bool is_parked = !own.call && !own.is_in_range && main != thread && main != GT_NO_THREAD;
    return is_parked ? activity_of(&host->threads[main], now_ns, change_ns) : own;
}
