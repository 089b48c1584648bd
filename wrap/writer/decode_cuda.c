#include "wrap/writer/decode_cuda.h"

#include <string.h>

static uint32_t device_key(const gt_ring_input *in, uint64_t ordinal)
{
    return (uint32_t)(in->process->serial << 16 | (ordinal & 0xffff));
}

static gt_span span_of(int64_t start_ns, int64_t end_ns)
{
    start_ns = gt_plausible(start_ns);
    return (gt_span){start_ns, gt_duration(start_ns, gt_plausible(end_ns))};
}

void gt_decode_cuda_call(const gt_ring_input *in)
{
    const gt_cuda_record *call = in->record;
    gt_span span = span_of(call->start_ns, call->end_ns);
    gt_cuda_call_row row = {.start_ns = span.start_ns,
                            .duration_ns = span.duration_ns,
                            .correlation = gt_input_unique(in, call->correlation),
                            .thread = gt_process_thread(in->process, (int32_t)call->tid),
                            .name = gt_process_name(in->process, in->head.name),
                            .kind = in->head.kind,
                            .submits = call->submits,
                            .result = call->result,
                            .polls = call->polls,
                            .pause_ns = gt_clamp(call->pause_ns, 0, span.duration_ns),
                            .stack = gt_process_take_backtrace(in->process, call->correlation)};
    gt_sieve_call(in->process->sieve, &row);
}

void gt_decode_cupti_stall(const gt_ring_input *in)
{
    const gt_cuda_record *stall = in->record;
    gt_span span = span_of(stall->start_ns, stall->end_ns);
    gt_stall_row row = {span.start_ns, span.duration_ns,
                        gt_process_thread(in->process, (int32_t)stall->tid), .kind = in->head.kind};
    gt_recording_add_stall(in->process->recording, row, gt_input_text(in));
}

static void lose_work(const gt_ring_input *in, uint32_t correlation)
{
    gt_recording *recording = in->process->recording;
    recording->lost++;
    recording->gpu_records_missing = true;
    gt_sink_add(in->sink, GT_TRACE_HOLES,
                &(gt_hole_row){recording->run->start_ns, 0, 1, gt_input_unique(in, correlation)});
}

void gt_decode_gpu(const gt_ring_input *in)
{
    const gt_gpu_record *work = in->record;
    if (!gt_has_times(work->start_ns, work->end_ns)) {
        lose_work(in, work->correlation);
        return;
    }
    gt_span span = span_of(work->start_ns, work->end_ns);
    const char *text = gt_input_text(in);
    uint32_t symbol = gt_sink_bytes(in->sink, text, in->length);
    gt_gpu_row row = {.start_ns = span.start_ns,
                      .duration_ns = span.duration_ns,
                      .correlation = gt_input_unique(in, work->correlation),
                      .bytes = work->bytes,
                      .device = device_key(in, work->ordinal),
                      .context = work->context,
                      .stream = work->stream,
                      .name = gt_recording_demangle(in->process->recording, symbol, text),
                      .symbol = symbol,
                      .kind = in->head.kind,
                      .detail = work->detail};
    gt_sieve_work(in->process->sieve, &row);
}

void gt_decode_paging(const gt_ring_input *in)
{
    gt_paging_row row = ((const gt_paging_record *)in->record)->row;
    row.start_ns = gt_plausible(row.start_ns);
    row.duration_ns = gt_plausible(row.duration_ns);
    row.device = row.kind == GT_PAGING_CPU_FAULT ? 0 : device_key(in, row.device);
    row.pid = in->process->own_pid;
    if (gt_capture_touches(&in->process->recording->capture, row.start_ns,
                           row.start_ns + row.duration_ns))
        gt_sink_add(in->sink, GT_PAGING, &row);
}

/* Also while capture is off: what is in use at any time depends on all that came before. */
void gt_decode_allocation(const gt_ring_input *in)
{
    gt_allocation_row row = ((const gt_allocation_record *)in->record)->row;
    row.time_ns = gt_plausible(row.time_ns);
    row.device = row.space <= GT_SPACE_PINNED ? 0 : device_key(in, row.device);
    row.pid = in->process->own_pid;
    gt_sink_add(in->sink, GT_ALLOCATIONS, &row);
}

void gt_decode_device(const gt_ring_input *in)
{
    const char *text = gt_input_text(in);
    size_t uuid_length = strcspn(text, " ");
    int64_t ordinal = gt_input_value(in, 0);
    gt_device_row row = {device_key(in, (uint64_t)ordinal), (int32_t)ordinal,
                         gt_sink_bytes(in->sink, text, uuid_length),
                         gt_sink_string(in->sink, text + uuid_length + (text[uuid_length] != 0))};
    gt_sink_add(in->sink, GT_TRACE_DEVICES, &row);
}

void gt_decode_cuda_extras(const gt_ring_input *in)
{
    gt_sink_set_number(in->sink, "cuda_extras", gt_input_value(in, 0));
    gt_sink_set_text(in->sink, "cupti", gt_input_text(in));
}

void gt_decode_device_limits(const gt_ring_input *in)
{
    gt_device_limits_row row = ((const gt_device_limits_record *)in->record)->row;
    row.device = device_key(in, row.device);
    gt_sink_add(in->sink, GT_DEVICE_LIMITS, &row);
}

void gt_decode_kernel_metrics(const gt_ring_input *in)
{
    gt_kernel_metrics_row row = ((const gt_kernel_metrics_record *)in->record)->row;
    row.start_ns = gt_plausible(row.start_ns);
    row.duration_ns = gt_plausible(row.duration_ns);
    row.correlation = gt_input_unique(in, (uint32_t)row.correlation);
    gt_sink_add(in->sink, GT_KERNEL_METRICS, &row);
}
