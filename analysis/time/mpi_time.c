#include "analysis/time/mpi_time.h"

#include "analysis/time/cover.h"

/* Where threads differ, the later of these counts. */
typedef enum { OUTSIDE, TRANSFER, UNMATCHED, WAITING } mpi_state;

struct gt_mpi_sweep {
    const gt_window *window;
    size_t part;    /* of the window; its `count` after the end */
    int64_t now_ns; /* what lies before has been counted */
    gt_cover unknown;
    gt_calls active;
    gt_mpi_time time;
    gt_mpi_visitor visitor;
};

static mpi_state state_of(const gt_call_row *call, int64_t now_ns)
{
    if (!call)
        return OUTSIDE;
    return now_ns < gt_wait_end(call)              ? WAITING
           : call->cause == GT_CAUSE_MPI_UNMATCHED ? UNMATCHED
                                                   : TRANSFER;
}

static inline void charge(gt_mpi_sweep *state, const gt_call_row *call, int64_t now_ns, int64_t ns)
{
    mpi_state doing = state_of(call, now_ns);
    state->time.total_ns += doing != OUTSIDE ? ns : 0;
    state->time.unmatched_ns += doing == UNMATCHED ? ns : 0;
    if (doing == WAITING && ns) {
        state->time.wait_ns += ns;
        if (state->visitor.wait)
            state->visitor.wait(state->visitor.context, call, ns);
    }
}

/* A fold with pauses claims only its share of the time; an unbroken call has the rest. */
static int64_t step(gt_mpi_sweep *state, int64_t now_ns, int64_t change_ns)
{
    gt_drop_ended_calls(&state->active, now_ns);
    const gt_call_row *unbroken = NULL, *paused = NULL;
    for (size_t i = 0; i < state->active.count; i++) {
        const gt_call_row *call = &state->active.items[i],
                          **best = call->pause_ns > 0 ? &paused : &unbroken;
        bool is_waiting = state_of(call, now_ns) == WAITING;
        change_ns = gt_min(change_ns, is_waiting ? gt_wait_end(call) : gt_call_end(call));
        if (state_of(call, now_ns) > state_of(*best, now_ns))
            *best = call;
    }
    if (gt_covers(&state->unknown, now_ns, &change_ns) && !state->active.count)
        state->time.unrecorded_ns += change_ns - now_ns;
    int64_t polled_ns = 0;
    if (paused && state_of(paused, now_ns) > state_of(unbroken, now_ns))
        polled_ns = gt_time_in_call(paused, now_ns, change_ns);
    if (state_of(paused, now_ns) == WAITING && !unbroken)
        state->time.polling_ns += change_ns - now_ns - polled_ns;
    charge(state, paused, now_ns, polled_ns);
    charge(state, unbroken, now_ns, change_ns - now_ns - polled_ns);
    if (state->visitor.stretch)
        state->visitor.stretch(state->visitor.context, (gt_interval){now_ns, change_ns},
                               &state->time);
    return change_ns;
}

/* The usual case in one go: up to `end_ns` there is nothing but one unbroken call, which ends. */
static bool take_lone_call(gt_mpi_sweep *state, int64_t end_ns)
{
    const gt_call_row *call = state->active.items;
    int64_t now_ns = state->now_ns, known_until_ns = end_ns;
    if (state->active.count != 1 || call->pause_ns > 0 || gt_call_end(call) > end_ns ||
        gt_call_end(call) <= now_ns || state->visitor.stretch ||
        gt_covers(&state->unknown, now_ns, &known_until_ns) || known_until_ns < end_ns)
        return false;
    int64_t wait_ns = gt_max(gt_wait_end(call) - now_ns, 0), all_ns = gt_call_end(call) - now_ns;
    state->time.total_ns += all_ns;
    state->time.wait_ns += wait_ns;
    state->time.unmatched_ns += call->cause == GT_CAUSE_MPI_UNMATCHED ? all_ns - wait_ns : 0;
    if (state->visitor.wait && wait_ns)
        state->visitor.wait(state->visitor.context, call, wait_ns);
    state->active.count = 0;
    return true;
}

/* Counts up to a time before which no further call begins. False if the window ends by then. */
static inline bool run_until(gt_mpi_sweep *state, int64_t time_ns)
{
    const gt_window *window = state->window;
    while (state->part < window->count) {
        if (state->now_ns >= time_ns)
            return true;
        int64_t part_end_ns = window->items[state->part].to_ns;
        int64_t end_ns = gt_min(part_end_ns, time_ns);
        state->now_ns = take_lone_call(state, end_ns) ? end_ns : step(state, state->now_ns, end_ns);
        if (state->now_ns >= part_end_ns && ++state->part < window->count)
            state->now_ns = window->items[state->part].from_ns;
    }
    return false;
}

gt_mpi_sweep *gt_mpi_sweep_begin(const gt_query *query, const gt_rank_row *rank,
                                 const gt_window *window, const gt_mpi_visitor *visitor)
{
    gt_mpi_sweep *state = gt_alloc(1, sizeof *state);
    gt_cursor unknown = gt_window_cursor(query, window, GT_TIMELINE_UNKNOWN, rank->unknown);
    *state = (gt_mpi_sweep){window, .now_ns = window->count ? window->items[0].from_ns : 0,
                            .unknown = gt_cover_open(unknown),
                            .visitor = visitor ? *visitor : (gt_mpi_visitor){0}};
    return state;
}

bool gt_mpi_sweep_add(gt_mpi_sweep *state, const gt_call_row *call)
{
    if (!run_until(state, call->start_ns))
        return false;
    if (gt_call_end(call) <= state->now_ns)
        return true;
    gt_add_open_call(&state->active, call, state->now_ns);
    bool is_known = state->time.error_ns >= 0 && call->wait_error_ns >= 0;
    state->time.error_ns =
        is_known ? state->time.error_ns + gt_min(call->wait_error_ns, call->duration_ns)
                 : GT_UNKNOWN;
    return true;
}

gt_mpi_time gt_mpi_sweep_end(gt_mpi_sweep *state)
{
    run_until(state, INT64_MAX);
    gt_mpi_time time = state->time;
    time.error_ns = gt_min(time.error_ns, gt_window_length(state->window));
    gt_cursor_close(&state->unknown.rows);
    free(state->active.items);
    free(state);
    return time;
}

gt_mpi_time gt_measure_mpi(const gt_query *query, const gt_rank_row *rank, const gt_window *window,
                           const gt_mpi_visitor *visitor)
{
    return gt_measure_mpi_of(query, rank, GT_NO_THREAD, window, visitor);
}

gt_mpi_time gt_measure_mpi_of(const gt_query *query, const gt_rank_row *rank, uint32_t thread,
                              const gt_window *window, const gt_mpi_visitor *visitor)
{
    gt_mpi_sweep *state = gt_mpi_sweep_begin(query, rank, window, visitor);
    gt_cursor calls = gt_window_cursor(query, window, GT_TIMELINE_CALLS, rank->calls);
    for (const gt_call_row *call; (call = gt_cursor_next(&calls));)
        if (gt_cause_is_mpi(call->cause) && (thread == GT_NO_THREAD || call->thread == thread) &&
            !gt_mpi_sweep_add(state, call))
            break;
    gt_cursor_close(&calls);
    return gt_mpi_sweep_end(state);
}
