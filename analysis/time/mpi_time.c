#include "analysis/time/mpi_time.h"

#include "analysis/time/cover.h"

/* Where threads differ, the later of these counts. */
typedef enum { OUTSIDE, TRANSFER, UNMATCHED, WAITING } mpi_state;

typedef struct {
    gt_cursor calls;
    const gt_call_row *next;
    gt_cover unknown;
    uint32_t thread;
    gt_calls active;
    gt_mpi_time time;
    gt_mpi_visitor visitor;
} sweep;

static mpi_state state_of(const gt_call_row *call, int64_t now_ns)
{
    if (!call)
        return OUTSIDE;
    return now_ns < gt_wait_end(call)              ? WAITING
           : call->cause == GT_CAUSE_MPI_UNMATCHED ? UNMATCHED
                                                   : TRANSFER;
}

static void admit(sweep *state, int64_t now_ns)
{
    gt_drop_ended_calls(&state->active, now_ns);
    for (const gt_call_row *call; (call = state->next);
         state->next = gt_cursor_next(&state->calls)) {
        if (!gt_cause_is_mpi(call->cause) ||
            (state->thread != GT_NO_THREAD && call->thread != state->thread))
            continue;
        if (call->start_ns > now_ns)
            break;
        if (gt_call_end(call) <= now_ns)
            continue;
        gt_push(&state->active, *call);
        bool is_known = state->time.error_ns >= 0 && call->wait_error_ns >= 0;
        state->time.error_ns =
            is_known ? state->time.error_ns + gt_min(call->wait_error_ns, call->duration_ns)
                     : GT_UNKNOWN;
    }
}

static void charge(sweep *state, const gt_call_row *call, int64_t now_ns, int64_t ns)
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
static int64_t step(sweep *state, int64_t now_ns, int64_t end_ns)
{
    admit(state, now_ns);
    int64_t change_ns = state->next ? gt_min(end_ns, state->next->start_ns) : end_ns;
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

gt_mpi_time gt_measure_mpi(const gt_query *query, const gt_rank_row *rank, const gt_window *window,
                           const gt_mpi_visitor *visitor)
{
    return gt_measure_mpi_of(query, rank, GT_NO_THREAD, window, visitor);
}

gt_mpi_time gt_measure_mpi_of(const gt_query *query, const gt_rank_row *rank, uint32_t thread,
                              const gt_window *window, const gt_mpi_visitor *visitor)
{
    gt_cursor unknown = gt_window_cursor(query, window, GT_TIMELINE_UNKNOWN, rank->unknown);
    sweep state = {.calls = gt_window_cursor(query, window, GT_TIMELINE_CALLS, rank->calls),
                   .unknown = gt_cover_open(unknown),
                   .thread = thread,
                   .visitor = visitor ? *visitor : (gt_mpi_visitor){0}};
    state.next = gt_cursor_next(&state.calls);
    for (size_t i = 0; i < window->count; i++)
        for (int64_t now_ns = window->items[i].from_ns; now_ns < window->items[i].to_ns;)
            now_ns = step(&state, now_ns, window->items[i].to_ns);
    state.time.error_ns = gt_min(state.time.error_ns, gt_window_length(window));
    gt_cursor_close(&state.calls);
    gt_cursor_close(&state.unknown.rows);
    free(state.active.items);
    return state.time;
}
