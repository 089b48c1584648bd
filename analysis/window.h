/* The time that a report covers. See docs/method.md. */
#ifndef GT_ANALYSIS_WINDOW_H
#define GT_ANALYSIS_WINDOW_H

#include "analysis/query.h"
#include "util/number.h"

#define GT_WHOLE_RUN ((gt_interval){0, GT_NEVER})

/* Separate, non-empty intervals in rising order. The owner frees `items`. */
typedef GT_VECTOR(gt_interval) gt_window;

bool gt_job_has_gpu_data(const gt_query *query);

bool gt_job_shares_gpus(const gt_query *query);

/* Whether the capture of some rank paused and resumed, or never started. */
bool gt_has_capture_gaps(const gt_query *query);

/* From the job's first GPU operation to its last, or the stand-in for that. The second exits, after
 * one line, if --from and --to leave nothing of it. */
gt_interval gt_find_job_window(const gt_query *query);
gt_interval gt_job_window(const gt_query *query);

bool gt_limits_miss(const gt_query *query, gt_interval window);

/* Exits, after one line, if the flags leave nothing of any chosen rank's run. */
void gt_need_some_time(const gt_query *query);

/* The part of `outer` that the rank recorded and the query's flags leave. */
gt_window gt_rank_window(const gt_query *query, const gt_rank_row *rank, gt_interval outer);

/* The part of `outer` for which any thread of the rank had a range of this name open. */
gt_window gt_range_window(const gt_query *query, const gt_rank_row *rank, uint32_t name,
                          gt_interval outer);

/* The part of `window` in which the rank's capture was on. */
gt_window gt_window_captured(const gt_query *query, const gt_rank_row *rank,
                             const gt_window *window);

/* Adds the times in which the rank may have used a GPU unseen, for gt_window_tidy to put in order.
 * One whose trace was cut short may have gone on. */
void gt_add_unknown_time(const gt_query *query, const gt_rank_row *rank, gt_window *unknown);

/* Adds an interval that begins no earlier than those before it. */
void gt_window_add(gt_window *window, int64_t from_ns, int64_t to_ns);

/* Turns any intervals into a window. */
void gt_window_tidy(gt_window *window);

/* Makes `window` the union of the two, and frees `other`. */
void gt_window_absorb(gt_window *window, gt_window other);

int64_t gt_window_length(const gt_window *window);

/* How much of the interval lies in the window. */
int64_t gt_window_overlap(const gt_window *window, int64_t from_ns, int64_t to_ns);

/* The first interval that ends after the time; `count` if there is none. */
static inline size_t gt_window_find(const gt_window *window, int64_t time_ns)
{
    size_t low = 0, high = window->count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (window->items[middle].to_ns > time_ns)
            high = middle;
        else
            low = middle + 1;
    }
    return low;
}

/* Whether any of an event lies in the window; for one without duration, its instant. */
static inline bool gt_window_touches(const gt_window *window, int64_t start_ns, int64_t duration_ns)
{
    size_t at = gt_window_find(window, start_ns);
    return at < window->count && window->items[at].from_ns < start_ns + gt_max(duration_ns, 1);
}

/* A cursor that need not read rows which lie wholly before or after the window. */
gt_cursor gt_window_cursor(const gt_query *query, const gt_window *window, gt_table table,
                           gt_extent extent);

/* How much of from_ns..to_ns, which lies within the call, the thread really spent in it: all, but
 * for the pauses in a fold of polls. Adjoining parts add up exactly. */
static inline int64_t gt_time_in_call(const gt_call_row *call, int64_t from_ns, int64_t to_ns)
{
    if (call->pause_ns <= 0 || !call->duration_ns)
        return to_ns - from_ns;
    int64_t active_ns = gt_max(call->duration_ns - call->pause_ns, 0);
    return gt_scale(to_ns - call->start_ns, active_ns, call->duration_ns) -
           gt_scale(from_ns - call->start_ns, active_ns, call->duration_ns);
}

static inline int64_t gt_wait_end(const gt_call_row *call)
{
    return call->start_ns + gt_clamp(call->wait_ns, 0, call->duration_ns);
}

static inline bool gt_range_is_named(const gt_range_row *range, uint32_t name)
{
    return range->style != GT_RANGE_MARK && (range->name == name || range->label == name);
}

static inline int64_t gt_length(gt_interval interval)
{
    return interval.to_ns - interval.from_ns;
}

/* The shortest interval that holds both. */
static inline gt_interval gt_hull(gt_interval a, gt_interval b)
{
    return (gt_interval){gt_min(a.from_ns, b.from_ns), gt_max(a.to_ns, b.to_ns)};
}

static inline int64_t gt_call_end(const gt_call_row *call)
{
    return call->start_ns + call->duration_ns;
}

/* Up to when it waited or, with a partner that is unknown, may have. */
static inline int64_t gt_latest_wait_end(const gt_call_row *call)
{
    return call->cause == GT_CAUSE_MPI_UNMATCHED ? gt_call_end(call) : gt_wait_end(call);
}

/* When the partner came. Polls may have stopped before that. */
static inline int64_t gt_arrival_time(const gt_call_row *call)
{
    return gt_wait_end(call) + gt_clamp(call->beyond_ns, 0, GT_NEVER / 4);
}

static inline int64_t gt_work_end(const gt_work_row *work)
{
    return work->start_ns + work->duration_ns;
}

static inline int64_t gt_work_wait_end(const gt_work_row *work)
{
    return work->start_ns + gt_clamp(work->wait_ns, 0, work->duration_ns);
}

/* The owner frees `items`. */
typedef GT_VECTOR(gt_call_row) gt_calls;

/* The others keep their order. */
static inline void gt_drop_ended_calls(gt_calls *calls, int64_t now_ns)
{
    size_t kept = 0;
    for (size_t i = 0; i < calls->count; i++)
        if (gt_call_end(&calls->items[i]) > now_ns && kept++ != i)
            calls->items[kept - 1] = calls->items[i];
    calls->count = kept;
}

/* Each step of a sweep looks at all the calls that are under way, so their number has a limit. */
static inline void gt_add_open_call(gt_calls *calls, const gt_call_row *call, int64_t now_ns)
{
    enum { MOST_AT_ONCE = 4096 };
    gt_drop_ended_calls(calls, now_ns);
    if (calls->count == MOST_AT_ONCE)
        gt_die("a rank is in over %d calls at once, %lld ns after the job's start, which is more "
               "than gtwrap follows; "
               "leave that time out with --from or --to",
               MOST_AT_ONCE, (long long)now_ns);
    gt_push(calls, *call);
}

#endif
