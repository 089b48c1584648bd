/* Joins a trace's MPI calls, ops and skips into the ends of messages and entries of collectives. */
#include "merge/traffic.h"

/* Polls that are at least this long and unbroken are part of the wait that they lead up to. */
#define SPIN (50 * GT_US)

typedef struct {
    int64_t row, start_ns, end_ns;
    int64_t waiting_since_ns;
    bool was_polled;
} call_state;

typedef struct {
    call_state last;
    int64_t spin_start_ns; /* GT_NEVER if it is not spinning */
    bool has_polled;
} thread_state;

/* The two halves of a request. Threads reach the trace out of turn, so either may come first. */
typedef struct {
    gt_mpi_op_row post, done;
    call_state posting, completing;
    bool has_post, has_done;
} request;

typedef struct {
    gt_input *input;
    uint32_t index;
    gt_source *source;
    gt_traffic *traffic;
    gt_comm_row *comms;
    size_t comm_count;
    thread_state *threads;
    size_t thread_count;
    gt_map requests;
    int64_t uncounted_since_ns;
} extractor;

static const call_state no_call = {.row = GT_NO_CALL};

static const gt_comm_row *comm_of(const extractor *state, uint32_t comm)
{
    if (comm >= state->comm_count)
        gt_source_reject(state->source, "a row names a communicator that is not there");
    return &state->comms[comm];
}

static gt_end channel_of(const extractor *state, bool sends, uint32_t comm, int32_t peer,
                         int32_t tag)
{
    uint32_t sender = (uint32_t)(sends ? state->input->rank : peer);
    uint32_t receiver = (uint32_t)(sends ? peer : state->input->rank);
    return (gt_end){.comm = (int64_t)comm_of(state, comm)->id,
                    .ranks = (int64_t)((uint64_t)sender << 32 | receiver),
                    .tag = tag,
                    .call = GT_NO_CALL,
                    .input = state->index};
}

static void add_end(const extractor *state, const gt_mpi_op_row *op, const call_state *posting,
                    const call_state *completing)
{
    bool sends = op->op == GT_OP_SEND || op->op == GT_OP_SEND_POST;
    gt_end end = channel_of(state, sends, op->comm, op->peer, op->tag);
    end.type = op->op == GT_OP_PROBE ? GT_END_PROBE : GT_END_MESSAGE;
    end.posted_ns = posting->start_ns;
    end.post_end_ns = posting->end_ns;
    end.call = completing->row;
    end.done_start_ns = completing->waiting_since_ns;
    end.done_end_ns = completing->end_ns;
    end.was_polled = completing->was_polled;
    end.bytes = op->bytes;
    end.is_request = op->serial != 0;
    end.is_certain = end.comm && op->peer >= 0 && end.posted_ns < state->uncounted_since_ns;
    gt_sorter_add(sends ? state->traffic->sends : state->traffic->receives, &end);
}

/* A request with no `done` was still in flight at the end, or was freed. */
static void settle(const extractor *state, const request *pair)
{
    const call_state *completing = pair->has_done ? &pair->completing : &no_call;
    gt_mpi_op_row op = pair->post;
    if (!pair->has_post) {
        gt_traffic_unmatched(state->traffic, state->index, completing->row);
        return;
    }
    if (pair->has_done && pair->done.op == GT_OP_CANCELLED)
        return;
    if (op.op == GT_OP_RECV_POST) {
        op.peer = pair->has_done ? pair->done.peer : op.peer;
        op.tag = pair->has_done ? pair->done.tag : op.tag;
        op.bytes = pair->has_done ? pair->done.bytes : -1;
    }
    if (op.peer == GT_ANY || op.tag == GT_ANY)
        gt_push(&state->input->wildcards,
                (gt_open_wildcard){(int64_t)comm_of(state, op.comm)->id, pair->posting.start_ns,
                                   op.peer, op.tag});
    else
        add_end(state, &op, &pair->posting, completing);
}

static void add_half(extractor *state, const gt_mpi_op_row *op, const call_state *call)
{
    request *pair = gt_map_put(&state->requests, op->serial);
    bool is_post = op->op == GT_OP_SEND_POST || op->op == GT_OP_RECV_POST;
    *(is_post ? &pair->post : &pair->done) = *op;
    *(is_post ? &pair->posting : &pair->completing) = *call;
    *(is_post ? &pair->has_post : &pair->has_done) = true;
    if (pair->has_post && pair->has_done) {
        settle(state, pair);
        gt_map_remove(&state->requests, op->serial);
    }
}

static void add_entry(const extractor *state, const gt_mpi_op_row *op, const call_state *call)
{
    const gt_comm_row *comm = comm_of(state, op->comm);
    gt_entry entry = {(int64_t)comm->id,
                      (int64_t)op->serial,
                      call->start_ns,
                      call->end_ns,
                      call->row,
                      state->index,
                      comm->size,
                      comm->rank,
                      op->op,
                      op->peer == state->input->rank,
                      op->bytes > 0};
    if (comm->id)
        gt_sorter_add(state->traffic->entries, &entry);
    else
        gt_traffic_unmatched(state->traffic, state->index, call->row);
}

/* The standard does not promise that it synchronises, so it says nothing about the clocks. */
static void add_finalize(const extractor *state, const call_state *call)
{
    int64_t size = gt_facts_number(&state->input->facts, "size", 1);
    gt_sorter_add(state->traffic->entries,
                  &(gt_entry){.comm = GT_FINALIZE_COMM,
                              .start_ns = call->start_ns,
                              .end_ns = call->end_ns,
                              .call = call->row,
                              .input = state->index,
                              .size = (int32_t)gt_clamp(size, 1, INT32_MAX),
                              .rank = state->input->rank,
                              .op = GT_OP_COLLECTIVE});
}

static void add_op(extractor *state, const gt_mpi_op_row *op, const call_state *call)
{
    if (op->op == GT_OP_SEND || op->op == GT_OP_RECV || op->op == GT_OP_PROBE)
        add_end(state, op, call, call);
    else if (op->op == GT_OP_SEND_POST && !op->serial)
        add_end(state, op, call, &no_call);
    else if (op->op <= GT_OP_CANCELLED)
        add_half(state, op, call);
    else if (op->op >= GT_OP_BARRIER && op->op <= GT_OP_COLLECTIVE)
        add_entry(state, op, call);
    else
        gt_traffic_unmatched(state->traffic, state->index, call->row);
}

static void read_skips(extractor *state)
{
    gt_cursor skips = gt_cursor_all(state->source, GT_TRACE_MPI_SKIPS);
    for (const gt_mpi_skip_row *skip; (skip = gt_cursor_next(&skips));) {
        if (skip->op == GT_OP_SEND || skip->op == GT_OP_RECV) {
            gt_end end =
                channel_of(state, skip->op == GT_OP_SEND, skip->comm, skip->peer, skip->tag);
            end.type = GT_END_SKIPPED;
            end.posted_ns = skip->first_ns;
            end.done_end_ns = skip->last_ns;
            end.bytes = (int64_t)skip->count;
            gt_sorter_add(skip->op == GT_OP_SEND ? state->traffic->sends : state->traffic->receives,
                          &end);
        } else if (skip->op == GT_OP_RECV_DONE || skip->op == GT_OP_CANCELLED) {
            gt_mpi_op_row op = {0, skip->serial, -1, 0, skip->peer, skip->tag, skip->op, 0};
            add_half(state, &op, &no_call);
        } else {
            state->uncounted_since_ns = gt_min(state->uncounted_since_ns, skip->first_ns);
        }
    }
}

static void note_call(thread_state *thread, int64_t row, const gt_mpi_call_row *call,
                      int64_t pause_ns)
{
    if (call->kind == GT_MPI_POLLS) {
        if (call->duration_ns >= SPIN && pause_ns < call->duration_ns / 2)
            thread->spin_start_ns = gt_min(thread->spin_start_ns, call->start_ns);
        thread->has_polled = true;
        return;
    }
    bool completes = call->kind == GT_MPI_COMPLETE;
    thread->last =
        (call_state){row, call->start_ns, call->start_ns + call->duration_ns,
                     completes ? gt_min(thread->spin_start_ns, call->start_ns) : call->start_ns,
                     completes && thread->has_polled};
    thread->spin_start_ns = GT_NEVER;
    thread->has_polled = thread->has_polled && !completes;
}

/* An op belongs to the last call of its thread, which is nearly always the last call of all. */
static const call_state *find_call(const extractor *state, uint32_t likely_thread, uint64_t row)
{
    for (size_t i = 0; i < state->thread_count; i++) {
        const call_state *call = &state->threads[(likely_thread + i) % state->thread_count].last;
        if (call->row == (int64_t)row)
            return call;
    }
    gt_source_reject(state->source, "its MPI ops are out of order");
}

static void read_calls(extractor *state)
{
    gt_cursor calls = gt_cursor_all(state->source, GT_TRACE_MPI_CALLS);
    gt_cursor ops = gt_cursor_all(state->source, GT_TRACE_MPI_OPS);
    gt_cursor folds = gt_cursor_all(state->source, GT_TRACE_MPI_POLLS);
    const gt_mpi_op_row *op = gt_cursor_next(&ops);
    const gt_mpi_polls_row *fold = gt_cursor_next(&folds);
    for (const gt_mpi_call_row *call; (call = gt_cursor_next(&calls));) {
        uint64_t row = calls.next - 1;
        if (call->thread >= state->thread_count)
            gt_source_reject(state->source, "a row names a thread that is not there");
        while (fold && fold->call < row)
            fold = gt_cursor_next(&folds);
        note_call(&state->threads[call->thread], (int64_t)row, call, fold ? fold->pause_ns : 0);
        if (call->kind == GT_MPI_FINALIZE)
            add_finalize(state, &state->threads[call->thread].last);
        for (; op && op->call <= row; op = gt_cursor_next(&ops))
            add_op(state, op, find_call(state, call->thread, op->call));
    }
    if (op)
        gt_source_reject(state->source, "a row names an MPI call that is not there");
    gt_cursor_close(&folds);
}

void gt_extract(gt_job *job, size_t input, gt_source *source, gt_traffic *traffic)
{
    extractor state = {.input = &job->inputs.items[input],
                       .index = (uint32_t)input,
                       .source = source,
                       .traffic = traffic,
                       .thread_count = gt_source_rows(source, GT_TRACE_THREADS),
                       .requests = GT_MAP_OF(request),
                       .uncounted_since_ns = GT_NEVER};
    state.comms = gt_source_load(source, GT_TRACE_COMMS, &state.comm_count);
    state.threads = gt_alloc(state.thread_count, sizeof *state.threads);
    for (size_t i = 0; i < state.thread_count; i++)
        state.threads[i] = (thread_state){no_call, GT_NEVER, false};
    read_skips(&state);
    read_calls(&state);
    size_t position = 0;
    for (const request *pair; (pair = gt_map_next(&state.requests, &position));)
        settle(&state, pair);
    gt_map_clear(&state.requests);
    free(state.threads);
    free(state.comms);
}
