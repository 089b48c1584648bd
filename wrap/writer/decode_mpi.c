#include "wrap/writer/decode_mpi.h"

#include "wrap/writer/thread_rows.h"

enum { RECORD_SIZE = sizeof(gt_call_record), READ_AHEAD = 1024 };
_Static_assert(sizeof(gt_op_record) == RECORD_SIZE, "the two are stepped over alike");

typedef union {
    gt_record head;
    gt_call_record call;
    gt_op_record op;
} mpi_record;

static bool is_peer(const gt_recording *recording, int64_t peer)
{
    return peer >= GT_NOBODY && peer < recording->who.size;
}

bool gt_is_channel(const gt_recording *recording, uint32_t comm, int64_t peer)
{
    return comm < gt_sink_rows(recording->sink, GT_TRACE_COMMS) && is_peer(recording, peer);
}

/* A thread records each call as it ends, so one that ends before the last is an old record that
 * has come round again. */
static bool could_follow(const gt_process *process, const gt_ring_holder *holder, int64_t start,
                         int64_t end)
{
    return gt_process_could_be_at(process, start) && gt_process_could_be_at(process, end) &&
           gt_max(start, holder->call_ticks) <= end + GT_TICK_SLACK;
}

/* The span of the holder's next call or fold, which does not reach back into the last. */
static inline gt_span follow(gt_process *process, gt_ring_holder *holder, int64_t start,
                             int64_t end)
{
    int64_t start_ns = gt_max(gt_ticks_to_ns(process->ticks, start), holder->call_ns);
    if (!holder->uses_mpi)
        gt_thread_rows_enter_mpi(process, holder, start_ns);
    holder->call_ticks = end;
    holder->call_ns = gt_max(gt_ticks_to_ns(process->ticks, end), start_ns);
    return (gt_span){start_ns, holder->call_ns - start_ns};
}

static bool put_call(gt_mpi_call_row *row, gt_process *process, gt_ring_holder *holder,
                     const gt_call_record *call)
{
    gt_record head = call->head;
    if (head.name >= GT_NAMES_CUDA || head.kind > GT_MPI_IO || head.kind == GT_MPI_POLLS ||
        !could_follow(process, holder, call->start, call->end))
        return false;
    gt_span span = follow(process, holder, call->start, call->end);
    *row = (gt_mpi_call_row){span.start_ns,  span.duration_ns,
                             holder->thread, gt_process_name(process, head.name),
                             head.kind,      gt_process_site(process, call->site)};
    return true;
}

/* Sizes are MPI's own, so an odd one is no sign of damage. */
static int64_t size_or_unknown(int64_t bytes)
{
    return (uint64_t)bytes <= GT_MOST_BYTES ? bytes : -1;
}

static bool put_op(gt_mpi_op_row *row, gt_process *process, uint64_t call, const gt_op_record *op)
{
    *row = (gt_mpi_op_row){.call = call,
                           .serial = op->serial,
                           .bytes = size_or_unknown(op->bytes),
                           .comm = op->head.name,
                           .peer = op->peer,
                           .tag = op->tag,
                           .op = op->head.kind % (1 << GT_OP_BITS),
                           .memory = op->head.kind >> GT_OP_BITS};
    if (row->op == GT_OP_POLLED)
        row->serial = (uint64_t)gt_ticks_to_ns(process->ticks, (int64_t)op->serial);
    if (row->op == GT_OP_SIZES)
        row->serial = (uint64_t)size_or_unknown((int64_t)op->serial);
    return row->op < GT_OP_COUNT && is_peer(process->recording, row->peer) &&
           (row->op != GT_OP_POLLED || gt_process_could_be_at(process, (int64_t)op->serial));
}

size_t gt_decode_mpi(gt_process *process, gt_ring_holder *holder, const char *records, size_t size)
{
    gt_sink *sink = process->recording->sink;
    gt_mpi_call_row *calls = gt_sink_room(sink, GT_TRACE_MPI_CALLS);
    gt_mpi_op_row *ops = gt_sink_room(sink, GT_TRACE_MPI_OPS);
    const uint64_t first_call = gt_sink_rows(sink, GT_TRACE_MPI_CALLS);
    const uint64_t comm_count = gt_sink_rows(sink, GT_TRACE_COMMS);
    const size_t most_calls = gt_sink_room_left(sink, GT_TRACE_MPI_CALLS);
    const size_t most_ops = gt_sink_room_left(sink, GT_TRACE_MPI_OPS);
    size_t at = 0, call_count = 0, op_count = 0;
    for (; at + RECORD_SIZE <= size && call_count < most_calls && op_count < most_ops;
         at += RECORD_SIZE) {
        __builtin_prefetch(records + at + READ_AHEAD);
        mpi_record record;
        /* What follows a padding's head is not ours to read. */
        gt_copy_shared(&record.head, records + at, sizeof record.head);
        if (!gt_is_mpi_record(record.head) || record.head.size != RECORD_SIZE)
            break;
        gt_copy_shared(&record.call.start, records + at + sizeof record.head,
                       RECORD_SIZE - sizeof record.head);
        if (record.head.type == GT_RECORD_MPI_CALL) {
            if (!put_call(&calls[call_count], process, holder, &record.call))
                break;
            holder->call = first_call + ++call_count;
        } else {
            if (!holder->call || record.head.name >= comm_count ||
                !put_op(&ops[op_count], process, holder->call - 1, &record.op))
                break;
            op_count++;
        }
    }
    gt_sink_keep_rows(sink, GT_TRACE_MPI_CALLS, call_count);
    gt_sink_keep_rows(sink, GT_TRACE_MPI_OPS, op_count);
    return at;
}

bool gt_add_polls(gt_process *process, gt_ring_holder *holder, const gt_polls *polls)
{
    if (polls->name >= GT_NAMES_CUDA || !polls->count || polls->count > GT_MOST_COUNTED ||
        !could_follow(process, holder, polls->start, polls->end))
        return false;
    gt_span span = follow(process, holder, polls->start, polls->end);
    holder->call = 0;
    if (!gt_capture_touches(&process->recording->capture, span.start_ns, holder->call_ns))
        return true;
    gt_sink *sink = process->recording->sink;
    gt_mpi_call_row call = {span.start_ns,  span.duration_ns,
                            holder->thread, gt_process_name(process, polls->name),
                            GT_MPI_POLLS,   gt_process_site(process, polls->site)};
    gt_mpi_polls_row row = {gt_sink_add(sink, GT_TRACE_MPI_CALLS, &call), polls->count,
                            gt_pause_ns(polls, span.duration_ns)};
    gt_sink_add(sink, GT_TRACE_MPI_POLLS, &row);
    return true;
}

bool gt_decode_polls(const gt_ring_input *in)
{
    return gt_add_polls(in->process, in->holder, &((const gt_polls_record *)in->record)->polls);
}

bool gt_decode_skip(const gt_ring_input *in)
{
    enum {
        OPS = 1 << GT_OP_SEND | 1 << GT_OP_RECV | 1 << GT_OP_RECV_POST | 1 << GT_OP_RECV_DONE |
              1 << GT_OP_CANCELLED | 1 << GT_OP_UNKNOWN
    };
    gt_mpi_skip_row row = ((const gt_skip_record *)in->record)->skip;
    if (row.op >= GT_OP_COUNT || !(OPS >> row.op & 1) || !row.count ||
        row.count > GT_MOST_COUNTED || !gt_is_channel(in->process->recording, row.comm, row.peer))
        return false;
    /* Counting may have failed in a call whose start is not known. */
    if (row.op != GT_OP_UNKNOWN && (!gt_process_could_be_at(in->process, row.first_ns) ||
                                    !gt_process_could_be_at(in->process, row.last_ns)))
        return false;
    row.first_ns = gt_input_ns(in, row.first_ns);
    row.last_ns = gt_max(gt_input_ns(in, row.last_ns), row.first_ns);
    gt_sink_add(in->sink, GT_TRACE_MPI_SKIPS, &row);
    return true;
}

/* What the process has decided for itself goes with it. */
static void move_to_own_recording(gt_process *process, gt_identity who)
{
    gt_switch range = {gt_now(CLOCK_MONOTONIC_RAW), 0, GT_OFF_RANGE, true};
    bool is_in_range = gt_capture_has_range_of(&process->recording->capture, process->segment);
    if (is_in_range)
        gt_capture_report(&process->recording->capture, process->segment, range);
    unsigned reasons = process->segment->capture.word & (GT_OFF_PAUSED | GT_OFF_OVER);
    gt_process_join(process,
                    gt_recording_open(process->recordings, process->recording->run, who, reasons));
    range.is_off = false;
    if (is_in_range)
        gt_capture_report(&process->recording->capture, process->segment, range);
}

bool gt_decode_rank(const gt_ring_input *in)
{
    gt_process *process = in->process;
    int64_t rank = gt_input_value(in, 0), size = gt_input_value(in, 1);
    if (process->has_rank || rank < 0 || rank >= size || size > GT_MOST_RANKS)
        return false;
    process->has_rank = true;
    gt_identity who = {process->origin.pid, (int)rank, (int)size};
    if (process->recording->has_mpi_process)
        move_to_own_recording(process, who);
    gt_recording *recording = process->recording;
    recording->has_mpi_process = true;
    gt_recording_set_rank(recording, who.rank, who.size);
    if (recording->sink)
        gt_sink_add(recording->sink, GT_TRACE_COMMS, &(gt_comm_row){0});
    return true;
}

bool gt_decode_comm(const gt_ring_input *in)
{
    int64_t size = gt_input_value(in, 1), rank = gt_input_value(in, 2);
    if (!gt_sink_rows(in->sink, GT_TRACE_COMMS) || in->head.name >= GT_COMM_KINDS || size < 0 ||
        size > GT_MOST_RANKS || rank < -1 || rank >= gt_max(size, 1))
        return false;
    gt_comm_row row = {(uint64_t)gt_input_value(in, 0), (int32_t)size, (int32_t)rank,
                       (uint8_t)in->head.name};
    gt_sink_add(in->sink, GT_TRACE_COMMS, &row);
    in->process->members_left = row.size;
    return true;
}

bool gt_decode_members(const gt_ring_input *in)
{
    const gt_recording *recording = in->process->recording;
    int64_t first = gt_input_value(in, 0), stride = gt_input_value(in, 1);
    int64_t count = gt_input_value(in, 2);
    if (count < 1 || count > in->process->members_left || stride < -GT_MOST_RANKS ||
        stride >= GT_MOST_RANKS || !is_peer(recording, first) ||
        !is_peer(recording, first + (count - 1) * stride))
        return false;
    gt_member_row row = {(uint32_t)gt_sink_rows(in->sink, GT_TRACE_COMMS) - 1, (int32_t)first,
                         (int32_t)stride, (int32_t)count};
    gt_sink_add(in->sink, GT_TRACE_MEMBERS, &row);
    in->process->members_left -= row.count;
    return true;
}

bool gt_decode_comm_name(const gt_ring_input *in)
{
    if (in->head.name >= gt_sink_rows(in->sink, GT_TRACE_COMMS))
        return false;
    gt_comm_name_row row = {in->head.name, gt_sink_string(in->sink, in->text)};
    gt_sink_add(in->sink, GT_TRACE_COMM_NAMES, &row);
    return true;
}

bool gt_decode_neighbour(const gt_ring_input *in)
{
    if (!gt_is_channel(in->process->recording, in->head.name, gt_input_value(in, 0)))
        return false;
    gt_neighbour_row row = {in->head.name, (int32_t)gt_input_value(in, 0)};
    gt_sink_add(in->sink, GT_TRACE_NEIGHBOURS, &row);
    return true;
}
