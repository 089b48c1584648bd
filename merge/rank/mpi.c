/* A rank's MPI calls for the timeline: how long each waited, and what it moved. */
#include "merge/rank.h"
#include "merge/rank/arguments.h"
#include "merge/wait.h"
#include "merge/walk.h"

/* A thread that polls for ever between other events must not fill the memory. */
enum { MOST_PENDING_FOLDS = 1 << 16 };

/* All of one call's arrivals. */
typedef struct {
    int64_t until_ns;
    int64_t earliest_ns, latest_ns; /* where `until_ns` could really be */
    int32_t late_rank;
    uint8_t pattern;
    bool is_unmatched, error_is_unknown, is_io;
} verdict;

#define NO_WAIT -GT_NEVER, -GT_NEVER, -GT_NEVER, -1, .pattern = GT_PATTERN_NONE
static const verdict no_wait = {NO_WAIT}, unmatched = {NO_WAIT, .is_unmatched = true};

/* Folds of polls that wait for the call which shows what they were polling for. */
typedef GT_VECTOR(gt_call_row) fold_list;

/* The order in which a call's arrivals come depends on the workers, so it must decide nothing. */
static bool outranks(const gt_arrival *arrival, const verdict *all)
{
    return arrival->until_ns != all->until_ns ? arrival->until_ns > all->until_ns
           : arrival->pattern != all->pattern ? arrival->pattern < all->pattern
                                              : arrival->late_rank < all->late_rank;
}

static void take_arrivals(gt_sorter *arrivals, size_t input, uint64_t call, verdict *all)
{
    *all = no_wait;
    for (const gt_arrival *arrival = gt_sorter_peek(arrivals);
         arrival && arrival->input == (int64_t)input && arrival->call == (int64_t)call;
         arrival = gt_sorter_next(arrivals)) {
        if (arrival->pattern == GT_PATTERN_NONE) {
            all->is_unmatched = true;
            continue;
        }
        all->error_is_unknown = all->error_is_unknown || arrival->error_is_unknown;
        all->earliest_ns = gt_max(all->earliest_ns, arrival->earliest_ns);
        all->latest_ns = gt_max(all->latest_ns, arrival->latest_ns);
        if (outranks(arrival, all)) {
            all->until_ns = arrival->until_ns;
            all->late_rank = arrival->late_rank;
            all->pattern = arrival->pattern;
        }
    }
}

static void judge(gt_call_row *row, const verdict *found)
{
    gt_waited waited =
        gt_waited_in((gt_span){row->start_ns, row->duration_ns}, found->until_ns,
                     (gt_interval){found->earliest_ns, found->latest_ns}, found->error_is_unknown);
    row->wait_ns = waited.ns;
    row->wait_error_ns = waited.error_ns;
    if (row->wait_ns)
        row->beyond_ns = found->until_ns - row->start_ns - row->wait_ns;
    row->late_rank = row->wait_ns ? found->late_rank : -1;
    row->pattern = row->wait_ns ? found->pattern : GT_PATTERN_NONE;
    row->cause = found->is_unmatched ? GT_CAUSE_MPI_UNMATCHED
                 : found->is_io      ? GT_CAUSE_MPI_IO
                                     : GT_CAUSE_MPI_TRANSFER;
}

static void add_judged(gt_sorter *sorted, const gt_call_row *row, const verdict *found)
{
    gt_call_row *copy = gt_sorter_room(sorted);
    *copy = *row;
    judge(copy, found);
}

/* The folds from `since_ns` on were polling for what that call found. Earlier ones stay. */
static void judge_folds(gt_sorter *sorted, fold_list *folds, int64_t since_ns, const verdict *found)
{
    size_t first = folds->count;
    while (first > 0 &&
           folds->items[first - 1].start_ns + folds->items[first - 1].duration_ns >= since_ns)
        first--;
    for (size_t i = first; i < folds->count; i++)
        add_judged(sorted, &folds->items[i], found);
    folds->count = first;
}

/* These never found anything. A spin, or what the trace ends on, waited for someone unknown;
 * checks between other work waited for nobody. */
static void judge_futile_folds(gt_sorter *sorted, fold_list *folds, int64_t last_call_ns)
{
    enum { FEWEST_OF_A_SPIN = 10 }; /* one poll may take long, if it gives the core away */
    for (size_t i = 0; i < folds->count; i++) {
        gt_call_row fold = folds->items[i];
        bool is_spin =
            fold.count >= FEWEST_OF_A_SPIN && gt_is_spin(fold.duration_ns, fold.pause_ns);
        add_judged(sorted, &fold, is_spin || fold.start_ns > last_call_ns ? &unmatched : &no_wait);
    }
    folds->count = 0;
}

/* A thread's last call stays here until its ops have all been read. */
typedef struct {
    gt_call_row row;
    verdict found;
    int64_t polled_since_ns; /* GT_NEVER if no poll was for it */
    uint8_t kind;
    bool is_held, has_ops, has_bytes;
    gt_call_reading reading;
    fold_list folds;
} thread_state;

typedef struct {
    gt_rank_writer *writer;
    gt_sorter *arrivals, *sorted;
    gt_arguments *arguments;
    thread_state *threads;
    gt_comm_row *comms;
    uint32_t *labels; /* of the communicators, as the timeline's strings; 0 until first used */
} mpi_writer;

static void release(const mpi_writer *state, thread_state *thread)
{
    if (!thread->is_held)
        return;
    thread->is_held = false;
    judge_folds(state->sorted, &thread->folds, thread->polled_since_ns, &thread->found);
    judge(&thread->row, &thread->found);
    gt_arguments_end(state->arguments, &thread->reading, &thread->row);
}

static gt_call_row *room_for_fold(const mpi_writer *state, fold_list *folds)
{
    if (folds->count == MOST_PENDING_FOLDS)
        judge_futile_folds(state->sorted, folds, -GT_NEVER);
    gt_reserve(folds, folds->count + 1);
    return &folds->items[folds->count++];
}

static void add_call(void *context, uint64_t number, const gt_mpi_call_row *call,
                     const gt_mpi_polls_row *fold)
{
    const mpi_writer *state = context;
    gt_rank_writer *writer = state->writer;
    thread_state *thread = &state->threads[call->thread];
    release(state, thread);
    gt_call_row *row = fold ? room_for_fold(state, &thread->folds) : &thread->row;
    gt_rank_call(writer, row, (gt_span){call->start_ns, call->duration_ns}, call->thread,
                 call->name, GT_CAUSE_MPI_TRANSFER);
    row->stack = gt_rank_stack(writer, call->stack);
    gt_call_reading reading = gt_arguments_begin(state->arguments, row, call->name);
    take_arrivals(state->arrivals, writer->input, number, &thread->found);
    writer->row.mpi_state = GT_MPI_RECORDED;
    if (call->kind == GT_MPI_INIT)
        writer->row.init_ns = row->start_ns + row->duration_ns;
    if (call->kind == GT_MPI_FINALIZE)
        writer->row.finalize_ns = row->start_ns;
    if (fold) {
        gt_rank_fold(row, fold->count, call->duration_ns, fold->pause_ns);
        return;
    }
    thread->found.is_io = call->kind == GT_MPI_IO;
    thread->polled_since_ns = GT_NEVER;
    thread->kind = call->kind;
    thread->is_held = true;
    thread->has_ops = thread->has_bytes = false;
    thread->reading = reading;
}

static uint32_t label_of(const mpi_writer *state, uint32_t comm)
{
    if (comm && !state->labels[comm])
        state->labels[comm] =
            gt_share_take_string(state->writer->share, gt_comm_label(&state->comms[comm]));
    return state->labels[comm];
}

/* A request's bytes count once: where a send is posted, and where a receive completes. */
static bool moves_bytes(const gt_mpi_op_row *op)
{
    return op->bytes && op->op != GT_OP_SEND_DONE && op->op != GT_OP_RECV_POST &&
           op->op != GT_OP_CANCELLED && op->op != GT_OP_PROBE;
}

static void add_op(void *context, uint64_t number, const gt_mpi_op_row *op, uint32_t index)
{
    (void)number;
    const mpi_writer *state = context;
    thread_state *thread = &state->threads[index];
    gt_call_row *row = &thread->row;
    gt_arguments_add_op(state->arguments, &thread->reading, row, op);
    if (op->op == GT_OP_SIZES)
        return;
    if (op->op == GT_OP_POLLED) {
        int64_t since_ns = gt_clamp((int64_t)op->serial, 0, GT_NEVER / 4);
        thread->polled_since_ns = gt_rank_span(state->writer, since_ns, 0).start_ns;
        return;
    }
    if (op->op == GT_OP_CANCELLED)
        thread->polled_since_ns = GT_NEVER;
    if (op->op == GT_OP_USE && state->comms[op->comm].kind != GT_COMM_FILE)
        thread->found.latest_ns = GT_NEVER;
    uint32_t label = label_of(state, op->comm);
    row->comm = !thread->has_ops || row->comm == label ? label : 0;
    thread->found.is_io =
        thread->kind == GT_MPI_IO ||
        (state->comms[op->comm].kind == GT_COMM_FILE && (!thread->has_ops || thread->found.is_io));
    thread->has_ops = true;
    if (!moves_bytes(op))
        return;
    row->bytes = gt_add_bytes(row->bytes, op->bytes);
    uint8_t memory = op->memory < GT_MEMORY_COUNT ? op->memory : GT_MEMORY_UNKNOWN;
    row->memory = !thread->has_bytes || row->memory == memory ? memory
                  : row->memory && memory                     ? GT_MEMORY_MIXED
                                                              : GT_MEMORY_UNKNOWN;
    thread->has_bytes = true;
}

void gt_rank_add_mpi_calls(gt_rank_writer *writer, gt_sorter *arrivals, gt_sorter *sorted)
{
    size_t comm_count = 0;
    mpi_writer state = {writer,
                        arrivals,
                        sorted,
                        gt_arguments_create(writer->source, sorted),
                        gt_alloc(writer->thread_count, sizeof(thread_state)),
                        gt_source_load(writer->source, GT_TRACE_COMMS, &comm_count),
                        NULL};
    state.labels = gt_alloc(comm_count, sizeof *state.labels);
    gt_cursor names = gt_cursor_all(writer->source, GT_TRACE_COMM_NAMES);
    for (const gt_comm_name_row *name; (name = gt_cursor_next(&names));)
        state.labels[name->comm] = gt_rank_string(writer, name->name);
    gt_walk_mpi(writer->source, (gt_mpi_visitor){&state, add_call, add_op,
                                                 writer->job->inputs.items[writer->input].bytes});
    for (size_t i = 0; i < writer->thread_count; i++) {
        release(&state, &state.threads[i]);
        judge_futile_folds(sorted, &state.threads[i].folds, state.threads[i].row.start_ns);
        free(state.threads[i].folds.items);
    }
    gt_arguments_finish(state.arguments);
    free(state.labels);
    free(state.comms);
    free(state.threads);
}
