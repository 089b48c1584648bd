/* Joins a trace's MPI calls, ops and skips into the ends of messages and entries of collectives. */
#include "merge/hang.h"
#include "merge/walk.h"

#include <string.h>

typedef struct {
    int64_t row, start_ns, end_ns;
    int64_t waiting_since_ns;
    uint32_t thread;
    uint8_t kind;
    bool was_polled;
    uint32_t name;
} call_state;

typedef struct {
    call_state last;
    int64_t spin_start_ns; /* GT_NEVER if it is not spinning */
    int64_t led_up_ns;     /* the start of the spin just before the last call */
} thread_state;

/* The two halves of a request. Threads reach the trace out of turn, so either may come first. */
typedef struct {
    gt_mpi_op_row post, done;
    int64_t order; /* the row of `post` */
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
    gt_extent *neighbours; /* for each communicator, in the input's list */
    thread_state *threads;
    uint32_t first_thread;        /* to make an MPI call */
    gt_map messages, collectives; /* of request */
    int64_t uncounted_since_ns;
    uint32_t *names; /* gt_hang_name of each string; 0 until used */
    gt_trace_summary summary;
} extractor;

static const call_state no_call = {.row = GT_NO_CALL};

static const gt_comm_row *comm_of(const extractor *state, uint32_t comm)
{
    return &state->comms[comm];
}

/* Where the end will lie, with its channel filled in. */
static gt_end *begin_end(const extractor *state, bool sends, uint32_t comm, int32_t peer,
                         int32_t tag)
{
    static const gt_end plain = {.call = GT_NO_CALL, .probe = GT_NO_CALL};
    const gt_comm_row *row = comm_of(state, comm);
    uint32_t sender = (uint32_t)(sends ? state->input->rank : peer);
    uint32_t receiver = (uint32_t)(sends ? peer : state->input->rank);
    int64_t ranks = (int64_t)((uint64_t)sender << 32 | receiver);
    gt_end *end = sends ? gt_sorter_room(state->traffic->sends)
                        : gt_post_room(state->traffic->post.receives, ranks);
    memcpy(end, &plain, sizeof *end);
    end->comm = (int64_t)row->id;
    end->ranks = ranks;
    end->tag = tag;
    end->input = state->index;
    end->is_signal = row->kind == GT_COMM_WINDOW;
    return end;
}

/* A persistent one is not told, as its posting is an MPI_Start. */
static bool is_synchronous(const extractor *state, const call_state *posting)
{
    const char *name = gt_source_string(state->source, posting->name);
    return strcmp(name, "MPI_Ssend") == 0 || strcmp(name, "MPI_Issend") == 0;
}

static void add_end(const extractor *state, const gt_mpi_op_row *op, int64_t order,
                    const call_state *posting, const call_state *completing)
{
    bool sends = op->op == GT_OP_SEND || op->op == GT_OP_SEND_POST;
    gt_end *end = begin_end(state, sends, op->comm, op->peer, op->tag);
    end->type = op->op == GT_OP_PROBE ? GT_END_PROBE : GT_END_MESSAGE;
    end->posted_ns = posting->start_ns;
    end->order = order;
    end->thread = posting->thread;
    end->post_end_ns = posting->end_ns;
    if (op->op == GT_OP_RECV_POST && posting->kind == GT_MPI_COMPLETE)
        end->probe = posting->row;
    end->call = completing->row;
    end->done_start_ns = completing->waiting_since_ns;
    end->done_end_ns = completing->end_ns;
    end->was_polled = completing->was_polled;
    end->bytes = op->bytes;
    end->is_request = op->serial != 0;
    end->is_synchronous = sends && is_synchronous(state, posting);
    end->is_certain = end->comm && op->peer >= 0 && end->posted_ns < state->uncounted_since_ns;
}

static void settle_message(const extractor *state, const request *pair,
                           const call_state *completing)
{
    gt_mpi_op_row op = pair->post;
    if (pair->has_done && pair->done.op == GT_OP_CANCELLED)
        return;
    if (op.op == GT_OP_RECV_POST) {
        bool has_arrived = pair->has_done && pair->done.op == GT_OP_RECV_DONE;
        op.peer = has_arrived ? pair->done.peer : op.peer;
        op.tag = has_arrived ? pair->done.tag : op.tag;
        op.bytes = has_arrived ? pair->done.bytes : -1;
    }
    if (op.peer != GT_ANY && op.tag != GT_ANY) {
        add_end(state, &op, pair->order, &pair->posting, completing);
        return;
    }
    gt_push(&state->input->wildcards, (gt_open_wildcard){(int64_t)comm_of(state, op.comm)->id,
                                                         pair->posting.start_ns, op.peer, op.tag});
    gt_traffic_unmatched(state->traffic, state->index, completing->row);
}

static gt_entry entry_of(const extractor *state, const call_state *posting,
                         const call_state *completing)
{
    return (gt_entry){.posted_ns = posting->start_ns,
                      .post_end_ns = posting->end_ns,
                      .call = completing->row,
                      .done_start_ns = completing->waiting_since_ns,
                      .done_end_ns = completing->end_ns,
                      .input = state->index,
                      .is_request = posting->row != completing->row,
                      .was_polled = completing->was_polled};
}

static uint32_t name_of(const extractor *state, uint32_t name)
{
    if (name < gt_source_rows(state->source, GT_STRINGS) && state->names[name])
        return state->names[name];
    const char *text = gt_source_string(state->source, name); /* which checks the number */
    return state->names[name] = gt_hang_name(state->traffic->hang, text);
}

static void add_entry(const extractor *state, const gt_mpi_op_row *op, const call_state *posting,
                      const call_state *completing)
{
    const gt_comm_row *comm = comm_of(state, op->comm);
    gt_extent neighbours = state->neighbours[op->comm];
    gt_entry entry = entry_of(state, posting, completing);
    entry.comm = (int64_t)comm->id;
    entry.serial = (int64_t)op->serial;
    entry.size = comm->size;
    entry.rank = comm->rank;
    entry.first_neighbour = (int32_t)neighbours.first;
    entry.neighbours = (int64_t)neighbours.count == op->tag ? op->tag : -1;
    entry.op = op->op;
    entry.name = name_of(state, posting->name);
    entry.root = op->peer;
    entry.is_root = op->peer == state->input->rank;
    entry.has_bytes = op->bytes > 0;
    gt_post_add(state->traffic->post.entries, &entry);
}

/* The standard does not promise that it synchronises, so it says nothing about the clocks. */
static void add_finalize(const extractor *state, const call_state *call)
{
    gt_entry entry = entry_of(state, call, call);
    entry.comm = GT_FINALIZE_COMM;
    entry.size = (int32_t)gt_clamp(gt_facts_number(&state->input->facts, "size", 1), 1, INT32_MAX);
    entry.rank = state->input->rank;
    entry.op = GT_OP_COLLECTIVE;
    gt_post_add(state->traffic->post.entries, &entry);
}

/* A request with no `done` was still in flight at the end. */
static void settle(const extractor *state, const request *pair)
{
    const call_state *completing = pair->has_done ? &pair->completing : &no_call;
    if (!pair->has_post)
        gt_traffic_unmatched(state->traffic, state->index, completing->row);
    else if (gt_op_is_collective(pair->post.op))
        add_entry(state, &pair->post, &pair->posting, completing);
    else
        settle_message(state, pair, completing);
}

static void add_half(extractor *state, const gt_mpi_op_row *op, int64_t order,
                     const call_state *call)
{
    bool is_post =
        op->op == GT_OP_SEND_POST || op->op == GT_OP_RECV_POST || gt_op_is_collective(op->op);
    bool is_message = op->op <= GT_OP_CANCELLED || op->op == GT_OP_FREED;
    gt_map *requests = is_message ? &state->messages : &state->collectives;
    uint64_t key = is_message ? op->serial : gt_mix(op->comm, op->serial);
    request *pair = gt_map_put(requests, key);
    *(is_post ? &pair->post : &pair->done) = *op;
    *(is_post ? &pair->posting : &pair->completing) = *call;
    *(is_post ? &pair->has_post : &pair->has_done) = true;
    pair->order = is_post ? order : pair->order;
    if (pair->has_post && pair->has_done) {
        settle(state, pair);
        gt_map_remove(requests, key);
    }
}

static void add_op(void *context, uint64_t row, const gt_mpi_op_row *op, uint32_t thread)
{
    extractor *state = context;
    call_state *call = &state->threads[thread].last;
    if (op->op == GT_OP_POLLED) {
        call->was_polled = true;
        call->waiting_since_ns = gt_min(call->start_ns, state->threads[thread].led_up_ns);
    }
    bool is_collective = gt_op_is_collective(op->op) || op->op == GT_OP_COLLECTIVE_DONE;
    state->summary.has_lost_place |= is_collective && !op->comm;
    bool is_in_one_call = op->op != GT_OP_COLLECTIVE_DONE && call->kind != GT_MPI_POST;
    if (op->op == GT_OP_SEND || op->op == GT_OP_RECV || op->op == GT_OP_PROBE)
        add_end(state, op, (int64_t)row, call, call);
    else if (op->op == GT_OP_SEND_POST && !op->serial)
        add_end(state, op, (int64_t)row, call, &no_call);
    else if (op->op == GT_OP_UNKNOWN || op->op >= GT_OP_COUNT ||
             (is_collective && !state->comms[op->comm].id))
        gt_traffic_unmatched(state->traffic, state->index, call->row);
    else if (op->op == GT_OP_FREED)
        add_half(state, op, (int64_t)row, &no_call);
    else if (is_collective && is_in_one_call)
        add_entry(state, op, call, call);
    else if (is_collective || op->op <= GT_OP_CANCELLED)
        add_half(state, op, (int64_t)row, call);
}

static void read_skips(extractor *state)
{
    gt_cursor skips = gt_cursor_all(state->source, GT_TRACE_MPI_SKIPS);
    for (const gt_mpi_skip_row *skip; (skip = gt_cursor_next(&skips));) {
        if (skip->op == GT_OP_SEND || skip->op == GT_OP_RECV) {
            gt_end *end =
                begin_end(state, skip->op == GT_OP_SEND, skip->comm, skip->peer, skip->tag);
            end->type = GT_END_SKIPPED;
            end->posted_ns = skip->first_ns;
            end->done_end_ns = skip->last_ns;
            end->bytes = (int64_t)skip->count;
        } else if (skip->op == GT_OP_RECV_POST) {
            /* Its thread is not known, so it counts as one of its own. */
            gt_mpi_op_row op = {0, skip->serial, 0, skip->comm, skip->peer, skip->tag, skip->op, 0};
            call_state posting = {GT_NO_CALL, skip->first_ns, skip->last_ns,
                                  .thread = UINT32_MAX - (uint32_t)skips.next};
            add_half(state, &op, (int64_t)skip->serial, &posting);
        } else if (skip->op == GT_OP_RECV_DONE || skip->op == GT_OP_CANCELLED) {
            gt_mpi_op_row op = {0, skip->serial, -1, 0, skip->peer, skip->tag, skip->op, 0};
            add_half(state, &op, 0, &no_call);
        } else {
            state->uncounted_since_ns = gt_min(state->uncounted_since_ns, skip->first_ns);
        }
    }
}

static int by_comm(const void *left, const void *right)
{
    return GT_ORDER(((const gt_neighbour_row *)left)->comm,
                    ((const gt_neighbour_row *)right)->comm);
}

static void read_neighbours(extractor *state)
{
    GT_VECTOR(gt_neighbour_row) rows = {0};
    rows.items = gt_source_load(state->source, GT_TRACE_NEIGHBOURS, &rows.count);
    gt_sort(&rows, by_comm);
    state->neighbours = gt_alloc(state->comm_count, sizeof *state->neighbours);
    for (size_t i = 0; i < rows.count && i < INT32_MAX; i++) {
        gt_extent *of = &state->neighbours[rows.items[i].comm];
        of->first = i - of->count++;
        gt_push(&state->input->neighbours, rows.items[i].peer);
    }
    free(rows.items);
}

static void add_call(void *context, uint64_t row, const gt_mpi_call_row *call,
                     const gt_mpi_polls_row *fold)
{
    extractor *state = context;
    thread_state *thread = &state->threads[call->thread];
    state->first_thread = row ? state->first_thread : call->thread;
    state->input->has_mpi_threads =
        state->input->has_mpi_threads || call->thread != state->first_thread;
    state->summary.uses_mpi[call->thread] = true;
    gt_visits_add_call(state->traffic->visits, call, fold);
    if (fold) {
        if (gt_is_spin(call->duration_ns, fold->pause_ns))
            thread->spin_start_ns = gt_min(thread->spin_start_ns, call->start_ns);
        return;
    }
    thread->last = (call_state){(int64_t)row,   call->start_ns, call->start_ns + call->duration_ns,
                                call->start_ns, call->thread,   call->kind,
                                false,          call->name};
    state->summary.last_call_ns = gt_max(state->summary.last_call_ns, call->start_ns);
    thread->led_up_ns = thread->spin_start_ns;
    thread->spin_start_ns = GT_NEVER;
    if (call->kind == GT_MPI_FINALIZE)
        add_finalize(state, &thread->last);
}

static void settle_rest(const extractor *state, gt_map *requests)
{
    size_t position = 0;
    for (const request *pair; (pair = gt_map_next(requests, &position));)
        settle(state, pair);
    gt_map_clear(requests);
}

/* While the requests that are in flight are still at hand. */
static void read_open_calls(extractor *state)
{
    gt_hang *hang = state->traffic->hang;
    state->summary.comms = state->comms;
    state->summary.neighbours = state->neighbours;
    state->summary.has_lost_count = state->uncounted_since_ns != GT_NEVER;
    gt_hang_read(hang, state->index, state->source, &state->summary);
    for (size_t i = hang->ranks[state->index].ops.first; i < hang->ops.count; i++) {
        gt_open_op *op = &hang->ops.items[i];
        bool is_posted = op->row.op == GT_OP_SEND_POST || op->row.op == GT_OP_RECV_POST;
        const request *pair = is_posted ? gt_map_get(&state->messages, op->row.serial) : NULL;
        if (!pair || !pair->has_post)
            continue;
        op->has_posting = true;
        op->posted_ns = pair->posting.start_ns;
        op->order = pair->order;
        op->bytes = pair->post.bytes;
    }
}

void gt_extract(gt_job *job, size_t input, gt_source *source, gt_traffic *traffic)
{
    extractor state = {.input = &job->inputs.items[input],
                       .index = (uint32_t)input,
                       .source = source,
                       .traffic = traffic,
                       .messages = GT_MAP_OF(request),
                       .collectives = GT_MAP_OF(request),
                       .uncounted_since_ns = GT_NEVER};
    size_t thread_count = gt_source_rows(source, GT_TRACE_THREADS);
    state.comms = gt_source_load(source, GT_TRACE_COMMS, &state.comm_count);
    state.threads = gt_alloc(thread_count, sizeof *state.threads);
    for (size_t i = 0; i < thread_count; i++)
        state.threads[i] = (thread_state){no_call, GT_NEVER, GT_NEVER};
    state.names = gt_alloc(gt_source_rows(source, GT_STRINGS), sizeof *state.names);
    state.summary.uses_mpi = gt_alloc(thread_count, sizeof *state.summary.uses_mpi);
    read_neighbours(&state);
    read_skips(&state);
    uint64_t earlier_visits = gt_sorter_count(traffic->visits);
    gt_walk_mpi(source, (gt_mpi_visitor){&state, add_call, add_op, state.input->bytes});
    gt_visits_add_unseen(traffic->visits, state.input, source);
    state.input->visits = gt_sorter_count(traffic->visits) - earlier_visits;
    read_open_calls(&state);
    settle_rest(&state, &state.messages);
    settle_rest(&state, &state.collectives);
    free(state.summary.uses_mpi);
    free(state.names);
    free(state.neighbours);
    free(state.threads);
    free(state.comms);
}
