#include "analysis/time/host.h"

#include "analysis/time/folds.h"
#include "analysis/time/threads.h"

typedef struct {
    int64_t end_ns;
    uint32_t label;
} open_range;

/* Both lists are in order of start, and may still hold what has ended. */
typedef struct {
    gt_calls calls;
    GT_VECTOR(open_range) ranges;
    size_t tidy_at;
} thread_state;

struct gt_host {
    gt_source *timeline;
    gt_cursor calls, ranges;
    const gt_call_row *next_call;
    const gt_range_row *next_range;
    thread_state *threads;
    gt_threads all;
    gt_folds folds;
    gt_mpi_sweep *mpi;
    uint32_t caller; /* of the latest MPI call */
};

gt_host *gt_host_open(const gt_query *query, const gt_rank_row *rank, const gt_window *window)
{
    gt_host *host = gt_alloc(1, sizeof *host);
    host->timeline = query->timeline;
    host->calls = gt_window_cursor(query, window, GT_TIMELINE_CALLS, rank->calls);
    host->ranges = gt_window_cursor(query, window, GT_TIMELINE_RANGES, rank->ranges);
    host->next_call = gt_cursor_next(&host->calls);
    host->next_range = gt_cursor_next(&host->ranges);
    host->all = gt_rank_threads(query, rank);
    host->caller = GT_NO_THREAD;
    host->folds = gt_folds_open(query, rank);
    host->threads = gt_alloc(host->all.count, sizeof *host->threads);
    return host;
}

void gt_host_feed(gt_host *host, gt_mpi_sweep *mpi)
{
    host->mpi = mpi;
}

static const gt_call_row *pass_call(gt_host *host, const gt_call_row *call)
{
    if (gt_cause_is_mpi(call->cause)) {
        host->caller = call->thread;
        if (host->mpi && !gt_mpi_sweep_add(host->mpi, call))
            host->mpi = NULL;
    }
    return gt_cursor_next(&host->calls);
}

void gt_host_close(gt_host *host)
{
    while (host->mpi && host->next_call)
        host->next_call = pass_call(host, host->next_call);
    for (size_t i = 0; i < host->all.count; i++) {
        free(host->threads[i].calls.items);
        free(host->threads[i].ranges.items);
    }
    gt_cursor_close(&host->calls);
    gt_cursor_close(&host->ranges);
    gt_folds_close(&host->folds);
    free(host->threads);
    free(host->all.mains);
    free(host);
}

static thread_state *state_of(const gt_host *host, uint32_t thread)
{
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
    for (; call && call->start_ns <= now_ns; call = pass_call(host, call))
        if (gt_call_end(call) > now_ns) {
            if (call->cause >= GT_CAUSE_HOST && call->cause != GT_CAUSE_MPI_IO &&
                call->cause != GT_CAUSE_MODULE_LOAD && call->cause != GT_CAUSE_OS)
                gt_source_reject(host->timeline, "a call has a cause that does not exist");
            thread_state *thread = state_of(host, call->thread);
            gt_add_open_call(&thread->calls, call, now_ns);
            if (call->pause_ns > 0)
                thread->calls.items[thread->calls.count - 1].pause_ns =
                    gt_pause_beside_os(&host->folds, call);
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

/* CUDA calls do not close a fold of polls, so one within a fold that has pauses is in a pause. A
 * stall can strike anywhere, so in a fold that is mostly polls it is taken to be in a poll. */
static bool lies_in_pause(const gt_call_row *other, const gt_call_row *mpi)
{
    return mpi->pause_ns > (other->cause == GT_CAUSE_PROFILER ? mpi->duration_ns / 2 : 0);
}

/* `call` began later. */
static bool wins_over(const gt_call_row *call, const gt_call_row *found)
{
    if (!gt_cause_is_mpi(found->cause))
        return !gt_cause_is_mpi(call->cause) || !lies_in_pause(found, call);
    if (!gt_cause_is_mpi(call->cause))
        return lies_in_pause(call, found);
    return call->pause_ns <= 0 || found->pause_ns > 0;
}

/* A system call belongs to any other call around it, unless it lies in a pause. While MPI waits
 * for a partner, being held up by the profiler costs nothing; once it transfers, it does. */
static inline const gt_call_row *find_call(const gt_calls *calls, int64_t now_ns)
{
    if (calls->count < 2)
        return calls->count ? calls->items : NULL;
    const gt_call_row *found = NULL, *to_system = NULL, *stall = NULL;
    for (size_t i = 0; i < calls->count; i++) {
        const gt_call_row *call = &calls->items[i];
        stall = call->cause == GT_CAUSE_PROFILER ? call : stall;
        if (call->cause == GT_CAUSE_OS)
            to_system = call;
        else if (!found || wins_over(call, found))
            found = call;
    }
    if (stall && found->cause == GT_CAUSE_MPI_TRANSFER && now_ns >= gt_wait_end(found))
        return stall;
    return to_system && (!found || found->pause_ns > 0) ? to_system : found;
}

__attribute__((always_inline)) static inline gt_activity
activity_of(const gt_host *host, uint32_t number, int64_t now_ns, int64_t *change_ns)
{
    thread_state *thread = &host->threads[number];
    gt_drop_ended_calls(&thread->calls, now_ns);
    gt_activity found = {find_call(&thread->calls, now_ns), .thread = number};
    if (found.call)
        *change_ns = gt_min(*change_ns, gt_call_end(found.call));
    while (thread->ranges.count && thread->ranges.items[thread->ranges.count - 1].end_ns <= now_ns)
        thread->ranges.count--;
    if (thread->ranges.count) {
        const open_range *range = &thread->ranges.items[thread->ranges.count - 1];
        found.range = range->label;
        *change_ns = gt_min(*change_ns, range->end_ns);
    }
    return found;
}

static bool waits_for_work(const thread_state *thread)
{
    for (size_t i = 0; i < thread->calls.count; i++) {
        unsigned kind = thread->calls.items[i].os_kind;
        if (kind != GT_OS_LOCK && kind != GT_OS_POLL && kind != GT_OS_SLEEP)
            return false;
    }
    return true;
}

static inline gt_activity counting_for(const gt_host *host, uint32_t thread, int64_t now_ns,
                                       int64_t *change_ns)
{
    uint32_t main = gt_main_thread(&host->all, thread);
    gt_activity own = {.thread = thread};
    if (thread != GT_NO_THREAD) {
        own = activity_of(host, thread, now_ns, change_ns);
        const thread_state *state = &host->threads[thread];
        if (main == thread || state->ranges.count || (own.call && !waits_for_work(state)))
            return own;
    }
    if (main == GT_NO_THREAD)
        return own;
    gt_activity of_main = activity_of(host, main, now_ns, change_ns);
    /* A main thread in a lock waits for another, and this one is not seen to wait. */
    if (thread != GT_NO_THREAD && !own.call && of_main.call &&
        of_main.call->os_kind == GT_OS_LOCK) {
        of_main.call = NULL;
        of_main.thread = thread;
    }
    return of_main;
}

gt_activity gt_host_at(gt_host *host, uint32_t thread, int64_t now_ns, int64_t *change_ns)
{
    advance(host, now_ns, change_ns);
    return counting_for(host, thread, now_ns, change_ns);
}

gt_activity gt_host_in_mpi_at(gt_host *host, int64_t now_ns, int64_t *change_ns)
{
    advance(host, now_ns, change_ns);
    return counting_for(host, host->caller, now_ns, change_ns);
}
