#include "wrap/writer/decode_mpi.h"

#include "wrap/writer/decode_input.h"

enum { RECORD_SIZE = sizeof(gt_call_record), READ_AHEAD = 1024 };
_Static_assert(sizeof(gt_op_record) == RECORD_SIZE, "the two are stepped over alike");

static void put_call(gt_mpi_call_row *row, gt_process *process, uint32_t thread, gt_record head,
                     const gt_call_record *call)
{
    int64_t start_ns = gt_ticks_to_ns(process->ticks, call->start);
    int64_t end_ns = gt_ticks_to_ns(process->ticks, call->end);
    *row = (gt_mpi_call_row){start_ns,  gt_duration(start_ns, end_ns),
                             thread,    gt_process_name(process, head.name),
                             head.kind, gt_process_site(process, call->site)};
}

static void put_op(gt_mpi_op_row *row, gt_process *process, uint64_t call, gt_record head,
                   const gt_op_record *op)
{
    *row = (gt_mpi_op_row){.call = call,
                           .serial = op->serial,
                           .bytes = op->bytes,
                           .comm = head.name,
                           .peer = op->peer,
                           .tag = op->tag,
                           .op = head.kind % (1 << GT_OP_BITS),
                           .memory = head.kind >> GT_OP_BITS};
    if (row->op == GT_OP_POLLED)
        row->serial = (uint64_t)gt_ticks_to_ns(process->ticks, (int64_t)row->serial);
}

size_t gt_decode_mpi(gt_process *process, gt_ring_reader *reader, const char *records, size_t size)
{
    gt_sink *sink = process->recording->sink;
    gt_mpi_call_row *calls = gt_sink_room(sink, GT_TRACE_MPI_CALLS);
    gt_mpi_op_row *ops = gt_sink_room(sink, GT_TRACE_MPI_OPS);
    const uint64_t first_call = gt_sink_rows(sink, GT_TRACE_MPI_CALLS);
    const size_t most_calls = gt_sink_room_left(sink, GT_TRACE_MPI_CALLS);
    const size_t most_ops = gt_sink_room_left(sink, GT_TRACE_MPI_OPS);
    size_t at = 0, call_count = 0, op_count = 0;
    for (; at + RECORD_SIZE <= size && call_count < most_calls && op_count < most_ops;
         at += RECORD_SIZE) {
        const void *record = records + at;
        __builtin_prefetch(records + at + READ_AHEAD);
        gt_record head = *(const gt_record *)record;
        if (!gt_is_mpi_record(head) || head.size != RECORD_SIZE)
            break;
        if (head.type == GT_RECORD_MPI_CALL) {
            put_call(&calls[call_count++], process, reader->thread, head, record);
            reader->call = first_call + call_count;
        } else if (reader->call) {
            put_op(&ops[op_count++], process, reader->call - 1, head, record);
        }
    }
    gt_sink_keep_rows(sink, GT_TRACE_MPI_CALLS, call_count);
    gt_sink_keep_rows(sink, GT_TRACE_MPI_OPS, op_count);
    return at;
}
