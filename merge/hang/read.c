/* Collects the calls that are open where one trace ends. */
#include "merge/hang.h"
#include "merge/uncaptured.h"
#include "merge/walk.h"

enum { MOST_MEMBERS = 1 << 24 };

/* A communicator of the trace, as far as an open call needs it. */
typedef struct {
    uint32_t name; /* in the trace */
    bool is_wanted;
    uint64_t hash;
    GT_VECTOR(gt_member_row) runs;
} comm_state;

static void judge_trace(gt_hang_rank *rank, const gt_input *input, gt_source *source,
                        const gt_trace_summary *summary)
{
    rank->blind_until_ns = -GT_NEVER;
    gt_cursor holes = gt_cursor_all(source, GT_TRACE_HOLES);
    for (const gt_hole_row *hole; (hole = gt_cursor_next(&holes));)
        if (hole->duration_ns)
            rank->blind_until_ns = gt_max(rank->blind_until_ns, hole->start_ns + hole->duration_ns);
    gt_intervals off = gt_read_uncaptured(input, source);
    for (size_t i = 0; i < off.count; i++)
        rank->blind_until_ns = gt_max(rank->blind_until_ns, off.items[i].to_ns);
    free(off.items);
    bool has_mpi = gt_source_rows(source, GT_TRACE_COMMS) > 1;
    /* The counts of what was not recorded reach the trace with the next call that is. */
    rank->has_counts =
        has_mpi && !summary->has_lost_count && rank->blind_until_ns <= summary->last_call_ns;
    if (!has_mpi || summary->has_lost_place)
        rank->blind_until_ns = GT_NEVER;
}

static void read_calls(gt_hang *hang, size_t input, gt_source *source, int64_t end_ns,
                       bool *uses_mpi)
{
    gt_hang_rank *rank = &hang->ranks[input];
    rank->calls.first = hang->calls.count;
    gt_cursor rows = gt_cursor_all(source, GT_TRACE_OPEN_CALLS);
    for (const gt_open_call_row *row; (row = gt_cursor_next(&rows));) {
        if (row->seen_ns != end_ns)
            continue;
        const char *name = gt_source_string(source, row->name);
        gt_open_call call = {*row, gt_hang_name(hang, name), input, {0, 0}};
        call.row.name = gt_hang_note(hang, gt_strdup(name));
        gt_push(&hang->calls, call);
        uses_mpi[row->thread] = false;
        rank->calls.count++;
    }
    for (size_t i = 0; i < gt_source_rows(source, GT_TRACE_THREADS); i++)
        rank->has_others = rank->has_others || uses_mpi[i];
}

static void read_ops(gt_hang *hang, size_t input, gt_source *source, int64_t end_ns,
                     const gt_trace_summary *summary)
{
    GT_VECTOR(gt_open_op_row) last = {0};
    gt_cursor rows = gt_cursor_all(source, GT_TRACE_OPEN_OPS);
    for (const gt_open_op_row *row; (row = gt_cursor_next(&rows));)
        if (row->seen_ns == end_ns)
            gt_push(&last, *row);
    gt_hang_rank *rank = &hang->ranks[input];
    for (size_t c = rank->calls.first; c < hang->calls.count; c++) {
        gt_open_call *call = &hang->calls.items[c];
        call->ops.first = hang->ops.count;
        for (size_t i = 0; i < last.count; i++) {
            gt_open_op_row row = last.items[i];
            if (row.thread != call->row.thread)
                continue;
            gt_open_op op = {.row = row, .input = input, .call = c};
            if (row.comm) {
                op.comm = (int64_t)summary->comms[row.comm].id;
                op.neighbours = summary->neighbours[row.comm];
            }
            gt_push(&hang->ops, op);
            call->row.start_ns = row.start_ns;
            call->ops.count++;
        }
        call->row.start_ns = gt_clamp(call->row.start_ns, 0, end_ns);
        rank->ops.count += call->ops.count;
    }
    free(last.items);
}

static size_t set_of_members(gt_hang *hang, const comm_state *comm, int64_t size)
{
    size_t *known = gt_map_put(&hang->member_sets, comm->hash);
    if (*known)
        return *known;
    gt_rank_vector ranks = {0};
    for (size_t r = 0; r < comm->runs.count; r++) {
        const gt_member_row *run = &comm->runs.items[r];
        for (int64_t i = 0; i < run->count && (int64_t)ranks.count < size; i++)
            gt_push(&ranks,
                    (int32_t)gt_clamp(run->first + i * run->stride, GT_NOBODY, INT32_MAX - 1));
    }
    *known = gt_hang_set(hang, ranks);
    hang->sets.items[*known].hash = comm->hash;
    return *known;
}

static uint32_t label_of(gt_hang *hang, gt_source *source, const gt_comm_row *comm, uint32_t name)
{
    return gt_hang_note(hang,
                        name ? gt_strdup(gt_source_string(source, name)) : gt_comm_label(comm));
}

static bool needs_members(const gt_open_op *op)
{
    return op->row.peer == GT_ANY || gt_op_is_collective(op->row.op);
}

static void describe_comms(gt_hang *hang, size_t first_op, gt_source *source,
                           const gt_comm_row *rows)
{
    size_t count = gt_source_rows(source, GT_TRACE_COMMS);
    comm_state *comms = gt_alloc(count + 1, sizeof *comms);
    for (size_t i = first_op; i < hang->ops.count; i++)
        comms[hang->ops.items[i].row.comm].is_wanted |= needs_members(&hang->ops.items[i]);
    gt_cursor names = gt_cursor_all(source, GT_TRACE_COMM_NAMES);
    for (const gt_comm_name_row *name; (name = gt_cursor_next(&names));)
        comms[name->comm].name = name->name;
    gt_cursor runs = gt_cursor_all(source, GT_TRACE_MEMBERS);
    for (const gt_member_row *run; (run = gt_cursor_next(&runs));) {
        comm_state *comm = &comms[run->comm];
        if (!comm->is_wanted)
            continue;
        comm->hash = gt_mix(gt_mix(comm->hash, (uint32_t)run->first),
                            (uint64_t)run->stride << 32 | (uint32_t)run->count);
        gt_push(&comm->runs, *run);
    }
    for (size_t i = first_op; i < hang->ops.count; i++) {
        gt_open_op *op = &hang->ops.items[i];
        if (!op->row.comm)
            continue;
        const gt_comm_row *row = &rows[op->row.comm];
        op->label = label_of(hang, source, row, comms[op->row.comm].name);
        if (!needs_members(op))
            continue;
        op->members = set_of_members(hang, &comms[op->row.comm], gt_min(row->size, MOST_MEMBERS));
        op->has_all_members = (int64_t)hang->sets.items[op->members].ranks.count == row->size;
    }
    for (size_t i = 0; i < count; i++)
        free(comms[i].runs.items);
    free(comms);
}

void gt_hang_read(gt_hang *hang, size_t input, gt_source *source, const gt_trace_summary *summary)
{
    const gt_input *trace = &hang->job->inputs.items[input];
    gt_hang_rank *rank = &hang->ranks[input];
    int64_t end_ns = gt_facts_number(&trace->facts, "end_ns", 0);
    judge_trace(rank, trace, source, summary);
    read_calls(hang, input, source, end_ns, summary->uses_mpi);
    rank->ops.first = hang->ops.count;
    if (rank->calls.count)
        read_ops(hang, input, source, end_ns, summary);
    if (rank->ops.count)
        describe_comms(hang, rank->ops.first, source, summary->comms);
}
