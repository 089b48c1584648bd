/* A database with the tables of `nsys export`, and gtwrap's own for ranks, messages and gaps. */
#include "analysis/gtexport/fields.h"
#include "analysis/gtexport/readings.h"
#include "analysis/gtexport/sqlite/rows.h"
#include "analysis/messages.h"
#include "analysis/time/idle.h"

static void add_facts(gt_database *database, const gt_export *export)
{
    /* The schema is that of version 2025.3. */
    const char *const facts[][2] = {{"EXPORT_PRODUCT_NAME", "gtwrap"},
                                    {"EXPORT_PRODUCT_VERSION", GT_VERSION},
                                    {"EXPORT_SCHEMA_VERSION", "3.20.3"},
                                    {"EXPORT_SOURCE", export->source}};
    for (size_t i = 0; i < GT_COUNT(facts); i++)
        gt_insert(database, GT_SQL_META_DATA, gt_words(facts[i][0]), gt_words(facts[i][1]));
    gt_add_cuda_enums(database);
    gt_add_nvtx_enums(database);
    gt_add_host_enums(database);
}

static void begin_rank(gt_rows *to)
{
    const gt_rank_row *rank = to->events->rank;
    gt_ids_begin_rank(&to->ids);
    gt_map_clear(&to->announced);
    gt_map_clear(&to->callchains);
    char *note = gt_ending_note(to->events->query, rank);
    gt_insert(to->database, GT_SQL_RANKS, gt_number(rank->rank), gt_text_of(to, rank->host),
              gt_number(rank->pid), gt_number(rank->start_ns), gt_number(rank->end_ns),
              gt_text_of(to, rank->ended), gt_number((int64_t)rank->lost),
              gt_unless_negative(rank->error_ns), gt_text_of(to, rank->command), gt_words(note));
    free(note);
}

static void add_stall(gt_rows *to, const gt_event *event)
{
    bool is_loading = event->call.cause == GT_CAUSE_MODULE_LOAD;
    gt_insert(to->database, GT_SQL_STALLS, GT_START_AND_END(event),
              gt_number(gt_global_tid(&to->ids, event->call.thread)),
              gt_string_id(to->database, event->name), gt_number(event->rank),
              gt_words(gt_cause_names[is_loading ? GT_CAUSE_MODULE_LOAD : GT_CAUSE_PROFILER]));
}

static void add_gap(gt_rows *to, const gt_event *event)
{
    const gt_placed_gap *placed = &event->gap;
    const gt_lead *lead = &placed->gap.lead;
    char *detail = gt_detail_text(to->events->query, lead->detail, lead->site);
    gt_insert(to->database, GT_SQL_GAPS, gt_number(event->rank), gt_number(placed->ordinal),
              gt_number(event->start_ns), gt_number(event->duration_ns), gt_words(event->name),
              gt_text_of(to, placed->gap.range), gt_unless_negative(placed->gap.late_rank),
              gt_text_of(to, placed->gap.before), gt_text_of(to, placed->gap.after),
              gt_unless_negative(placed->root.rank), gt_text_of(to, placed->root.deed.range),
              gt_words(detail), gt_text_of(to, lead->site.file), gt_line_cell(lead->site),
              gt_unless_zero(lead->ns));
    free(detail);
}

static void add_unknown(gt_rows *to, const gt_event *event)
{
    gt_insert(to->database, GT_SQL_UNKNOWN, gt_number(event->rank), gt_number(event->start_ns),
              gt_number(event->duration_ns), gt_words(event->name));
}

static void add_message(void *database, const gt_message_row *row)
{
    gt_insert(database, GT_SQL_MESSAGES, gt_number(row->start_ns),
              gt_number_if(row->state == GT_MESSAGE_MATCHED, row->duration_ns),
              gt_unless_negative(row->sender), gt_unless_negative(row->receiver),
              gt_unless_negative(row->tag), gt_unless_negative(row->bytes),
              gt_words(gt_message_state_name(row)));
}

static void add_reading(void *database, const gt_events *events, const gt_event *event)
{
    const gt_device_reading *reading = &event->reading;
    gt_insert(database, GT_SQL_READINGS, gt_number(event->rank), gt_number(event->start_ns),
              gt_words(gt_query_string(events->query, reading->host)),
              gt_words(gt_query_string(events->query, reading->device)),
              gt_unless_negative(reading->ordinal), gt_words(event->name),
              gt_number(reading->value), gt_words(reading->unit));
}

static void (*const adders[GT_EVENT_KINDS])(gt_rows *to, const gt_event *event) = {
    [GT_EVENT_UNKNOWN] = add_unknown,
    [GT_EVENT_RANGE] = gt_add_range,
    [GT_EVENT_MARK] = gt_add_range,
    [GT_EVENT_MPI] = gt_add_mpi_call,
    [GT_EVENT_CUDA] = gt_add_cuda_call,
    [GT_EVENT_OS] = gt_add_os_call,
    [GT_EVENT_OPENMP] = gt_add_openmp,
    [GT_EVENT_DESCHEDULED] = gt_add_descheduled,
    [GT_EVENT_SAMPLE] = gt_add_sample,
    [GT_EVENT_STALL] = add_stall,
    [GT_EVENT_KERNEL] = gt_add_work,
    [GT_EVENT_COPY] = gt_add_work,
    [GT_EVENT_MEMSET] = gt_add_work,
    [GT_EVENT_GRAPH] = gt_add_work,
    [GT_EVENT_MIGRATION] = gt_add_paging,
    [GT_EVENT_PAGE_FAULT] = gt_add_paging,
    [GT_EVENT_ALLOCATION] = gt_add_allocation,
    [GT_EVENT_GAP] = add_gap};

void gt_export_sqlite(const gt_export *export)
{
    gt_database *database = gt_database_create(export);
    add_facts(database, export);
    gt_events events = gt_events_open(export->query);
    gt_rows to = {
        database,           &events,         gt_ids_create(database, &events), GT_MAP_OF(uint32_t),
        GT_MAP_OF(int64_t), GT_MAP_OF(bool), .callchains = GT_MAP_OF(int64_t)};
    bool has_folds = false;
    while (gt_events_next_rank(&events)) {
        begin_rank(&to);
        for (const gt_event *event; (event = gt_events_next(&events));) {
            if (adders[event->kind])
                adders[event->kind](&to, event);
            if (event->kind == GT_EVENT_MPI || event->kind == GT_EVENT_CUDA)
                has_folds = has_folds || event->call.count > 1;
        }
    }
    gt_visit_messages(export->query, add_message, database);
    gt_visit_readings(export->query, add_reading, database);
    gt_database_finish(database);
    gt_ids_free(&to.ids);
    gt_map_clear(&to.short_names);
    gt_map_clear(&to.domains);
    gt_map_clear(&to.announced);
    gt_map_clear(&to.callchains);
    if (has_folds)
        gt_say("some rows stand for many failed polls, so count calls by sum(calls), and take "
               "pause_ns off their time");
}
