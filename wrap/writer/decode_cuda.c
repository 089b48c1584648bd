#include "wrap/writer/decode_cuda.h"

#include "wrap/writer/thread_rows.h"

#include <string.h>

/* CUPTI converts the GPU's times, and may be a little off. */
#define SLACK (10 * GT_SECOND)

static uint32_t device_key(const gt_ring_input *in, uint64_t ordinal)
{
    return (uint32_t)(in->process->serial << 16 | ordinal % GT_MOST_RANK_GPUS);
}

/* A program that polls can use up CUPTI's ids within hours. Records come a little out of order, so
 * an id means the number nearest to the highest so far that ends in it. */
static uint64_t correlation_of(const gt_ring_input *in, uint32_t id)
{
    if (!id)
        return 0;
    uint64_t *highest = &in->process->correlation;
    int64_t nearest = (int64_t)*highest + (int32_t)(id - (uint32_t)*highest);
    uint64_t whole = nearest > 0 ? (uint64_t)nearest : id;
    *highest = whole > *highest ? whole : *highest;
    return gt_input_unique(in, whole % (UINT64_C(1) << GT_PROCESS_SHIFT));
}

/* If not, the record is counted as lost. It is the work of that launch, unless that is 0. */
static bool is_usable(const gt_ring_input *in, gt_interval time, bool has_values,
                      uint32_t correlation)
{
    gt_recording *recording = in->process->recording;
    bool is_possible = gt_has_times(time.from_ns, time.to_ns) &&
                       time.from_ns >= recording->run->start_ns - SLACK &&
                       time.to_ns <= in->process->latest.ns + SLACK && has_values;
    if (!is_possible)
        gt_recording_add_unplaced(recording, 1, correlation_of(in, correlation));
    return is_possible;
}

static gt_interval interval_of(int64_t start_ns, int64_t duration_ns)
{
    return (gt_interval){start_ns, (int64_t)((uint64_t)start_ns + (uint64_t)duration_ns)};
}

bool gt_decode_cuda_call(const gt_ring_input *in)
{
    const gt_cuda_record *call = in->record;
    if (in->head.name >= GT_NAMES_END || in->head.kind > GT_CUDA_MODULE || call->submits > 1)
        return false;
    if (!is_usable(in, (gt_interval){call->start_ns, call->end_ns}, true, 0))
        return true;
    gt_cuda_call_row row = {.start_ns = call->start_ns,
                            .duration_ns = call->end_ns - call->start_ns,
                            .correlation = correlation_of(in, call->correlation),
                            .thread = gt_thread_row_of(in->process, (int32_t)call->tid),
                            .name = gt_process_name(in->process, in->head.name),
                            .kind = in->head.kind,
                            .submits = call->submits,
                            .result = call->result,
                            .polls = call->polls,
                            .pause_ns = gt_clamp(call->pause_ns, 0, call->end_ns - call->start_ns),
                            .stack = gt_code_take_backtrace(&in->process->code, call->correlation)};
    gt_sieve_call(in->process->sieve, &row);
    return true;
}

bool gt_decode_cupti_stall(const gt_ring_input *in)
{
    const gt_cuda_record *stall = in->record;
    if (in->head.kind > GT_STALL_MODULE)
        return false;
    if (!is_usable(in, (gt_interval){stall->start_ns, stall->end_ns}, true, 0))
        return true;
    gt_stall_row row = {stall->start_ns, stall->end_ns - stall->start_ns,
                        gt_thread_row_of(in->process, (int32_t)stall->tid), .kind = in->head.kind};
    gt_recording_add_stall(in->process->recording, row, in->text);
    return true;
}

/* Asking the sink takes as long as the rest of a record, and it refuses only negative ones. */
static bool is_possible_launch(const gt_gpu_detail *of)
{
    return (of->grid_x | of->grid_y | of->grid_z | of->block_x | of->block_y | of->block_z |
            of->registers | of->static_shared | of->dynamic_shared) >= 0 ||
           gt_sink_accepts(GT_TRACE_GPU, &(gt_gpu_row){.detail = *of});
}

bool gt_decode_gpu(const gt_ring_input *in)
{
    const gt_gpu_record *work = in->record;
    if (in->head.kind > GT_GPU_GRAPH || work->detail.source >= GT_SPACE_COUNT ||
        work->detail.target >= GT_SPACE_COUNT)
        return false;
    bool has_values = work->bytes <= GT_MOST_BYTES && work->ordinal < GT_MOST_RANK_GPUS &&
                      is_possible_launch(&work->detail);
    if (!is_usable(in, (gt_interval){work->start_ns, work->end_ns}, has_values, work->correlation))
        return true;
    uint32_t symbol = gt_sink_bytes(in->sink, in->text, in->length);
    gt_gpu_row row = {.start_ns = work->start_ns,
                      .duration_ns = work->end_ns - work->start_ns,
                      .correlation = correlation_of(in, work->correlation),
                      .bytes = work->bytes,
                      .device = device_key(in, work->ordinal),
                      .context = work->context,
                      .stream = work->stream,
                      .name = gt_recording_demangle(in->process->recording, symbol, in->text),
                      .symbol = symbol,
                      .kind = in->head.kind,
                      .detail = work->detail};
    gt_sieve_work(in->process->sieve, &row);
    return true;
}

bool gt_decode_paging(const gt_ring_input *in)
{
    gt_paging_row row = ((const gt_paging_record *)in->record)->row;
    if (row.kind >= GT_PAGING_KINDS)
        return false;
    gt_interval time = interval_of(row.start_ns, row.duration_ns);
    row.device = row.kind == GT_PAGING_CPU_FAULT ? 0 : device_key(in, row.device);
    row.pid = in->process->origin.pid;
    row.reason = row.reason <= GT_MOVED_BY_COUNTERS ? row.reason : GT_MOVED_UNKNOWN;
    if (is_usable(in, time, row.amount <= GT_MOST_BYTES, 0) &&
        gt_capture_touches(&in->process->recording->capture, time.from_ns, time.to_ns))
        gt_sink_add(in->sink, GT_PAGING, &row);
    return true;
}

/* Also while capture is off: what is in use at any time depends on all that came before. */
bool gt_decode_allocation(const gt_ring_input *in)
{
    gt_allocation_row row = ((const gt_allocation_record *)in->record)->row;
    if (row.space >= GT_SPACE_COUNT || row.is_free > 1)
        return false;
    row.device = row.space <= GT_SPACE_PINNED ? 0 : device_key(in, row.device);
    row.pid = in->process->origin.pid;
    if (is_usable(in, interval_of(row.time_ns, 0), row.bytes <= GT_MOST_BYTES, 0))
        gt_sink_add(in->sink, GT_ALLOCATIONS, &row);
    return true;
}

bool gt_decode_device(const gt_ring_input *in)
{
    const char *text = in->text;
    size_t uuid_length = strcspn(text, " ");
    uint16_t ordinal = (uint64_t)gt_input_value(in, 0) % GT_MOST_RANK_GPUS;
    gt_device_row row = {device_key(in, ordinal), ordinal,
                         gt_sink_bytes(in->sink, text, uuid_length),
                         gt_sink_string(in->sink, text + uuid_length + (text[uuid_length] != 0))};
    gt_sink_add(in->sink, GT_TRACE_DEVICES, &row);
    return true;
}

bool gt_decode_cuda_extras(const gt_ring_input *in)
{
    if ((uint64_t)gt_input_value(in, 0) > UINT16_MAX)
        return false;
    gt_sink_set_number(in->sink, "cuda_extras", gt_input_value(in, 0));
    gt_sink_set_text(in->sink, "cupti", in->text);
    return true;
}

bool gt_decode_device_limits(const gt_ring_input *in)
{
    gt_device_limits_row row = ((const gt_device_limits_record *)in->record)->row;
    row.device = device_key(in, row.device);
    if (gt_sink_accepts(GT_DEVICE_LIMITS, &row))
        gt_sink_add(in->sink, GT_DEVICE_LIMITS, &row);
    return true;
}

/* Counters of several runs can come to a little over 100. */
static double share_or_unknown(double percent)
{
    return percent >= 0 && percent < 1000 ? percent : -1;
}

bool gt_decode_kernel_metrics(const gt_ring_input *in)
{
    gt_kernel_metrics_row row = ((const gt_kernel_metrics_record *)in->record)->row;
    row = (gt_kernel_metrics_row){row.start_ns,
                                  row.duration_ns,
                                  correlation_of(in, (uint32_t)row.correlation),
                                  share_or_unknown(row.compute_pct),
                                  share_or_unknown(row.memory_pct),
                                  share_or_unknown(row.dram_pct),
                                  share_or_unknown(row.occupancy_pct)};
    if (is_usable(in, interval_of(row.start_ns, row.duration_ns), true, 0))
        gt_sink_add(in->sink, GT_KERNEL_METRICS, &row);
    return true;
}
