#include "wrap/writer/decode.h"

#include "util/memory.h"
#include "util/ranks.h"
#include "wrap/writer/decode_cuda.h"

#include <string.h>

void gt_decode_polls(gt_process *process, uint32_t thread, const gt_polls *polls)
{
    gt_sink *sink = process->recording->sink;
    int64_t start_ns = gt_ticks_to_ns(process->ticks, polls->start);
    int64_t duration_ns = gt_duration(start_ns, gt_ticks_to_ns(process->ticks, polls->end));
    if (!gt_capture_touches(&process->recording->capture, start_ns, start_ns + duration_ns))
        return;
    int64_t ticks = gt_duration(gt_plausible(polls->start), gt_plausible(polls->end));
    gt_mpi_call_row call = {start_ns,     duration_ns,
                            thread,       gt_process_name(process, polls->name),
                            GT_MPI_POLLS, gt_process_site(process, polls->site)};
    gt_mpi_polls_row row = {gt_sink_add(sink, GT_TRACE_MPI_CALLS, &call), polls->count,
                            ticks ? gt_scale(gt_clamp(polls->pause, 0, ticks), duration_ns, ticks)
                                  : 0};
    gt_sink_add(sink, GT_TRACE_MPI_POLLS, &row);
}

static void mpi_polls(const gt_ring_input *in)
{
    gt_polls polls = ((const gt_polls_record *)in->record)->polls;
    gt_decode_polls(in->process, in->reader->thread, &polls);
}

static void mpi_skip(const gt_ring_input *in)
{
    gt_mpi_skip_row row = ((const gt_skip_record *)in->record)->skip;
    row.first_ns = gt_input_ns(in, row.first_ns);
    row.last_ns = gt_input_ns(in, row.last_ns);
    gt_sink_add(in->sink, GT_TRACE_MPI_SKIPS, &row);
}

static void nvtx(const gt_ring_input *in)
{
    const gt_nvtx_record *event = in->record;
    size_t domain = in->head.name < in->length ? in->head.name : in->length;
    size_t name = in->length - domain;
    gt_nvtx_row row = {gt_input_ns(in, event->time), gt_input_unique(in, event->serial),
                       in->reader->thread, .action = in->head.kind};
    if (!gt_sieve_is_open(in->process->sieve, row.time_ns)) {
        gt_sieve_nvtx(in->process->sieve, row, in->text,
                      (gt_nvtx_lengths){(uint16_t)domain, .name = (uint16_t)name});
        return;
    }
    uint32_t name_number = name ? gt_sink_bytes(in->sink, in->text + domain, name) : 0;
    uint32_t domain_number = domain ? gt_sink_bytes(in->sink, in->text, domain) : 0;
    *(gt_nvtx_row *)gt_sink_room(in->sink, GT_TRACE_NVTX) = (gt_nvtx_row){
        row.time_ns, row.serial, row.thread, name_number, domain_number, .action = row.action};
    gt_sink_keep(in->sink, GT_TRACE_NVTX);
}

static void nvtx_detailed(const gt_ring_input *in)
{
    gt_nvtx_detailed_record event = *(const gt_nvtx_detailed_record *)in->record;
    gt_nvtx_row row = {gt_input_ns(in, event.time),
                       gt_input_unique(in, event.serial),
                       in->reader->thread,
                       .action = in->head.kind,
                       event.category,
                       event.colour};
    bool fits = gt_nvtx_size(event.lengths) <= in->head.size - sizeof event;
    gt_sieve_nvtx(in->process->sieve, row, in->text, fits ? event.lengths : (gt_nvtx_lengths){0});
}

static void stall(const gt_ring_input *in)
{
    const gt_span_record *span = in->record;
    int64_t start_ns = gt_input_ns(in, span->start);
    gt_stall_row row = {start_ns, gt_duration(start_ns, gt_input_ns(in, span->end)),
                        in->reader->thread, .kind = GT_STALL_PROFILER};
    gt_recording_add_stall(in->process->recording, row,
                           in->head.kind == GT_STALLED_BY_SITE ? "finding a call site"
                                                               : "waiting for the writer");
}

static void host_call(const gt_ring_input *in)
{
    const gt_call_record *call = in->record;
    int64_t start_ns = gt_input_ns(in, call->start), end_ns = gt_input_ns(in, call->end);
    if (!gt_capture_touches(&in->process->recording->capture, start_ns, end_ns))
        return;
    gt_host_call_row row = {start_ns,
                            gt_duration(start_ns, end_ns),
                            in->reader->thread,
                            gt_sink_string(in->sink, gt_input_text(in)),
                            gt_process_site(in->process, call->site),
                            in->head.kind};
    gt_sink_add(in->sink, in->head.type == GT_RECORD_OPENMP ? GT_OPENMP : GT_TRACE_OS_CALLS, &row);
}

const char *gt_input_text(const gt_ring_input *in)
{
    static char text[UINT16_MAX + 1];
    memcpy(text, in->text, in->length);
    text[in->length] = '\0';
    return text;
}

static void define_name(const gt_ring_input *in)
{
    gt_call_name *name = &in->process->names[in->head.name % GT_NAMES_END];
    free(name->text);
    *name = (gt_call_name){gt_strdup(gt_input_text(in)), 0};
}

static void define_thread_name(const gt_ring_input *in)
{
    gt_thread_name_row row = {gt_process_thread(in->process, (int32_t)gt_input_value(in, 0)),
                              gt_sink_string(in->sink, gt_input_text(in))};
    gt_sink_add(in->sink, GT_TRACE_THREAD_NAMES, &row);
}

static void define_category(const gt_ring_input *in)
{
    size_t split = (size_t)gt_clamp(gt_input_value(in, 0), 0, (int64_t)in->length);
    const char *text = gt_input_text(in);
    gt_category_row row = {gt_sink_bytes(in->sink, text, split), in->head.name,
                           gt_sink_string(in->sink, text + split)};
    gt_sieve_name_category(in->process->sieve, row);
}

static void define_note(const gt_ring_input *in)
{
    unsigned collector = (unsigned)gt_input_value(in, 0) % GT_COLLECT_END;
    if (collector)
        gt_recording_note(in->process->recording, collector, gt_input_text(in));
    /* Each tool in a script may find the same. */
    static bool has_told_of_openmp;
    if (collector == GT_COLLECT_OPENMP && getenv(GT_ENV_FIRST) && !has_told_of_openmp) {
        has_told_of_openmp = true;
        gt_say("%s not recorded: %s", gt_collector_subject(collector), gt_input_text(in));
    }
}

/* What the process has decided for itself goes with it. */
static void move_to_own_recording(gt_process *process, gt_identity who)
{
    gt_switch range = {gt_now(CLOCK_MONOTONIC_RAW), 0, GT_OFF_RANGE, true};
    bool is_in_range = gt_capture_has_range_of(&process->recording->capture, process->segment);
    if (is_in_range)
        gt_capture_report(&process->recording->capture, process->segment, range);
    gt_process_join(process, process->new_recording(who, process->segment->capture.word &
                                                             (GT_OFF_PAUSED | GT_OFF_OVER)));
    range.is_off = false;
    if (is_in_range)
        gt_capture_report(&process->recording->capture, process->segment, range);
}

static void define_rank(const gt_ring_input *in)
{
    gt_process *process = in->process;
    gt_identity who = {process->own_pid, (int)gt_input_value(in, 0), (int)gt_input_value(in, 1)};
    if (process->recording->has_mpi_process)
        move_to_own_recording(process, who);
    gt_recording *recording = process->recording;
    recording->has_mpi_process = true;
    gt_recording_set_rank(recording, who.rank, who.size);
    if (recording->sink)
        gt_sink_add(recording->sink, GT_TRACE_COMMS, &(gt_comm_row){0});
}

static void define_comm(const gt_ring_input *in)
{
    gt_comm_row row = {(uint64_t)gt_input_value(in, 0), (int32_t)gt_input_value(in, 1),
                       (int32_t)gt_input_value(in, 2), (uint8_t)in->head.name};
    gt_sink_add(in->sink, GT_TRACE_COMMS, &row);
}

static void define_comm_name(const gt_ring_input *in)
{
    gt_comm_name_row row = {in->head.name, gt_sink_string(in->sink, gt_input_text(in))};
    gt_sink_add(in->sink, GT_TRACE_COMM_NAMES, &row);
}

static void define_neighbour(const gt_ring_input *in)
{
    gt_neighbour_row row = {in->head.name, (int32_t)gt_input_value(in, 0)};
    gt_sink_add(in->sink, GT_TRACE_NEIGHBOURS, &row);
}

static void define_members(const gt_ring_input *in)
{
    gt_member_row row = {(uint32_t)gt_sink_rows(in->sink, GT_TRACE_COMMS) - 1,
                         (int32_t)gt_input_value(in, 0), (int32_t)gt_input_value(in, 1),
                         (int32_t)gt_input_value(in, 2)};
    gt_sink_add(in->sink, GT_TRACE_MEMBERS, &row);
}

static void define_switch(const gt_ring_input *in)
{
    gt_switch news = {gt_input_ns(in, gt_input_value(in, 0)), 0,
                      in->head.name & (GT_OFF_RANGE | GT_OFF_PAUSED), gt_input_value(in, 1) != 0};
    gt_capture_report(&in->process->recording->capture, in->process->segment, news);
}

static void define_mapping(const gt_ring_input *in)
{
    gt_code_announce(&in->process->code, in->head.name, gt_input_text(in));
}

static void define_backtrace(const gt_ring_input *in)
{
    gt_code_keep_backtrace(&in->process->code, in->head.name, gt_input_text(in));
}

static const struct {
    size_t size;
    void (*decode)(const gt_ring_input *in);
} decoders[] = {
    [GT_RECORD_MPI_POLLS] = {sizeof(gt_polls_record), mpi_polls},
    [GT_RECORD_MPI_SKIP] = {sizeof(gt_skip_record), mpi_skip},
    [GT_RECORD_NVTX] = {sizeof(gt_nvtx_record), nvtx},
    [GT_RECORD_NVTX_DETAILED] = {sizeof(gt_nvtx_detailed_record), nvtx_detailed},
    [GT_RECORD_STALL] = {sizeof(gt_span_record), stall},
    [GT_RECORD_OS_CALL] = {sizeof(gt_call_record), host_call},
    [GT_RECORD_OPENMP] = {sizeof(gt_call_record), host_call},
    [GT_RECORD_CUDA_CALL] = {sizeof(gt_cuda_record), gt_decode_cuda_call},
    [GT_RECORD_CUPTI_STALL] = {sizeof(gt_cuda_record), gt_decode_cupti_stall},
    [GT_RECORD_GPU] = {sizeof(gt_gpu_record), gt_decode_gpu},
    [GT_RECORD_PAGING] = {sizeof(gt_paging_record), gt_decode_paging},
    [GT_RECORD_ALLOCATION] = {sizeof(gt_allocation_record), gt_decode_allocation},
    [GT_RECORD_DEVICE_LIMITS] = {sizeof(gt_device_limits_record), gt_decode_device_limits},
    [GT_RECORD_KERNEL_METRICS] = {sizeof(gt_kernel_metrics_record), gt_decode_kernel_metrics},
    [GT_RECORD_NAME] = {sizeof(gt_definition_record), define_name},
    [GT_RECORD_THREAD_NAME] = {sizeof(gt_definition_record), define_thread_name},
    [GT_RECORD_CATEGORY] = {sizeof(gt_definition_record), define_category},
    [GT_RECORD_DEVICE] = {sizeof(gt_definition_record), gt_decode_device},
    [GT_RECORD_CUDA_EXTRAS] = {sizeof(gt_definition_record), gt_decode_cuda_extras},
    [GT_RECORD_NOTE] = {sizeof(gt_definition_record), define_note},
    [GT_RECORD_RANK] = {sizeof(gt_definition_record), define_rank},
    [GT_RECORD_COMM] = {sizeof(gt_definition_record), define_comm},
    [GT_RECORD_MEMBERS] = {sizeof(gt_definition_record), define_members},
    [GT_RECORD_COMM_NAME] = {sizeof(gt_definition_record), define_comm_name},
    [GT_RECORD_NEIGHBOUR] = {sizeof(gt_definition_record), define_neighbour},
    [GT_RECORD_SWITCH] = {sizeof(gt_definition_record), define_switch},
    [GT_RECORD_MAPPING] = {sizeof(gt_definition_record), define_mapping},
    [GT_RECORD_BACKTRACE] = {sizeof(gt_definition_record), define_backtrace},
};

bool gt_decode(gt_process *process, gt_ring_reader *reader, gt_record head, const void *record)
{
    if (head.type >= GT_COUNT(decoders) || !decoders[head.type].decode ||
        head.size < decoders[head.type].size)
        return false;
    /* Even without a trace, --kill awaits the end of the ranges. */
    if (!process->recording->sink && head.type != GT_RECORD_SWITCH)
        return true;
    size_t rest = head.size - decoders[head.type].size;
    const char *text = (const char *)record + decoders[head.type].size;
    gt_ring_input in = {process,
                        reader,
                        process->recording->sink,
                        head,
                        record,
                        text,
                        rest && *text ? strnlen(text, rest) : 0};
    decoders[head.type].decode(&in);
    return true;
}
