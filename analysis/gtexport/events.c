#include "analysis/gtexport/events.h"

#include "analysis/gtexport/readings.h"
#include "analysis/messages.h"
#include "analysis/terms.h"
#include "analysis/time/idle.h"
#include "util/progress.h"

#include <sys/stat.h>

const char *const gt_event_kind_names[GT_EVENT_KINDS] = {
    "rank",       "unknown",     "range",  "mark",    "mpi",     "cuda",   "os",    "stall",
    "openmp",     "descheduled", "sample", "kernel",  "copy",    "memset", "graph", "migration",
    "page_fault", "allocation",  "gap",    "message", "reading", "wait"};

/* These fill in an event from its row, or are false if it is none. */
typedef bool reader(const gt_events *events, const void *row, gt_event *event);

static bool read_unknown(const gt_events *events, const void *row, gt_event *event)
{
    (void)events;
    event->unknown = *(const gt_unknown_row *)row;
    event->kind = GT_EVENT_UNKNOWN;
    event->name = event->unknown.is_capture_off ? "capture off" : "records missing";
    return true;
}

static bool read_range(const gt_events *events, const void *row, gt_event *event)
{
    const gt_range_row *range = row;
    event->range = *range;
    event->kind = range->style == GT_RANGE_MARK ? GT_EVENT_MARK : GT_EVENT_RANGE;
    event->name = gt_query_string(events->query, range->label);
    return true;
}

static bool read_call(const gt_events *events, const void *row, gt_event *event)
{
    const gt_call_row *call = row;
    event->call = *call;
    event->kind = gt_cause_is_mpi(call->cause) ? GT_EVENT_MPI
                  : gt_is_cuda_call(call)      ? GT_EVENT_CUDA
                  : call->cause == GT_CAUSE_OS ? GT_EVENT_OS
                                               : GT_EVENT_STALL;
    event->name = gt_query_string(events->query, call->name);
    return true;
}

static bool read_openmp(const gt_events *events, const void *row, gt_event *event)
{
    event->openmp = *(const gt_host_call_row *)row;
    event->kind = GT_EVENT_OPENMP;
    event->name = gt_query_string(events->query, event->openmp.name);
    return true;
}

static bool read_descheduled(const gt_events *events, const void *row, gt_event *event)
{
    (void)events;
    event->descheduled = *(const gt_descheduled_row *)row;
    event->kind = GT_EVENT_DESCHEDULED;
    event->name = event->descheduled.is_preempted ? "preempted" : "blocked";
    return true;
}

static bool read_sample(const gt_events *events, const void *row, gt_event *event)
{
    event->sample = *(const gt_sample_row *)row;
    const gt_stack_row *own = gt_own_frame(&events->code->stacks, event->sample.stack);
    event->kind = GT_EVENT_SAMPLE;
    event->name = own ? gt_code_function(events->code, own) : GT_MODULE_UNKNOWN;
    return true;
}

/* A prefetch is among the migrations too. */
static bool read_work(const gt_events *events, const void *row, gt_event *event)
{
    const gt_work_row *work = row;
    event->work = *work;
    event->kind = GT_EVENT_KERNEL + work->kind;
    event->name = gt_query_string(events->query, work->name);
    return work->kind != GT_GPU_PREFETCH;
}

static bool read_paging(const gt_events *events, const void *row, gt_event *event)
{
    (void)events;
    static const char *const names[GT_PAGING_KINDS] = {GT_MIGRATION_NAMES, "CPU page fault",
                                                       "GPU page fault"};
    const gt_paging_row *paging = row;
    event->paging = *paging;
    event->kind = paging->kind < GT_PAGING_CPU_FAULT ? GT_EVENT_MIGRATION : GT_EVENT_PAGE_FAULT;
    event->name = names[paging->kind];
    return true;
}

static bool read_allocation(const gt_events *events, const void *row, gt_event *event)
{
    (void)events;
    const gt_allocation_row *allocation = row;
    event->allocation = *allocation;
    event->kind = GT_EVENT_ALLOCATION;
    event->name = allocation->is_free ? "free" : "allocate";
    return true;
}

static const struct {
    gt_table table;
    size_t extent; /* its place in a gt_rank_row */
    reader *read;
} tables[] = {{GT_TIMELINE_UNKNOWN, offsetof(gt_rank_row, unknown), read_unknown},
              {GT_TIMELINE_RANGES, offsetof(gt_rank_row, ranges), read_range},
              {GT_TIMELINE_CALLS, offsetof(gt_rank_row, calls), read_call},
              {GT_OPENMP, offsetof(gt_rank_row, openmp), read_openmp},
              {GT_DESCHEDULED, offsetof(gt_rank_row, descheduled), read_descheduled},
              {GT_SAMPLES, offsetof(gt_rank_row, samples), read_sample},
              {GT_TIMELINE_WORK, offsetof(gt_rank_row, work), read_work},
              {GT_PAGING, offsetof(gt_rank_row, paging), read_paging},
              {GT_ALLOCATIONS, offsetof(gt_rank_row, allocations), read_allocation}};

enum { OWN_TIME, FIRST_TABLE, GAPS = FIRST_TABLE + GT_COUNT(tables), SOURCES };

struct gt_sources {
    gt_cursor cursors[GT_COUNT(tables)];
    gt_sorter *gaps;
    size_t parts_taken;      /* of the window */
    gt_event heads[SOURCES]; /* the next of each; it starts at GT_NEVER after the last */
    size_t taken;            /* the head that the caller has, or SOURCES */
};

static void advance_table(gt_events *events, size_t table, gt_event *event)
{
    gt_cursor *cursor = &events->sources->cursors[table];
    bool has_durations = gt_schemas[tables[table].table].timing == GT_SPANS;
    for (const gt_span *row; (row = gt_cursor_next(cursor));) {
        event->start_ns = row->start_ns;
        event->duration_ns = has_durations ? row->duration_ns : 0;
        event->number = cursor->next - 1;
        if (cursor->next % GT_BLOCK_ROWS == 0)
            gt_progress_add(GT_BLOCK_ROWS);
        if (gt_event_counts(events->query, &events->window, event->start_ns, event->duration_ns) &&
            tables[table].read(events, row, event))
            return;
    }
    event->start_ns = GT_NEVER;
}

static void advance_gaps(gt_events *events, gt_event *event)
{
    const gt_placed_gap *next = gt_sorter_peek(events->sources->gaps);
    if (!next || next->rank != events->rank->rank) {
        event->start_ns = GT_NEVER;
        return;
    }
    const gt_gap *gap = &next->gap;
    *event = (gt_event){
        gap->start_ns, gap->idle_ns, GT_EVENT_GAP, event->rank, gt_cause_names[gap->cause],
        .gap = *next};
    gt_sorter_next(events->sources->gaps);
}

/* Under --range there is one for each part of the window, since what lies between is left out. */
static void advance_own_time(gt_events *events, gt_event *event)
{
    const gt_rank_row *rank = events->rank;
    bool is_narrowed = events->query->is_narrowed;
    size_t next = events->sources->parts_taken++;
    if (next >= (is_narrowed ? events->window.count : 1)) {
        event->start_ns = GT_NEVER;
        return;
    }
    gt_interval part =
        is_narrowed ? events->window.items[next] : (gt_interval){rank->start_ns, rank->end_ns};
    *event = (gt_event){part.from_ns, gt_length(part), GT_EVENT_RANK, rank->rank,
                        .name = gt_query_string(events->query, rank->host)};
}

static void advance(gt_events *events, size_t source)
{
    gt_event *event = &events->sources->heads[source];
    if (source == OWN_TIME)
        advance_own_time(events, event);
    else if (source == GAPS)
        advance_gaps(events, event);
    else
        advance_table(events, source - FIRST_TABLE, event);
}

static bool shows_progress;

void gt_events_show_progress(const char *path)
{
    struct stat file;
    shows_progress = strcmp(path, "-") == 0 ? gt_prints_to_file()
                                            : stat(path, &file) != 0 || S_ISREG(file.st_mode);
}

static gt_extent extent_of(const gt_rank_row *rank, size_t table)
{
    return *(const gt_extent *)((const char *)rank + tables[table].extent);
}

static void begin_progress(const gt_query *query)
{
    uint64_t rows = 0;
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));)
        for (size_t i = 0; i < GT_COUNT(tables); i++)
            rows += extent_of(rank, i).count;
    gt_progress_begin("writing events", query->is_narrowed ? 0 : rows);
}

gt_events gt_events_open(const gt_query *query)
{
    gt_events events = {query, .code = gt_code_create(),
                        .sources = gt_alloc(1, sizeof *events.sources)};
    /* A window may well lie before the first GPU operation, which is no mistake here. */
    events.sources->gaps =
        gt_list_gaps(query, query->job_window, 0, GT_BY_RANK_AND_TIME, GT_NEVER).rows;
    gt_sorter_rewind(events.sources->gaps);
    if (shows_progress)
        begin_progress(query);
    return events;
}

gt_interval gt_events_span(const gt_events *events)
{
    const gt_window *window = &events->window;
    if (!events->query->is_narrowed)
        return (gt_interval){-GT_NEVER, GT_NEVER};
    return window->count
               ? (gt_interval){window->items[0].from_ns, window->items[window->count - 1].to_ns}
               : (gt_interval){GT_NEVER, GT_NEVER};
}

gt_cursor gt_events_cursor(const gt_events *events, gt_table table, gt_extent extent)
{
    return events->query->is_narrowed
               ? gt_window_cursor(events->query, &events->window, table, extent)
               : gt_cursor_over(events->query->timeline, table, extent);
}

static void begin_rank(gt_events *events)
{
    const gt_query *query = events->query;
    const gt_rank_row *rank = events->rank;
    struct gt_sources *sources = events->sources;
    events->parts = gt_rank_parts_load(query, rank);
    events->window = gt_rank_window(query, rank, GT_WHOLE_RUN);
    gt_code_begin_rank(events->code, query, rank);
    sources->parts_taken = 0;
    for (size_t i = 0; i < GT_COUNT(tables); i++)
        sources->cursors[i] = gt_events_cursor(events, tables[i].table, extent_of(rank, i));
    for (size_t source = 0; source < SOURCES; source++) {
        sources->heads[source] = (gt_event){-GT_NEVER, .rank = rank->rank};
        advance(events, source);
    }
    sources->taken = SOURCES;
}

bool gt_events_next_rank(gt_events *events)
{
    gt_rank_parts_free(&events->parts);
    free(events->window.items);
    events->rank = gt_query_next_rank(events->query, events->rank);
    if (events->rank) {
        begin_rank(events);
        return true;
    }
    gt_sorter_free(events->sources->gaps);
    free(events->sources);
    gt_code_free(events->code);
    *events = (gt_events){.query = events->query};
    return false;
}

const gt_event *gt_events_next(gt_events *events)
{
    struct gt_sources *sources = events->sources;
    if (sources->taken < SOURCES)
        advance(events, sources->taken);
    size_t first = 0;
    for (size_t source = 1; source < SOURCES; source++)
        if (sources->heads[source].start_ns < sources->heads[first].start_ns)
            first = source;
    sources->taken = sources->heads[first].start_ns == GT_NEVER ? SOURCES : first;
    return sources->taken < SOURCES ? &sources->heads[first] : NULL;
}

static gt_event message_event(const gt_message_row *message)
{
    bool is_received = message->state == GT_MESSAGE_RECV_ONLY;
    return (gt_event){message->start_ns,
                      message->duration_ns,
                      GT_EVENT_MESSAGE,
                      is_received ? message->receiver : message->sender,
                      gt_message_state_name(message),
                      .message = *message};
}

typedef struct {
    const gt_events *events;
    gt_event_visitor *visit;
    void *context;
} message_walk;

static void visit_message(void *context, const gt_message_row *message)
{
    const message_walk *walk = context;
    gt_event event = message_event(message);
    walk->visit(walk->context, walk->events, &event);
}

void gt_visit_events(const gt_query *query, gt_event_visitor *visit, void *context)
{
    gt_events events = gt_events_open(query);
    while (gt_events_next_rank(&events))
        for (const gt_event *event; (event = gt_events_next(&events));)
            visit(context, &events, event);
    gt_visit_messages(query, visit_message, &(message_walk){&events, visit, context});
    gt_visit_readings(query, visit, context);
}

/* A call that never returned has no arguments, and reaches the end of a rank that has one. */
bool gt_event_is_unfinished(const gt_events *events, const gt_event *event)
{
    if (event->kind != GT_EVENT_MPI)
        return event->kind == GT_EVENT_RANGE && event->range.ending == GT_ENDED_NEVER;
    const gt_call_row *call = &event->call;
    return events->rank->open_call && gt_call_end(call) >= events->rank->end_ns &&
           call->cause == GT_CAUSE_MPI_UNMATCHED && call->role <= GT_ROLE_OTHER &&
           call->bytes == GT_UNKNOWN && !call->is_fold;
}
