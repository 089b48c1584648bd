/* Perfetto's own format: one sequence of TracePackets with TrackEvents and interned texts. */
#include "analysis/gtexport/export.h"
#include "analysis/gtexport/fields.h"
#include "analysis/gtexport/formats/callstacks.h"
#include "analysis/gtexport/formats/protobuf.h"
#include "analysis/gtexport/tracks/layout.h"

/* The numbers of perfetto_trace.proto, an enum for each message. */
enum { TRACE_PACKET = 1 };
enum {
    PACKET_TIMESTAMP = 8,
    PACKET_SEQUENCE = 10,
    PACKET_EVENT = 11,
    PACKET_INTERNED = 12,
    PACKET_FLAGS = 13,
    PACKET_TRACK = 60,
    PACKET_SAMPLE = 66
};
enum { STATE_IS_CLEARED = 1, NEEDS_STATE = 2 };
enum { TRACK_UUID = 1, TRACK_NAME = 2, TRACK_PROCESS = 3, TRACK_PARENT = 5, TRACK_COUNTER = 8 };
enum { PROCESS_PID = 1, PROCESS_NAME = 6 };
enum { COUNTER_UNIT = 3 };
enum { UNIT_COUNT = 2, UNIT_BYTES = 3 };
enum {
    EVENT_CATEGORY = 3,
    EVENT_ANNOTATION = 4,
    EVENT_TYPE = 9,
    EVENT_NAME = 10,
    EVENT_TRACK = 11,
    EVENT_VALUE = 30,
    EVENT_FLOW = 47,
    EVENT_FLOW_END = 48
};
enum { TYPE_BEGIN = 1, TYPE_END, TYPE_INSTANT, TYPE_COUNTER };
enum { ANNOTATION_NAME = 1, ANNOTATION_INT = 4, ANNOTATION_TEXT = 6, ANNOTATION_WORD = 17 };
enum { SAMPLE_PID = 2, SAMPLE_TID = 3, SAMPLE_CALLSTACK = 4 };
enum { ENTRY_ID = 1, ENTRY_TEXT = 2 };

enum { CATEGORIES, NAMES, KEYS, WORDS, TABLES };

/* Their fields in InternedData. */
static const unsigned table_fields[TABLES] = {1, 2, 3, 29};

typedef struct {
    gt_outfile file;
    gt_bytes packet;
    size_t packet_start;
    gt_names tables[TABLES];
    uint32_t written[TABLES]; /* how many of each table's texts */
    gt_callstacks callstacks;
    const gt_events *events;
    int32_t pid;
    uint64_t process, last_track; /* uuids; a rank's lanes follow its own */
} writer;

/* Returns the start of its one message, which is that field of a TracePacket. */
static size_t begin_packet(writer *to, unsigned field)
{
    to->packet.count = 0;
    to->packet_start = gt_proto_begin(&to->packet, TRACE_PACKET);
    gt_proto_number(&to->packet, PACKET_SEQUENCE, 1);
    return gt_proto_begin(&to->packet, field);
}

/* An id is a text's number plus 1, since 0 stands for none. */
static uint64_t intern(writer *to, int table, const char *lasting)
{
    return gt_names_add_lasting(&to->tables[table], lasting) + UINT64_C(1);
}

static void add_new_texts(writer *to)
{
    size_t interned = 0;
    for (int table = 0; table < TABLES; table++)
        for (uint32_t *next = &to->written[table]; *next < gt_names_count(&to->tables[table]);
             ++*next) {
            interned = interned ? interned : gt_proto_begin(&to->packet, PACKET_INTERNED);
            size_t entry = gt_proto_begin(&to->packet, table_fields[table]);
            gt_proto_number(&to->packet, ENTRY_ID, *next + UINT64_C(1));
            gt_proto_string(&to->packet, ENTRY_TEXT, gt_names_text(&to->tables[table], *next));
            gt_proto_end(&to->packet, entry);
        }
    if (interned)
        gt_proto_end(&to->packet, interned);
}

static void put_packet(writer *to)
{
    add_new_texts(to);
    gt_proto_end(&to->packet, to->packet_start);
    fwrite(to->packet.items, 1, to->packet.count, to->file.stream);
    gt_outfile_check(&to->file);
}

static void add_text(writer *to, unsigned field, const char *text)
{
    char *escaped = gt_escaped(text, GT_IN_BINARY);
    gt_proto_string(&to->packet, field, escaped);
    free(escaped);
}

static void put_process(void *context, const gt_process *process)
{
    writer *to = context;
    to->events = process->events;
    to->pid = process->number;
    gt_map_clear(&to->callstacks.of_rank);
    to->process = ++to->last_track;
    size_t track = begin_packet(to, PACKET_TRACK);
    gt_proto_number(&to->packet, TRACK_UUID, to->process);
    size_t descriptor = gt_proto_begin(&to->packet, TRACK_PROCESS);
    gt_proto_number(&to->packet, PROCESS_PID, (uint64_t)process->number);
    add_text(to, PROCESS_NAME, process->title);
    gt_proto_end(&to->packet, descriptor);
    gt_proto_end(&to->packet, track);
    if (to->process == 1)
        gt_proto_number(&to->packet, PACKET_FLAGS, STATE_IS_CLEARED);
    put_packet(to);
}

/* With a unit, it is a counter. Perfetto shows the tracks of one name as one. */
static void put_track(writer *to, const char *name, unsigned unit)
{
    size_t track = begin_packet(to, PACKET_TRACK);
    gt_proto_number(&to->packet, TRACK_UUID, ++to->last_track);
    gt_proto_number(&to->packet, TRACK_PARENT, to->process);
    add_text(to, TRACK_NAME, name);
    if (unit) {
        size_t counter = gt_proto_begin(&to->packet, TRACK_COUNTER);
        gt_proto_number(&to->packet, COUNTER_UNIT, unit);
        gt_proto_end(&to->packet, counter);
    }
    gt_proto_end(&to->packet, track);
    put_packet(to);
}

static void put_lane(void *context, uint32_t lane, gt_track track, const char *name)
{
    (void)lane, (void)track;
    put_track(context, name, 0);
}

static size_t begin_event(writer *to, uint64_t track, unsigned type)
{
    size_t event = begin_packet(to, PACKET_EVENT);
    gt_proto_number(&to->packet, EVENT_TYPE, type);
    gt_proto_number(&to->packet, EVENT_TRACK, track);
    return event;
}

static void end_event(writer *to, size_t event, int64_t time_ns)
{
    gt_proto_end(&to->packet, event);
    gt_proto_number(&to->packet, PACKET_TIMESTAMP, (uint64_t)time_ns);
    gt_proto_number(&to->packet, PACKET_FLAGS, NEEDS_STATE);
    put_packet(to);
}

static size_t begin_named_event(writer *to, uint32_t lane, const gt_event *event, unsigned type)
{
    size_t start = begin_event(to, to->process + 1 + lane, type);
    gt_proto_number(&to->packet, EVENT_CATEGORY,
                    intern(to, CATEGORIES, gt_event_kind_names[event->kind]));
    gt_proto_number(&to->packet, EVENT_NAME, intern(to, NAMES, event->name));
    gt_values values;
    gt_describe(to->events, event, GT_WITHOUT_PLACE, &values);
    for (const gt_value *value = values.items; value < values.items + values.count; value++) {
        const gt_field_info *field = &gt_fields[value->field];
        if (value->field == GT_ITS_STACK && event->kind == GT_EVENT_SAMPLE)
            continue;
        size_t annotation = gt_proto_begin(&to->packet, EVENT_ANNOTATION);
        gt_proto_number(&to->packet, ANNOTATION_NAME, intern(to, KEYS, field->name));
        if (field->content == GT_HOLDS_TEXT)
            add_text(to, ANNOTATION_TEXT, value->text);
        else if (field->content == GT_HOLDS_WORD)
            gt_proto_number(&to->packet, ANNOTATION_WORD, intern(to, WORDS, value->text));
        else
            gt_proto_number(&to->packet, ANNOTATION_INT, (uint64_t)value->number);
        gt_proto_end(&to->packet, annotation);
    }
    gt_values_free(&values);
    return start;
}

/* For flame graphs. These have no place for files and lines, which the sample's instant gives. */
static void put_callstack(writer *to, const gt_event *event)
{
    size_t interned = begin_packet(to, PACKET_INTERNED);
    uint64_t id =
        gt_intern_callstack(&to->callstacks, to->events->code, event->sample.stack, &to->packet);
    gt_proto_end(&to->packet, interned);
    size_t sample = gt_proto_begin(&to->packet, PACKET_SAMPLE);
    gt_proto_number(&to->packet, SAMPLE_PID, (uint64_t)to->pid);
    gt_proto_number(&to->packet, SAMPLE_TID,
                    (uint32_t)gt_thread_at(&to->events->parts, event->sample.thread)->tid);
    gt_proto_number(&to->packet, SAMPLE_CALLSTACK, id);
    end_event(to, sample, event->start_ns);
}

/* Launches have the odd flow ids, and messages the even ones. */
static uint32_t put_begin(void *context, uint32_t lane, const gt_event *event,
                          const gt_arrows *arrows)
{
    writer *to = context;
    unsigned type = gt_event_is_instant(event) ? TYPE_INSTANT : TYPE_BEGIN;
    size_t start = begin_named_event(to, lane, event, type);
    for (size_t i = 0; i < arrows->count; i++)
        gt_proto_fixed64(&to->packet, event->kind == GT_EVENT_CUDA ? EVENT_FLOW : EVENT_FLOW_END,
                         2 * arrows->items[i] + 1);
    end_event(to, start, event->start_ns);
    if (event->kind == GT_EVENT_SAMPLE && event->sample.stack)
        put_callstack(to, event);
    return type;
}

static void put_end(void *context, const gt_slice *slice)
{
    writer *to = context;
    if (slice->token == TYPE_BEGIN)
        end_event(to, begin_event(to, to->process + 1 + slice->lane, TYPE_END), slice->end_ns);
}

/* An arrow between the calls themselves would point backwards whenever the receive began first. */
static void put_step(void *context, uint32_t lane, const gt_step *step, const gt_slice *within,
                     const gt_call_row *call)
{
    (void)within, (void)call;
    writer *to = context;
    gt_event event = gt_step_event(step);
    size_t start = begin_named_event(to, lane, &event, TYPE_INSTANT);
    if (step->has_arrow)
        gt_proto_fixed64(&to->packet, step->kind == GT_STEP_SENDS ? EVENT_FLOW : EVENT_FLOW_END,
                         2 * step->id);
    end_event(to, start, step->time_ns);
}

static void put_reading(void *context, const gt_reading *reading)
{
    writer *to = context;
    if (reading->is_first)
        put_track(to, reading->name, reading->is_bytes ? UNIT_BYTES : UNIT_COUNT);
    size_t start = begin_event(to, to->last_track, TYPE_COUNTER);
    gt_proto_number(&to->packet, EVENT_VALUE, (uint64_t)reading->value);
    end_event(to, start, reading->time_ns);
}

void gt_export_perfetto(const gt_export *export)
{
    static const gt_viewer viewer = {.process = put_process,
                                     .lane = put_lane,
                                     .begin = put_begin,
                                     .end = put_end,
                                     .step = put_step,
                                     .reading = put_reading};
    writer to = {.file = gt_outfile_open_binary(export->path)};
    for (int table = 0; table < TABLES; table++)
        to.tables[table] = gt_names_create(GT_IN_BINARY);
    gt_steps steps = gt_steps_find(export->query, false);
    gt_lay_out(export->query, &steps, &viewer, &to);
    gt_steps_free(&steps);
    gt_outfile_finish(&to.file);
    for (int table = 0; table < TABLES; table++)
        gt_names_free(&to.tables[table]);
    gt_callstacks_free(&to.callstacks);
    free(to.packet.items);
}
