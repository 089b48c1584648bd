/* A rank's NVTX ranges for the timeline: the two ends of each joined, with its fields. */
#include "merge/rank.h"

typedef struct {
    int64_t serial, is_end;
    gt_nvtx_row event;
} range_end;

typedef struct {
    int64_t key; /* first the serial, then its range's start */
    gt_field_row row;
} keyed_field;

/* A range that never ended may have lost its end in the next hole, and is not drawn past that. */
static int64_t last_known(const gt_rank_writer *writer, int64_t start_ns)
{
    for (size_t i = 0; i < writer->unknown.count; i++) {
        const gt_unknown_row *hole = &writer->unknown.items[i];
        if (hole->start_ns + hole->duration_ns > start_ns)
            return hole->start_ns;
    }
    return writer->row.end_ns;
}

static uint32_t label_of(gt_rank_writer *writer, gt_map *labels, const gt_nvtx_row *event)
{
    if (!gt_rank_string(writer, event->domain))
        return gt_rank_string(writer, event->name);
    uint32_t *label = gt_map_put(labels, (uint64_t)event->domain << 32 | event->name);
    if (!*label) {
        char *text = gt_format("%s:%s", gt_source_string(writer->source, event->domain),
                               gt_source_string(writer->source, event->name));
        *label = gt_share_take_string(writer->share, text);
    }
    return *label;
}

static uint64_t category_key(uint32_t domain, uint32_t category)
{
    return (uint64_t)domain << 32 | category;
}

static gt_map read_categories(gt_rank_writer *writer)
{
    gt_map names = GT_MAP_OF(uint32_t);
    gt_cursor rows = gt_cursor_all(writer->source, GT_TRACE_CATEGORIES);
    for (const gt_category_row *row; (row = gt_cursor_next(&rows));)
        *(uint32_t *)gt_map_put(&names, category_key(row->domain, row->category)) = row->name;
    return names;
}

static gt_sorter *sort_fields(gt_rank_writer *writer)
{
    gt_sorter *fields = gt_sorter_create(sizeof(keyed_field), 1, GT_SORTER_MEMORY / 2);
    gt_cursor rows = gt_cursor_all(writer->source, GT_TRACE_FIELDS);
    for (const gt_field_row *row; (row = gt_cursor_next(&rows));) {
        if (row->serial)
            gt_sorter_add(fields, &(keyed_field){(int64_t)row->serial, *row});
    }
    gt_sorter_rewind(fields);
    return fields;
}

/* Serials come in ascending order. Fields of a range whose beginning is missing are left out. */
static uint64_t move_fields(gt_sorter *from, int64_t serial, gt_sorter *to, int64_t start_ns)
{
    uint64_t count = 0;
    for (const keyed_field *field = gt_sorter_peek(from); field && field->key <= serial;
         field = gt_sorter_next(from))
        if (field->key == serial) {
            gt_sorter_add(to, &(keyed_field){start_ns, field->row});
            count++;
        }
    return count;
}

/* The fields lie in the order of their ranges, so that a reader of those never has to go back. */
static void write_rows(gt_rank_writer *writer, gt_sorter *ranges, gt_sorter *fields)
{
    uint64_t next = gt_share_rows(writer->share, GT_TIMELINE_FIELDS);
    for (const keyed_field *field = gt_sorter_first(fields); field;
         field = gt_sorter_next(fields)) {
        gt_field_row row = field->row;
        row.name = gt_rank_string(writer, row.name);
        row.text = gt_rank_string(writer, row.text);
        gt_share_add(writer->share, GT_TIMELINE_FIELDS, &row);
    }
    writer->row.ranges = (gt_extent){gt_share_rows(writer->share, GT_TIMELINE_RANGES), 0};
    for (const gt_range_row *range = gt_sorter_first(ranges); range;
         range = gt_sorter_next(ranges)) {
        gt_range_row row = *range;
        row.fields.first = row.fields.count ? next : 0;
        next += row.fields.count;
        gt_share_add(writer->share, GT_TIMELINE_RANGES, &row);
        writer->row.ranges.count++;
    }
}

/* What a payload says at the end of a range overrides what was said at its beginning. */
static void amend(gt_nvtx_row *event, const gt_nvtx_row *end)
{
    event->name = end->name ? end->name : event->name;
    event->category = end->category ? end->category : event->category;
    event->colour = end->colour ? end->colour : event->colour;
}

static gt_range_row begin_range(gt_rank_writer *writer, gt_map *labels, const gt_map *categories,
                                const gt_nvtx_row *event)
{
    const uint32_t *category =
        event->category ? gt_map_get(categories, category_key(event->domain, event->category))
                        : NULL;
    writer->row.events++;
    return (gt_range_row){.start_ns = gt_job_time(writer->job, writer->input, event->time_ns),
                          .thread = event->thread,
                          .name = gt_rank_string(writer, event->name),
                          .domain = gt_rank_string(writer, event->domain),
                          .label = label_of(writer, labels, event),
                          .style = event->action == GT_NVTX_PUSH    ? GT_RANGE_PUSH_POP
                                   : event->action == GT_NVTX_START ? GT_RANGE_START_END
                                                                    : GT_RANGE_MARK,
                          .category = event->category,
                          .category_name = category ? gt_rank_string(writer, *category) : 0,
                          .colour = event->colour};
}

void gt_rank_write_ranges(gt_rank_writer *writer)
{
    gt_sorter *ends = gt_sorter_create(sizeof(range_end), 2, GT_SORTER_MEMORY);
    gt_cursor events = gt_cursor_all(writer->source, GT_TRACE_NVTX);
    for (const gt_nvtx_row *event; (event = gt_cursor_next(&events));)
        gt_sorter_add(ends,
                      &(range_end){(int64_t)event->serial,
                                   event->action == GT_NVTX_POP || event->action == GT_NVTX_END,
                                   *event});

    gt_sorter *sorted = gt_sorter_create(sizeof(gt_range_row), 1, GT_SORTER_MEMORY);
    gt_sorter *fields = sort_fields(writer);
    gt_sorter *placed = gt_sorter_create(sizeof(keyed_field), 1, GT_SORTER_MEMORY / 2);
    gt_map labels = GT_MAP_OF(uint32_t), categories = read_categories(writer);
    for (const range_end *next = gt_sorter_first(ends); next;) {
        range_end first = *next;
        next = gt_sorter_next(ends);
        if (first.is_end)
            continue;
        bool has_end = first.event.action != GT_NVTX_MARK && next && next->serial == first.serial &&
                       next->is_end;
        if (has_end)
            amend(&first.event, &next->event);
        gt_range_row row = begin_range(writer, &labels, &categories, &first.event);
        row.fields.count = move_fields(fields, first.serial, placed, row.start_ns);
        if (row.style != GT_RANGE_MARK) {
            int64_t end_ns = has_end ? gt_job_time(writer->job, writer->input, next->event.time_ns)
                                     : last_known(writer, row.start_ns);
            row.duration_ns = gt_max(end_ns - row.start_ns, 0);
            row.ending = !has_end                           ? GT_ENDED_NEVER
                         : next->event.thread == row.thread ? GT_ENDED_HERE
                                                            : GT_ENDED_ON_OTHER_THREAD;
        }
        gt_sorter_add(sorted, &row);
    }
    gt_map_clear(&labels);
    gt_map_clear(&categories);
    gt_sorter_free(fields);
    gt_sorter_free(ends);
    write_rows(writer, sorted, placed);
    gt_sorter_free(sorted);
    gt_sorter_free(placed);
}
