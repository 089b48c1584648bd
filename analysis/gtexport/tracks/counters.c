#include "analysis/gtexport/tracks/counters.h"

#include "analysis/gtexport/readings.h"
#include "analysis/terms.h"

enum { SENT, QUEUE, FIRST_SPACE };

typedef struct {
    int32_t what;    /* from FIRST_SPACE on, a kind of memory */
    int32_t ordinal; /* -1 for the host */
} counter;

typedef struct {
    union {
        int64_t key;
        counter of;
    };
    int64_t time_ns, by;
} change;

struct gt_counters {
    const gt_events *events;
    gt_sorter *changes;
    int64_t sent;
    gt_map unknown; /* the keys of those whose level cannot be told */
};

static void add_change(gt_counters *counters, counter of, int64_t time_ns, int64_t by)
{
    gt_sorter_add(counters->changes, &(change){.of = of, .time_ns = time_ns, .by = by});
}

gt_counters *gt_counters_create(const gt_events *events)
{
    gt_counters *counters = gt_alloc(1, sizeof *counters);
    *counters = (gt_counters){events, gt_sorter_create(sizeof(change), 2, GT_SORTER_MEMORY),
                              .unknown = GT_MAP_OF(bool)};
    return counters;
}

void gt_counters_add_sent(gt_counters *counters, int64_t time_ns, int64_t bytes)
{
    counters->sent = gt_add_bytes(counters->sent, bytes);
    change own = {.of = {SENT, -1}};
    if (counters->sent >= 0)
        add_change(counters, own.of, time_ns, bytes);
    else
        gt_map_put(&counters->unknown, (uint64_t)own.key);
}

static void add_queues(gt_counters *counters)
{
    const gt_events *events = counters->events;
    gt_cursor rows = gt_events_cursor(events, GT_TIMELINE_QUEUE, events->rank->queue);
    for (const gt_queue_row *row; (row = gt_cursor_next(&rows));) {
        counter of = {QUEUE, gt_gpu_at(&events->parts, row->gpu)->ordinal};
        add_change(counters, of, row->start_ns, 1);
        add_change(counters, of, row->start_ns + row->duration_ns, -1);
    }
}

/* What was allocated before the window counts too, and a free goes to the GPU that made the block.
 * A free of nothing, or a second block at one address, shows that a record is missing. */
static void add_memory(gt_counters *counters, int64_t to_ns)
{
    const gt_events *events = counters->events;
    gt_map blocks = GT_MAP_OF(change);
    gt_cursor rows =
        gt_cursor_over(events->query->timeline, GT_ALLOCATIONS, events->rank->allocations);
    for (const gt_allocation_row *row; (row = gt_cursor_next(&rows)) && row->time_ns < to_ns;) {
        uint64_t key = gt_allocation_key(row);
        const change *made = gt_map_get(&blocks, key);
        change own = {.of = {FIRST_SPACE + row->space,
                             gt_space_is_on_host(row->space) ? -1 : (int32_t)row->device},
                      .by = (int64_t)row->bytes};
        if (row->is_free != (made != NULL))
            gt_map_put(&counters->unknown, (uint64_t)own.key);
        if (made && !row->is_free)
            gt_map_put(&counters->unknown, (uint64_t)made->key);
        if (!row->is_free) {
            add_change(counters, own.of, row->time_ns, own.by);
            *(change *)gt_map_put(&blocks, key) = own;
        } else if (made) {
            add_change(counters, made->of, row->time_ns, -made->by);
            gt_map_remove(&blocks, key);
        }
    }
    gt_cursor_close(&rows);
    gt_map_clear(&blocks);
}

static char *name_of(counter of)
{
    if (of.what == SENT)
        return gt_strdup("MPI bytes sent");
    if (of.what == QUEUE)
        return gt_format("GPU %d queued operations", of.ordinal);
    const char *space = gt_space_names[of.what - FIRST_SPACE];
    return of.ordinal < 0 ? gt_format("%s memory", space)
                          : gt_format("GPU %d %s memory", of.ordinal, *space ? space : "other");
}

void gt_counters_read(gt_counters *counters,
                      void (*visit)(void *context, const gt_reading *reading), void *context)
{
    gt_interval span = gt_events_span(counters->events);
    span.from_ns = gt_max(span.from_ns, 0);
    add_queues(counters);
    if (!counters->events->rank->lost)
        add_memory(counters, span.to_ns);
    for (const change *next = gt_sorter_first(counters->changes); next;) {
        int64_t key = next->key;
        if (gt_map_get(&counters->unknown, (uint64_t)key)) {
            next = gt_sorter_next(counters->changes);
            continue;
        }
        char *name = name_of(next->of);
        gt_reading reading = {name, next->of.what != QUEUE, .is_first = true,
                              .meter = GT_METER_COUNT};
        while (next && next->key == key) {
            reading.time_ns = gt_max(next->time_ns, span.from_ns);
            for (; next && next->key == key && next->time_ns <= reading.time_ns;
                 next = gt_sorter_next(counters->changes))
                if (__builtin_add_overflow(reading.value, next->by, &reading.value))
                    gt_source_reject(counters->events->query->timeline,
                                     "its allocations add up to more than can exist");
            if (reading.time_ns < span.to_ns)
                visit(context, &reading);
            reading.is_first = false;
        }
        free(name);
    }
    gt_sorter_free(counters->changes);
    gt_map_clear(&counters->unknown);
    free(counters);
}

void gt_read_device(const gt_events *events, const gt_charted_device *device,
                    void (*visit)(void *context, const gt_reading *reading), void *context)
{
    gt_interval span = gt_events_span(events);
    char *title = gt_charted_name(events->query, device);
    for (gt_meter meter = 0; meter < GT_METER_COUNT; meter++) {
        if (!device->metered->values[meter].count)
            continue;
        const gt_meter_words *words = &gt_meter_names[meter];
        char *name = gt_format("%s %s (%s)", title, words->chart_name, words->chart_unit);
        gt_reading reading = {name, meter == GT_METER_MEMORY_USED, .is_first = true,
                              .meter = meter};
        gt_chart chart = gt_chart_open(events->query, device, meter);
        for (gt_chart_step step; gt_chart_next(&chart, &step);) {
            /* A rate that is under way holds from the start of the window. */
            reading.time_ns =
                chart.is_total ? gt_max(step.read_ns, gt_max(span.from_ns, 0)) : step.read_ns;
            reading.value = step.value;
            if (reading.time_ns < 0 || (chart.is_total && reading.time_ns >= step.when.to_ns) ||
                !gt_event_counts(events->query, &events->window, reading.time_ns, 0))
                continue;
            visit(context, &reading);
            reading.is_first = false;
        }
        free(name);
    }
    free(title);
}
