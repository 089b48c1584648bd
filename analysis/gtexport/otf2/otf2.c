/* An OTF2 archive: a location for each lane, a region for each name, and MPI's own records. */
#include "analysis/gtexport/export.h"
#include "analysis/gtexport/fields.h"
#include "analysis/gtexport/otf2/definitions.h"
#include "analysis/gtexport/otf2/records.h"
#include "analysis/gtexport/tracks/layout.h"

typedef struct {
    gt_archive archive;
    gt_definitions all;
    gt_map regions;     /* their numbers plus 1, by kind and name */
    gt_map collectives; /* under way: the record that will end each, by its id */
    const gt_events *events;
    int32_t rank; /* at hand; -1 at first */
    size_t first_location;
    gt_records *records;
} writer;

/* Each is two files, and the library's time grows as the square of their number. */
static void check_locations(size_t count)
{
    enum { MOST_LOCATIONS = 1 << 17 };
    if (count > MOST_LOCATIONS)
        gt_die("the archive would have over %d locations: one for each rank of the job, and for "
               "each thread and stream; "
               "choose fewer with --ranks, or another format",
               MOST_LOCATIONS);
}

static void add_location(writer *to, int32_t ordinal, const char *name)
{
    check_locations(to->all.locations.count + 1);
    uint32_t lane = (uint32_t)(to->all.locations.count - to->first_location);
    gt_push(&to->all.locations,
            (gt_location){to->rank, lane, ordinal, gt_names_add(&to->all.strings, name), 0,
                          GT_METER_COUNT});
}

static void end_rank(writer *to, const char *if_empty)
{
    if (to->all.locations.count == to->first_location)
        add_location(to, -1, if_empty);
    uint32_t lanes = (uint32_t)(to->all.locations.count - to->first_location);
    uint64_t *counts = gt_alloc(lanes, sizeof *counts);
    gt_records_end(to->records, lanes, counts);
    for (uint32_t lane = 0; lane < lanes; lane++)
        to->all.locations.items[to->first_location++].events = counts[lane];
    free(counts);
}

/* Every world rank needs a location, to be the peer of a message. */
static void go_to_rank(writer *to, int32_t rank)
{
    while (to->rank < rank) {
        if (to->rank >= 0)
            end_rank(to, gt_query_find_rank(to->all.query, to->rank) ? "(not exported)"
                                                                     : "(not recorded)");
        if (++to->rank < to->all.size)
            to->records = gt_records_begin(to->archive.handle, to->rank);
    }
}

static void begin_process(void *context, const gt_process *process)
{
    writer *to = context;
    to->events = process->events;
    go_to_rank(to, process->events->rank->rank);
}

static void add_lane(void *context, uint32_t lane, gt_track track, const char *name)
{
    (void)lane;
    bool is_on_gpu = track.kind == GT_TRACK_STREAM || track.kind == GT_TRACK_IDLE;
    add_location(context, is_on_gpu ? track.ordinal : -1, name);
}

static void add_record(writer *to, gt_record record)
{
    to->all.last_ns = gt_max(to->all.last_ns, record.time_ns);
    gt_records_add(to->records, &record);
}

static uint32_t region_number(writer *to, const gt_event *event)
{
    gt_names *strings = &to->all.strings;
    uint32_t name = gt_names_add_lasting(strings, event->name);
    uint32_t *number = gt_map_put(&to->regions, (uint64_t)event->kind << 32 | name);
    if (!*number) {
        gt_region region = gt_region_of(event);
        region.name = region.symbol = name;
        region.kind = gt_names_add_lasting(strings, gt_event_kind_names[event->kind]);
        if (event->kind == GT_EVENT_KERNEL && event->work.symbol)
            region.symbol =
                gt_names_add_lasting(strings, gt_query_string(to->all.query, event->work.symbol));
        gt_push(&to->all.regions, region);
        *number = (uint32_t)to->all.regions.count;
    }
    return *number - 1;
}

/* Each distinct text is a definition that readers hold in memory, so payloads are left out. */
static void add_attributes(writer *to, uint32_t lane, const gt_event *event)
{
    gt_values values;
    gt_describe(to->events, event, GT_WITHOUT_PLACE, &values);
    for (const gt_value *value = values.items; value < values.items + values.count; value++) {
        gt_record record = {lane, .type = GT_RECORD_ATTRIBUTE, .of = value->field,
                            .tag = value->text ? OTF2_TYPE_STRING : OTF2_TYPE_INT64,
                            .bytes = (uint64_t)value->number};
        if (value->field == GT_ITS_PAYLOAD)
            continue;
        if (gt_fields[value->field].content == GT_HOLDS_WORD)
            record.bytes = gt_names_add_lasting(&to->all.strings, value->text);
        else if (value->text)
            record.bytes = gt_names_add(&to->all.strings, value->text);
        add_record(to, record);
    }
    gt_values_free(&values);
}

static uint32_t enter(void *context, uint32_t lane, const gt_event *event, const gt_arrows *arrows)
{
    (void)arrows;
    writer *to = context;
    uint32_t region = region_number(to, event);
    add_attributes(to, lane, event);
    add_record(to, (gt_record){lane, event->start_ns, GT_RECORD_ENTER, .of = region});
    return region;
}

static void leave(void *context, const gt_slice *slice)
{
    add_record(context,
               (gt_record){slice->lane, slice->end_ns, GT_RECORD_LEAVE, .of = slice->token});
}

static uint32_t comm_of(writer *to, const gt_step *step, const gt_call_row *call)
{
    if (step->state != GT_MESSAGE_MATCHED)
        return step->state == GT_MESSAGE_SEND_ONLY ? GT_COMM_OF_LONE_SENDS
                                                   : GT_COMM_OF_LONE_RECEIVES;
    uint32_t number = ((const gt_comm *)gt_map_get(to->all.comms, step->comm))->number;
    if (call && !to->all.comm_names[number])
        to->all.comm_names[number] =
            gt_names_add_lasting(&to->all.strings, gt_query_string(to->all.query, call->comm));
    return GT_FIRST_COMM + number;
}

static uint32_t rank_or_undefined(const writer *to, int32_t rank)
{
    return rank >= 0 && rank < to->all.size ? (uint32_t)rank : OTF2_UNDEFINED_UINT32;
}

static uint64_t size_or_undefined(int64_t bytes)
{
    return bytes < 0 ? OTF2_UNDEFINED_UINT64 : (uint64_t)bytes;
}

/* The call that starts it has the arguments, which OTF2 wants at the end. */
static void join_collective(writer *to, gt_record record, const gt_slice *within,
                            const gt_call_row *call, bool is_blocking)
{
    int operation = to->all.regions.items[within->token].operation;
    if (operation == GT_NO_OPERATION || call->role != GT_ROLE_COLLECTIVE)
        return;
    record.type = is_blocking ? GT_RECORD_COLLECTIVE_BEGIN : GT_RECORD_COLLECTIVE_REQUEST;
    add_record(to, record);
    record.type = is_blocking ? GT_RECORD_COLLECTIVE_END : GT_RECORD_COLLECTIVE_COMPLETE;
    record.tag = (uint32_t)operation;
    record.peer = rank_or_undefined(to, call->send_peer);
    record.bytes = size_or_undefined(call->send_bytes);
    record.received = size_or_undefined(call->recv_bytes);
    *(gt_record *)gt_map_put(&to->collectives, record.request) = record;
}

static void leave_collective(writer *to, const gt_record *now)
{
    gt_record *end = gt_map_get(&to->collectives, now->request);
    if (!end)
        return;
    end->lane = now->lane;
    end->time_ns = now->time_ns;
    add_record(to, *end);
    gt_map_remove(&to->collectives, now->request);
}

/* A side is a request if it has two steps, in two calls. A rank may send to itself, so the two
 * sides of a message have different ids. */
static void add_step(void *context, uint32_t lane, const gt_step *step, const gt_slice *within,
                     const gt_call_row *call)
{
    static const gt_record_type of_requests[] = {GT_RECORD_ISEND, GT_RECORD_ISEND_COMPLETE,
                                                 GT_RECORD_IRECV_REQUEST, GT_RECORD_IRECV};
    writer *to = context;
    bool is_blocking = step->other_ns == GT_NEVER ||
                       (within && step->other_ns == (call ? within->end_ns : within->start_ns));
    gt_record record = {lane,
                        step->time_ns,
                        .of = comm_of(to, step, call),
                        .peer = rank_or_undefined(to, step->peer),
                        .tag = step->tag < 0 ? OTF2_UNDEFINED_UINT32 : (uint32_t)step->tag,
                        .bytes = size_or_undefined(step->bytes),
                        .request = 2 * step->id + (step->kind >= GT_STEP_POSTS_RECEIVE)};
    if (step->kind == GT_STEP_JOINS && within && call) {
        join_collective(to, record, within, call, is_blocking);
    } else if (step->kind >= GT_STEP_JOINS) {
        leave_collective(to, &record);
    } else if (!is_blocking) {
        record.type = of_requests[step->kind];
        add_record(to, record);
    } else if (step->kind == GT_STEP_SENDS || step->kind == GT_STEP_HAS_RECEIVED) {
        record.type = step->kind == GT_STEP_SENDS ? GT_RECORD_SEND : GT_RECORD_RECV;
        add_record(to, record);
    }
}

/* A location's time never goes back, so each meter has one to itself. */
static void add_reading(void *context, const gt_reading *reading)
{
    writer *to = context;
    if (to->all.locations.count == to->first_location)
        add_location(to, -1, "(no events)");
    if (reading->is_first)
        add_location(to, -1, reading->name);
    gt_location *location = &to->all.locations.items[to->all.locations.count - 1];
    location->meter = reading->meter;
    to->all.has_meters = true;
    add_record(to, (gt_record){location->lane, reading->time_ns, GT_RECORD_METRIC,
                               .of = reading->meter, .bytes = (uint64_t)reading->value});
}

void gt_export_otf2(const gt_export *export)
{
    static const gt_viewer viewer = {.is_log = true,
                                     .process = begin_process,
                                     .lane = add_lane,
                                     .begin = enter,
                                     .end = leave,
                                     .step = add_step,
                                     .reading = add_reading};
    check_locations((size_t)gt_world_size(export->query));
    writer to = {gt_archive_open(export->path), .regions = GT_MAP_OF(uint32_t),
                 .collectives = GT_MAP_OF(gt_record), .rank = -1};
    gt_otf2_check(OTF2_Archive_SetDescription(to.archive.handle, export->source));
    gt_steps steps = gt_steps_find(export->query, true);
    to.all = (gt_definitions){export->query, &steps.comms, gt_world_size(export->query),
                              .strings = gt_names_create(GT_IN_LINE),
                              .comm_names = gt_alloc(steps.comms.count, sizeof(OTF2_StringRef))};
    gt_lay_out(export->query, &steps, &viewer, &to);
    go_to_rank(&to, to.all.size);
    gt_otf2_check(OTF2_Archive_CloseEvtFiles(to.archive.handle));
    gt_write_definitions(&to.all, to.archive.handle);
    gt_archive_finish(&to.archive);
    if (steps.lacks_requests)
        gt_say("the timeline lacks the requests of its messages, which readers may then pair "
               "wrongly; merge the traces again");
    gt_steps_free(&steps);
    gt_names_free(&to.all.strings);
    gt_map_clear(&to.regions);
    gt_map_clear(&to.collectives);
    free(to.all.regions.items);
    free(to.all.locations.items);
    free(to.all.comm_names);
}
