#include "merge/mpi/crew.h"

#include "merge/mpi/relay.h"
#include "merge/mpi/spawn.h"
#include "util/host.h"

#include <errno.h>
#include <string.h>

enum { TAG_OUTCOME = GT_TAG_PACKET + 1, TAG_STOP };
enum { DISMISSED = -1 };

/* One task, as one process sees it. */
typedef struct {
    int me, size;
    gt_spawned worker;
    bool is_working;
    gt_relay *relay;
    /* In process 0. */
    gt_outcome outcome;
    int unheard;
} shift;

static bool is_on_shift;

/* The answer, or the first that is not as it should be. */
static void note(shift *state, gt_outcome outcome)
{
    state->unheard--;
    if (state->outcome.ending != GT_TASK_DONE ||
        (outcome.ending == GT_TASK_DONE && !outcome.content.bytes.count)) {
        gt_parcel_clear(&outcome.content);
        return;
    }
    gt_parcel_clear(&state->outcome.content);
    state->outcome = outcome;
}

static void report(shift *state, gt_outcome outcome)
{
    state->is_working = false;
    if (state->me == 0) {
        note(state, outcome);
        return;
    }
    gt_parcel parcel = gt_outcome_wrap(outcome);
    gt_relay_send(state->relay, 0, TAG_OUTCOME, parcel.bytes.items, parcel.bytes.count);
    gt_parcel_clear(&parcel);
}

static void begin(shift *state, int task, const gt_parcel *order)
{
    state->is_working = gt_spawn(&state->worker, task, state->me, state->size, order);
    int error = errno;
    state->relay = gt_relay_open(state->is_working ? state->worker.wire : -1);
    if (state->is_working)
        return;
    char *reason = gt_format("cannot start a process on %s: %s", gt_host_name(), strerror(error));
    report(state, gt_failure(reason));
    free(reason);
}

static bool is_over(shift *state)
{
    gt_parcel heard = {0};
    if (state->me > 0) {
        bool is_stopped = gt_relay_receive(TAG_STOP, &heard);
        gt_parcel_clear(&heard);
        return is_stopped;
    }
    for (; gt_relay_receive(TAG_OUTCOME, &heard); heard = (gt_parcel){0})
        note(state, gt_outcome_unwrap(heard));
    return !state->unheard || state->outcome.ending != GT_TASK_DONE;
}

static gt_outcome work(int task, const gt_parcel *order)
{
    shift state = {0};
    MPI_Comm_rank(MPI_COMM_WORLD, &state.me);
    MPI_Comm_size(MPI_COMM_WORLD, &state.size);
    state.unheard = state.size;
    is_on_shift = true;
    begin(&state, task, order);
    for (unsigned idle_turns = 0; !is_over(&state); idle_turns++) {
        if (gt_relay_pump(state.relay))
            idle_turns = 0;
        struct pollfd sockets[] = {{state.is_working ? state.worker.line : -1, POLLIN, 0},
                                   gt_relay_interest(state.relay)};
        gt_doze(sockets, GT_COUNT(sockets), idle_turns);
        if (sockets[0].revents)
            report(&state, gt_worker_await(state.worker.pid, state.worker.line));
    }
    for (int to = 1; state.me == 0 && to < state.size; to++)
        gt_relay_send(state.relay, to, TAG_STOP, "", 1);
    if (state.is_working)
        gt_worker_stop(state.worker.pid, state.worker.line);
    gt_relay_close(state.relay);
    is_on_shift = false;
    return state.outcome;
}

/* Process 0's. */
static int agree_on(int task)
{
    MPI_Request request = MPI_REQUEST_NULL;
    MPI_Ibcast(&task, 1, MPI_INT, 0, MPI_COMM_WORLD, &request);
    gt_doze_until(&request);
    return task;
}

gt_outcome gt_crew_mpi(gt_task *task, size_t wanted, gt_parcel *order)
{
    (void)wanted;
    return work(agree_on(gt_task_number(task)), order);
}

void gt_mpi_dismiss(void)
{
    /* Out of memory amid a task, when the others would not hear. */
    if (is_on_shift)
        MPI_Abort(MPI_COMM_WORLD, GT_EXIT_FAULT);
    agree_on(DISMISSED);
}

void gt_mpi_obey(void)
{
    for (int task; (task = agree_on(DISMISSED)) != DISMISSED;)
        work(task, &(gt_parcel){0});
}
