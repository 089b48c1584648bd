#include "analysis/gtexport/fields.h"

#include "analysis/messages.h"
#include "analysis/payload.h"
#include "analysis/terms.h"

const gt_field_info gt_fields[GT_FIELDS] = {
#define GT_FIELD(id, name, content) {#name, GT_HOLDS_##content},
#include "analysis/gtexport/fields.def"
#undef GT_FIELD
};

typedef struct {
    const gt_events *events;
    gt_detail detail;
    gt_values *values;
} list;

static void add(const list *to, gt_field field, int64_t number)
{
    to->values->items[to->values->count++] = (gt_value){field, number, NULL};
}

static void add_known(const list *to, gt_field field, int64_t number)
{
    if (number >= 0)
        add(to, field, number);
}

static void add_word(const list *to, gt_field field, const char *word)
{
    if (*word)
        to->values->items[to->values->count++] = (gt_value){field, 0, word};
}

static void add_string(const list *to, gt_field field, uint32_t number)
{
    add_word(to, field, gt_query_string(to->events->query, number));
}

/* Takes over the text, which may be NULL. */
static void add_text(const list *to, gt_field field, char *text)
{
    if (text && *text)
        to->values->items[to->values->count++] = (gt_value){field, 0, text};
    else
        free(text);
}

void gt_values_free(gt_values *values)
{
    for (size_t i = 0; i < values->count; i++)
        if (gt_fields[values->items[i].field].content == GT_HOLDS_TEXT)
            free((char *)values->items[i].text);
    values->count = 0;
}

void gt_put_value(FILE *out, gt_names *names, const gt_value *value)
{
    if (!value->text)
        fprintf(out, "%lld", (long long)value->number);
    else if (gt_fields[value->field].content == GT_HOLDS_WORD)
        fprintf(out, "\"%s\"", gt_names_escape(names, value->text));
    else
        gt_put_json_string(out, value->text);
}

static void add_thread(const list *to, uint32_t number)
{
    const gt_rank_thread_row *thread = gt_thread_at(&to->events->parts, number);
    if (thread && to->detail == GT_WITH_PLACE) {
        add(to, GT_ITS_PID, thread->pid);
        add(to, GT_ITS_TID, thread->tid);
    }
}

static void add_correlation(const list *to, uint64_t correlation)
{
    if (correlation)
        add(to, GT_ITS_CORRELATION, (uint32_t)correlation);
}

char *gt_ending_note(const gt_query *query, const gt_rank_row *rank)
{
    char *note = gt_strdup(gt_query_string(query, rank->ended));
    if (rank->open_call)
        gt_append(&note, ", in %s", gt_query_string(query, rank->open_call));
    if (rank->lost)
        gt_append(&note, "; records lost: %llu", (unsigned long long)rank->lost);
    const uint32_t more[] = {rank->capture_note, rank->gpu_note, rank->mpi_note};
    for (size_t i = 0; i < GT_COUNT(more); i++)
        if (more[i])
            gt_append(&note, "; %s", gt_query_string(query, more[i]));
    if (rank->error_ns < 0)
        gt_append(&note, "; the error of its clock is unknown");
    return note;
}

static void describe_range(const list *to, const gt_range_row *range)
{
    const gt_query *query = to->events->query;
    add_thread(to, range->thread);
    add_string(to, GT_ITS_DOMAIN, range->domain);
    if (range->category_name)
        add_text(to, GT_ITS_CATEGORY, gt_strdup(gt_query_string(query, range->category_name)));
    else if (range->category)
        add_text(to, GT_ITS_CATEGORY, gt_format("%u", (unsigned)range->category));
    add_text(to, GT_ITS_PAYLOAD, gt_payload_text(query, range));
}

/* A sample is named after its function already. A stack of one frame would say nothing more. */
static void add_code(const list *to, const gt_event *event, uint32_t stack)
{
    gt_code *code = to->events->code;
    const gt_stack_row *own = gt_own_frame(&code->stacks, stack);
    if (!own)
        return;
    if (event->kind != GT_EVENT_SAMPLE)
        add_word(to, GT_ITS_FUNCTION, gt_code_site(code, own));
    add_string(to, GT_ITS_FILE, own->file);
    if (own->line > 0)
        add(to, GT_ITS_LINE, own->line);
    if (event->kind == GT_EVENT_SAMPLE || gt_frame_at(&code->stacks, stack)->caller)
        add_text(to, GT_ITS_STACK, gt_stack_text(code, stack));
}

const char *gt_type_of(const gt_event *event)
{
    static const char *const of_os[] = {"", "io", "sleep", "poll", "lock"};
    static const char *const of_openmp[] = {"parallel", "task", "work", "wait"};
    if (event->kind == GT_EVENT_OS)
        return event->call.os_kind < GT_COUNT(of_os) ? of_os[event->call.os_kind] : "";
    return event->openmp.kind < GT_COUNT(of_openmp) ? of_openmp[event->openmp.kind] : "";
}

static void describe_host_call(const list *to, const gt_event *event, uint32_t thread,
                               uint32_t stack)
{
    add_thread(to, thread);
    add_code(to, event, stack);
    add_word(to, GT_ITS_TYPE, gt_type_of(event));
}

static void describe_reading(const list *to, const gt_device_reading *reading)
{
    add_known(to, GT_ITS_GPU, reading->ordinal);
    add_string(to, GT_ITS_HOST, reading->host);
    add_string(to, GT_ITS_DEVICE, reading->device);
    add(to, GT_ITS_VALUE, reading->value);
    add_word(to, GT_ITS_UNIT, reading->unit);
}

static void add_fold(const list *to, const gt_call_row *call)
{
    if (call->is_fold) {
        add(to, GT_ITS_COUNT, (int64_t)call->count);
        add(to, GT_ITS_PAUSE, call->pause_ns);
    }
}

gt_waiting gt_waiting_of(const gt_rank_row *rank, const gt_call_row *call)
{
    int64_t arrival_ns = gt_wait_end(call);
    bool is_unmatched = call->cause == GT_CAUSE_MPI_UNMATCHED;
    bool is_known =
        rank->mpi_state == GT_MPI_RECORDED && (!is_unmatched || arrival_ns > call->start_ns);
    return (gt_waiting){is_known ? gt_time_in_call(call, call->start_ns, arrival_ns) : GT_UNKNOWN,
                        is_known ? call->wait_error_ns : GT_UNKNOWN,
                        is_unmatched ? gt_time_in_call(call, arrival_ns, gt_call_end(call)) : 0};
}

static void add_wait(const list *to, const gt_call_row *call)
{
    gt_waiting waiting = gt_waiting_of(to->events->rank, call);
    add_known(to, GT_ITS_WAIT, waiting.wait_ns);
    if (waiting.wait_ns > 0 || waiting.error_ns > 0)
        add_known(to, GT_ITS_WAIT_ERROR, waiting.error_ns);
    if (call->cause == GT_CAUSE_MPI_UNMATCHED)
        add(to, GT_ITS_UNMATCHED, waiting.unmatched_ns);
    add_word(to, GT_ITS_PATTERN, gt_pattern_names[call->pattern]);
    add_known(to, GT_ITS_LATE_RANK, call->late_rank);
}

static void describe_mpi(const list *to, const gt_call_row *call)
{
    add_thread(to, call->thread);
    gt_call_message messages[2];
    size_t count = gt_messages_of(call, messages);
    if (call->bytes > 0 || (call->bytes == 0 && call->role == GT_ROLE_COLLECTIVE) ||
        (call->bytes == 0 && count && !messages[0].bytes))
        add(to, GT_ITS_BYTES, call->bytes);
    if (count) {
        add_known(to, GT_ITS_SENDER, call->recv_peer);
        add_known(to, GT_ITS_RECEIVER, call->send_peer);
        if (messages[0].tag == messages[count - 1].tag)
            add_known(to, GT_ITS_TAG, messages[0].tag);
    } else if (call->role == GT_ROLE_COLLECTIVE) {
        add_known(to, GT_ITS_ROOT, call->send_peer);
    }
    add_string(to, GT_ITS_COMM, call->comm);
    add_fold(to, call);
    add_wait(to, call);
}

static void describe_cuda(const list *to, const gt_call_row *call)
{
    add_thread(to, call->thread);
    add_correlation(to, call->correlation);
    add_known(to, GT_ITS_RESULT, call->result);
    add_fold(to, call);
}

static char *shape(int32_t x, int32_t y, int32_t z)
{
    return x > 0 ? gt_format("%d,%d,%d", x, y, z) : NULL;
}

static void describe_work(const list *to, const gt_work_row *work)
{
    const gt_gpu_detail *detail = &work->detail;
    add_thread(to, work->thread);
    if (to->detail == GT_WITH_PLACE) {
        add(to, GT_ITS_GPU, gt_gpu_at(&to->events->parts, work->gpu)->ordinal);
        add(to, GT_ITS_STREAM, work->stream);
    }
    add_correlation(to, work->correlation);
    if (work->kind == GT_GPU_KERNEL) {
        add_text(to, GT_ITS_GRID, shape(detail->grid_x, detail->grid_y, detail->grid_z));
        add_text(to, GT_ITS_BLOCK, shape(detail->block_x, detail->block_y, detail->block_z));
    } else if (work->kind != GT_GPU_GRAPH) {
        add_known(to, GT_ITS_BYTES, (int64_t)work->bytes);
        add_word(to, GT_ITS_SOURCE, gt_space_names[detail->source]);
        add_word(to, GT_ITS_TARGET, gt_space_names[detail->target]);
    }
    if (work->is_comm && work->wait_ns >= 0) {
        add(to, GT_ITS_WAIT, gt_work_wait_end(work) - work->start_ns);
        add_known(to, GT_ITS_WAIT_ERROR, work->wait_error_ns);
        add_known(to, GT_ITS_LATE_RANK, work->late_rank);
    }
}

static void describe_paging(const list *to, const gt_paging_row *paging)
{
    add(to, GT_ITS_PID, paging->pid);
    if (paging->kind != GT_PAGING_CPU_FAULT)
        add(to, GT_ITS_GPU, (int32_t)paging->device);
    add_known(to, paging->kind < GT_PAGING_CPU_FAULT ? GT_ITS_BYTES : GT_ITS_COUNT,
              (int64_t)paging->amount);
}

static void describe_allocation(const list *to, const gt_allocation_row *allocation)
{
    add(to, GT_ITS_PID, allocation->pid);
    if (!gt_space_is_on_host(allocation->space))
        add(to, GT_ITS_GPU, (int32_t)allocation->device);
    add(to, GT_ITS_BYTES, (int64_t)allocation->bytes);
    add_word(to, GT_ITS_TARGET, gt_space_names[allocation->space]);
}

static void describe_gap(const list *to, const gt_placed_gap *placed)
{
    if (to->detail == GT_WITH_PLACE)
        add(to, GT_ITS_GPU, placed->ordinal);
    add_known(to, GT_ITS_LATE_RANK, placed->gap.late_rank);
    add_string(to, GT_ITS_RANGE, placed->gap.range);
    add_known(to, GT_ITS_ROOT_RANK, placed->root.rank);
    add_string(to, GT_ITS_ROOT_RANGE, placed->root.deed.range);
    const gt_lead *lead = &placed->gap.lead;
    if (!lead->ns)
        return;
    add_string(to, GT_ITS_FILE, lead->site.file);
    if (lead->site.file && lead->site.line > 0)
        add(to, GT_ITS_LINE, lead->site.line);
    add_text(to, GT_ITS_DETAIL, gt_detail_text(to->events->query, lead->detail, lead->site));
    add(to, GT_ITS_DETAIL_TIME, lead->ns);
}

static void describe_message(const list *to, const gt_message_row *message)
{
    add_known(to, GT_ITS_BYTES, message->bytes);
    add_known(to, GT_ITS_SENDER, message->sender);
    add_known(to, GT_ITS_RECEIVER, message->receiver);
    add_known(to, GT_ITS_TAG, message->tag);
    if (to->detail == GT_WITHOUT_PLACE && message->state != GT_MESSAGE_MATCHED)
        add_text(to, GT_ITS_NOTE, gt_strdup("unmatched"));
}

void gt_describe(const gt_events *events, const gt_event *event, gt_detail detail,
                 gt_values *values)
{
    const list *to = &(list){events, detail, values};
    values->count = 0;
    switch (event->kind) {
    case GT_EVENT_RANK:
        add(to, GT_ITS_PID, events->rank->pid);
        add_text(to, GT_ITS_NOTE, gt_ending_note(events->query, events->rank));
        break;
    case GT_EVENT_RANGE:
    case GT_EVENT_MARK:
        describe_range(to, &event->range);
        break;
    case GT_EVENT_MPI:
        describe_mpi(to, &event->call);
        add_code(to, event, event->call.stack);
        break;
    case GT_EVENT_WAIT:
        add_wait(to, &event->call);
        break;
    case GT_EVENT_CUDA:
        describe_cuda(to, &event->call);
        add_code(to, event, event->call.stack);
        break;
    case GT_EVENT_OS:
        describe_host_call(to, event, event->call.thread, event->call.stack);
        break;
    case GT_EVENT_OPENMP:
        describe_host_call(to, event, event->openmp.thread, event->openmp.stack);
        break;
    case GT_EVENT_DESCHEDULED:
        add_thread(to, event->descheduled.thread);
        add_known(to, GT_ITS_CPU, event->descheduled.cpu);
        break;
    case GT_EVENT_SAMPLE:
        add_thread(to, event->sample.thread);
        add_code(to, event, event->sample.stack);
        add(to, GT_ITS_PERIOD, event->sample.period_ns);
        break;
    case GT_EVENT_READING:
        describe_reading(to, &event->reading);
        break;
    case GT_EVENT_STALL:
        add_thread(to, event->call.thread);
        break;
    case GT_EVENT_MIGRATION:
    case GT_EVENT_PAGE_FAULT:
        describe_paging(to, &event->paging);
        break;
    case GT_EVENT_ALLOCATION:
        describe_allocation(to, &event->allocation);
        break;
    case GT_EVENT_GAP:
        describe_gap(to, &event->gap);
        break;
    case GT_EVENT_MESSAGE:
        describe_message(to, &event->message);
        break;
    default:
        if (gt_event_is_work(event))
            describe_work(to, &event->work);
    }
    if (gt_event_is_unfinished(events, event))
        add_text(to, GT_ITS_NOTE, gt_strdup("unfinished"));
}
