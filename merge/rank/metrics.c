/* The ranks' readings of GPUs and ports, as one counter for each meter of each device. */
#include "merge/rank.h"

#include <string.h>

typedef struct {
    int64_t counter, time_ns, input;
    int64_t value;
    int64_t next_ns; /* of the same rank's next reading, or GT_NEVER */
} reading;

struct gt_job_meters {
    gt_pool keys;
    GT_VECTOR(gt_counter_row) rows;
    gt_sorter *readings;
};

struct gt_job_meters *gt_job_meters_create(void)
{
    struct gt_job_meters *counters = gt_alloc(1, sizeof *counters);
    counters->readings = gt_sorter_create(sizeof(reading), 0, GT_SPOOL_MEMORY);
    return counters;
}

/* A GPU is known by its UUID wherever it is seen from, and a port by its host too. */
static uint32_t counter_of(struct gt_job_meters *counters, gt_rank_writer *writer,
                           const gt_reading_row *from)
{
    gt_counter_row row = {.host = writer->row.host,
                          .device = gt_rank_string(writer, from->device),
                          .meter = from->meter};
    const char *host = gt_share_text(writer->share, gt_meter_is_of_gpu(row.meter) ? 0 : row.host);
    char *key = gt_format("%u/%zu/%s%s", row.meter, strlen(host), host,
                          gt_share_text(writer->share, row.device));
    uint32_t number = gt_pool_intern(&counters->keys, key, strlen(key));
    free(key);
    if (number == counters->rows.count)
        gt_push(&counters->rows, row);
    return number;
}

/* Meters that a later version may add are passed over, and no meter goes below zero. */
static gt_sorter *read_readings(struct gt_job_meters *counters, gt_rank_writer *writer)
{
    gt_sorter *sorted = gt_sorter_create(sizeof(reading), 2, GT_SORTER_MEMORY);
    gt_map known = GT_MAP_OF(uint32_t); /* the counter plus 1 */
    gt_cursor rows = gt_cursor_all(writer->source, GT_TRACE_READINGS);
    for (const gt_reading_row *row; (row = gt_cursor_next(&rows));) {
        if (row->meter >= GT_METER_COUNT || row->value < 0)
            continue;
        uint32_t *counter = gt_map_put(&known, (uint64_t)row->device << 8 | row->meter);
        if (!*counter)
            *counter = counter_of(counters, writer, row) + 1;
        /* The last reading is taken just after the program has ended. */
        int64_t time_ns =
            gt_min(gt_job_time(writer->job, writer->input, row->time_ns), writer->row.end_ns);
        gt_sorter_add(sorted, &(reading){*counter - 1, time_ns, (int64_t)writer->input, row->value,
                                         GT_NEVER});
        writer->row.events++;
    }
    gt_map_clear(&known);
    return sorted;
}

void gt_rank_write_metrics(gt_rank_writer *writer, gt_devices *devices)
{
    if (!gt_source_rows(writer->source, GT_TRACE_READINGS))
        return;
    gt_sorter *sorted = read_readings(devices->counters, writer);
    for (const reading *next = gt_sorter_first(sorted); next;) {
        reading one = *next;
        next = gt_sorter_next(sorted);
        if (next && next->counter == one.counter)
            one.next_ns = next->time_ns;
        gt_sorter_add(devices->counters->readings, &one);
    }
    gt_sorter_free(sorted);
}

/* Where ranks read a device side by side, one is followed for as long as it keeps up. */
static bool follows(const reading *kept, const reading *one)
{
    return one->time_ns > kept->time_ns &&
           (one->input == kept->input || kept->next_ns == GT_NEVER || kept->next_ns > one->next_ns);
}

void gt_job_meters_write(struct gt_job_meters *counters, gt_team *team, gt_share *share)
{
    gt_numbering numbering = gt_team_number(team, &counters->keys);
    gt_sorter *readings =
        gt_post_renumbered(team, counters->readings, sizeof(reading), 3, &numbering);
    const reading *next = gt_sorter_first(readings);
    for (size_t c = 0; c < counters->rows.count; c++) {
        int64_t number = numbering.numbers[c];
        if (number < numbering.firsts[team->me])
            continue;
        gt_counter_row *row = &counters->rows.items[c];
        row->values.first = gt_share_rows(share, GT_TIMELINE_COUNTER_VALUES);
        for (reading kept = {0}; next && next->counter == number; next = gt_sorter_next(readings)) {
            if (row->values.count && !follows(&kept, next))
                continue;
            kept = *next;
            gt_share_add(share, GT_TIMELINE_COUNTER_VALUES,
                         &(gt_counter_value_row){kept.time_ns, kept.value});
            row->values.count++;
        }
        gt_share_add(share, GT_TIMELINE_COUNTERS, row);
    }
    gt_sorter_free(readings);
    gt_numbering_free(&numbering);
    gt_pool_clear(&counters->keys);
    free(counters->rows.items);
    free(counters);
}
