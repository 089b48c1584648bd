#include "wrap/writer/decode.h"

#include "util/ranks.h"
#include "wrap/writer/decode_cuda.h"
#include "wrap/writer/decode_mpi.h"
#include "wrap/writer/thread_rows.h"

#include <string.h>

/* Of a call. */
enum { LONGEST_NAME = 255 };

static bool is_nvtx(const gt_ring_input *in, int64_t time)
{
    return in->head.kind <= GT_NVTX_MARK && gt_process_could_be_at(in->process, time);
}

static void sift_nvtx(const gt_ring_input *in, gt_nvtx_row row, const char *parts,
                      gt_nvtx_lengths lengths)
{
    gt_recording *recording = in->process->recording;
    if ((row.action == GT_NVTX_PUSH || row.action == GT_NVTX_START) &&
        recording->run->plan.trigger == GT_COLLECT_NVTX &&
        recording->capture.first_ns == GT_NEVER && recording->capture.reasons == GT_OFF_RANGE)
        gt_other_ranges_add(&recording->other_ranges, parts, lengths);
    gt_sieve_nvtx(in->process->sieve, row, parts, lengths);
}

static bool nvtx(const gt_ring_input *in)
{
    const gt_nvtx_record *event = in->record;
    if (!is_nvtx(in, event->time) || in->head.name > in->length)
        return false;
    size_t domain = in->head.name, name = in->length - domain;
    gt_nvtx_row row = {gt_input_ns(in, event->time), gt_input_unique(in, event->serial),
                       in->holder->thread, .action = in->head.kind};
    if (!gt_sieve_is_open(in->process->sieve, row.time_ns)) {
        sift_nvtx(in, row, in->text, (gt_nvtx_lengths){(uint16_t)domain, .name = (uint16_t)name});
        return true;
    }
    uint32_t name_number = name ? gt_sink_bytes(in->sink, in->text + domain, name) : 0;
    uint32_t domain_number = domain ? gt_sink_bytes(in->sink, in->text, domain) : 0;
    *(gt_nvtx_row *)gt_sink_room(in->sink, GT_TRACE_NVTX) = (gt_nvtx_row){
        row.time_ns, row.serial, row.thread, name_number, domain_number, .action = row.action};
    gt_sink_keep(in->sink, GT_TRACE_NVTX);
    return true;
}

static bool nvtx_detailed(const gt_ring_input *in)
{
    const gt_nvtx_detailed_record *event = in->record;
    if (!is_nvtx(in, event->time) ||
        in->head.size != gt_record_size(sizeof *event, gt_nvtx_size(event->lengths)))
        return false;
    gt_nvtx_row row = {gt_input_ns(in, event->time),
                       gt_input_unique(in, event->serial),
                       in->holder->thread,
                       .action = in->head.kind,
                       event->category,
                       event->colour};
    sift_nvtx(in, row, event->parts, event->lengths);
    return true;
}

/* False if it is not within the run. */
static bool read_span(const gt_ring_input *in, int64_t start, int64_t end, gt_span *span)
{
    if (!gt_process_could_be_at(in->process, start) || !gt_process_could_be_at(in->process, end))
        return false;
    span->start_ns = gt_input_ns(in, start);
    span->duration_ns = gt_duration(span->start_ns, gt_input_ns(in, end));
    return true;
}

static bool stall(const gt_ring_input *in)
{
    const gt_span_record *record = in->record;
    gt_span span;
    if (in->head.kind > GT_STALLED_BY_SITE || !read_span(in, record->start, record->end, &span))
        return false;
    gt_stall_row row = {span.start_ns, span.duration_ns, in->holder->thread,
                        .kind = GT_STALL_PROFILER};
    gt_recording_add_stall(in->process->recording, row,
                           in->head.kind == GT_STALLED_BY_SITE ? "finding a call site"
                                                               : "waiting for the writer");
    return true;
}

static bool host_call(const gt_ring_input *in)
{
    const gt_call_record *call = in->record;
    bool is_openmp = in->head.type == GT_RECORD_OPENMP;
    bool has_kind = is_openmp ? in->head.kind <= GT_OPENMP_WAIT
                              : in->head.kind != GT_OS_NONE && in->head.kind <= GT_OS_LOCK;
    gt_span span;
    if (!has_kind || !read_span(in, call->start, call->end, &span))
        return false;
    if (!gt_capture_touches(&in->process->recording->capture, span.start_ns,
                            span.start_ns + span.duration_ns))
        return true;
    gt_host_call_row row = {span.start_ns,
                            span.duration_ns,
                            in->holder->thread,
                            gt_sink_string(in->sink, in->text),
                            gt_process_site(in->process, call->site),
                            in->head.kind};
    gt_sink_add(in->sink, is_openmp ? GT_OPENMP : GT_TRACE_OS_CALLS, &row);
    return true;
}

static bool define_name(const gt_ring_input *in)
{
    if (in->head.name >= GT_NAMES_END || in->length > LONGEST_NAME)
        return false;
    gt_call_name *name = &in->process->names[in->head.name];
    free(name->text);
    *name = (gt_call_name){gt_strdup(in->text), 0};
    return true;
}

/* The id is whatever the program gave to NVTX. */
static bool define_thread_name(const gt_ring_input *in)
{
    gt_thread_name_row row = {gt_thread_row_of(in->process, (int32_t)gt_input_value(in, 0)),
                              gt_sink_string(in->sink, in->text)};
    gt_sink_add(in->sink, GT_TRACE_THREAD_NAMES, &row);
    return true;
}

static bool define_category(const gt_ring_input *in)
{
    uint64_t split = (uint64_t)gt_input_value(in, 0);
    if (split > in->length)
        return false;
    gt_category_row row = {gt_sink_bytes(in->sink, in->text, split), in->head.name,
                           gt_sink_string(in->sink, in->text + split)};
    gt_sieve_name_category(in->process->sieve, row);
    return true;
}

static bool define_note(const gt_ring_input *in)
{
    int64_t value = gt_input_value(in, 0);
    if (value <= 0 || value >= GT_COLLECT_END || value & (value - 1))
        return false;
    unsigned collector = (unsigned)value;
    gt_recording_note(in->process->recording, collector, in->text);
    /* Each tool in a script may find the same. */
    static bool has_told_of_openmp;
    if (collector == GT_COLLECT_OPENMP && getenv(GT_ENV_FIRST) && !has_told_of_openmp) {
        has_told_of_openmp = true;
        gt_say("%s not recorded: %s", gt_collector_subject(collector), in->text);
    }
    return true;
}

static bool define_switch(const gt_ring_input *in)
{
    gt_process *process = in->process;
    if ((in->head.name != GT_OFF_RANGE && in->head.name != GT_OFF_PAUSED) ||
        !gt_process_could_be_at(process, gt_input_value(in, 0)))
        return false;
    gt_switch news = {gt_input_ns(in, gt_input_value(in, 0)), 0, in->head.name,
                      gt_input_value(in, 1) != 0};
    process->has_paused = process->has_paused || news.reason == GT_OFF_PAUSED;
    gt_capture_report(&process->recording->capture, process->segment, news);
    return true;
}

static bool define_mapping(const gt_ring_input *in)
{
    if (!in->head.name || in->head.name > GT_MOST_MAPPINGS)
        return false;
    gt_code_announce(&in->process->code, in->head.name, in->text);
    return true;
}

static bool define_backtrace(const gt_ring_input *in)
{
    gt_code_keep_backtrace(&in->process->code, in->head.name, in->text);
    return true;
}

typedef enum { NOTHING, TEXT, PARTS } ending;

static const struct {
    size_t size;
    ending rest;
    gt_decoder *decode;
} decoders[] = {
    [GT_RECORD_MPI_POLLS] = {sizeof(gt_polls_record), NOTHING, gt_decode_polls},
    [GT_RECORD_MPI_SKIP] = {sizeof(gt_skip_record), NOTHING, gt_decode_skip},
    [GT_RECORD_NVTX] = {sizeof(gt_nvtx_record), TEXT, nvtx},
    [GT_RECORD_NVTX_DETAILED] = {sizeof(gt_nvtx_detailed_record), PARTS, nvtx_detailed},
    [GT_RECORD_STALL] = {sizeof(gt_span_record), NOTHING, stall},
    [GT_RECORD_OS_CALL] = {sizeof(gt_call_record), TEXT, host_call},
    [GT_RECORD_OPENMP] = {sizeof(gt_call_record), TEXT, host_call},
    [GT_RECORD_CUDA_CALL] = {sizeof(gt_cuda_record), NOTHING, gt_decode_cuda_call},
    [GT_RECORD_CUPTI_STALL] = {sizeof(gt_cuda_record), TEXT, gt_decode_cupti_stall},
    [GT_RECORD_GPU] = {sizeof(gt_gpu_record), TEXT, gt_decode_gpu},
    [GT_RECORD_PAGING] = {sizeof(gt_paging_record), NOTHING, gt_decode_paging},
    [GT_RECORD_ALLOCATION] = {sizeof(gt_allocation_record), NOTHING, gt_decode_allocation},
    [GT_RECORD_DEVICE_LIMITS] = {sizeof(gt_device_limits_record), NOTHING, gt_decode_device_limits},
    [GT_RECORD_KERNEL_METRICS] = {sizeof(gt_kernel_metrics_record), NOTHING,
                                  gt_decode_kernel_metrics},
    [GT_RECORD_NAME] = {sizeof(gt_definition_record), TEXT, define_name},
    [GT_RECORD_THREAD_NAME] = {sizeof(gt_definition_record), TEXT, define_thread_name},
    [GT_RECORD_CATEGORY] = {sizeof(gt_definition_record), TEXT, define_category},
    [GT_RECORD_DEVICE] = {sizeof(gt_definition_record), TEXT, gt_decode_device},
    [GT_RECORD_CUDA_EXTRAS] = {sizeof(gt_definition_record), TEXT, gt_decode_cuda_extras},
    [GT_RECORD_NOTE] = {sizeof(gt_definition_record), TEXT, define_note},
    [GT_RECORD_RANK] = {sizeof(gt_definition_record), TEXT, gt_decode_rank},
    [GT_RECORD_COMM] = {sizeof(gt_definition_record), TEXT, gt_decode_comm},
    [GT_RECORD_MEMBERS] = {sizeof(gt_definition_record), TEXT, gt_decode_members},
    [GT_RECORD_COMM_NAME] = {sizeof(gt_definition_record), TEXT, gt_decode_comm_name},
    [GT_RECORD_NEIGHBOUR] = {sizeof(gt_definition_record), TEXT, gt_decode_neighbour},
    [GT_RECORD_SWITCH] = {sizeof(gt_definition_record), TEXT, define_switch},
    [GT_RECORD_MAPPING] = {sizeof(gt_definition_record), TEXT, define_mapping},
    [GT_RECORD_BACKTRACE] = {sizeof(gt_definition_record), TEXT, define_backtrace},
};

/* A size that has grown would hide the records that follow. Room after the text proves nothing by
 * itself: another thread may have shortened that while it was being copied. */
static bool hides_records(const char *record, size_t needed, size_t size)
{
    gt_record next;
    if (needed == size)
        return false;
    memcpy(&next, record + needed, sizeof next);
    return next.type != GT_RECORD_PADDING && next.type < GT_COUNT(decoders) && next.size % 8 == 0;
}

bool gt_decode(gt_process *process, gt_ring_holder *holder, gt_record head, const void *record)
{
    static _Alignas(8) char copy[GT_RECORD_LIMIT + 1];
    if (head.type >= GT_COUNT(decoders) || !decoders[head.type].decode)
        return false;
    size_t fixed = decoders[head.type].size;
    ending rest = decoders[head.type].rest;
    if (rest == NOTHING ? head.size != fixed : head.size <= fixed || head.size > GT_RECORD_LIMIT)
        return false;
    gt_copy_shared(copy, record, head.size);
    copy[head.size] = '\0';
    size_t length = copy[fixed] ? strlen(copy + fixed) : 0, needed = gt_record_size(fixed, length);
    if (rest == TEXT && (needed > head.size || hides_records(copy, needed, head.size)))
        return false;
    /* Even without a trace, --kill awaits the end of the ranges. */
    if (!process->recording->sink && head.type != GT_RECORD_SWITCH)
        return true;
    return decoders[head.type].decode(&(gt_ring_input){process, holder, process->recording->sink,
                                                       head, copy, copy + fixed, length});
}
