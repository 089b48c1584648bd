/* A rank's stacks for the timeline, with the names that the trace has for their locations. */
#include "merge/rank.h"

uint32_t gt_rank_stack(const gt_rank_writer *writer, uint32_t stack)
{
    return stack ? writer->stacks[stack - 1] : 0;
}

typedef struct {
    gt_location_row *locations;
    gt_frame_row *frames;
    size_t location_count, frame_count;
    gt_extent *named; /* each location's frames */
} code_names;

static code_names load_names(const gt_rank_writer *writer)
{
    code_names names = {0};
    names.locations = gt_source_load(writer->source, GT_TRACE_LOCATIONS, &names.location_count);
    names.frames = gt_source_load(writer->source, GT_TRACE_FRAMES, &names.frame_count);
    names.named = gt_alloc(names.location_count, sizeof *names.named);
    for (size_t i = 0; i < names.frame_count; i++) {
        gt_extent *own = &names.named[names.frames[i].location];
        if (own->first + own->count != i)
            *own = (gt_extent){i, 0};
        own->count++;
    }
    return names;
}

static uint32_t add_frames(gt_rank_writer *writer, const code_names *names, gt_raw_stack_row raw)
{
    size_t location = raw.location;
    gt_extent named = names->named[location];
    gt_stack_row row = {.offset = names->locations[location].offset,
                        .caller = gt_rank_stack(writer, raw.caller),
                        .module = gt_rank_string(writer, names->locations[location].module)};
    for (size_t i = 0; !i || i < named.count; i++) {
        gt_frame_row frame = named.count ? names->frames[named.first + i] : (gt_frame_row){0};
        row.function = gt_rank_string(writer, frame.function);
        row.file = gt_rank_string(writer, frame.file);
        row.line = frame.line;
        row.is_inlined = i > 0;
        gt_share_add(writer->share, GT_TIMELINE_STACKS, &row);
        row.caller = (uint32_t)++writer->row.stacks.count;
    }
    return row.caller;
}

void gt_rank_write_stacks(gt_rank_writer *writer)
{
    code_names names = load_names(writer);
    writer->row.stacks.first = gt_share_rows(writer->share, GT_TIMELINE_STACKS);
    writer->stacks = gt_alloc(gt_source_rows(writer->source, GT_TRACE_STACKS), sizeof(uint32_t));
    gt_cursor rows = gt_cursor_all(writer->source, GT_TRACE_STACKS);
    for (const gt_raw_stack_row *raw; (raw = gt_cursor_next(&rows)); writer->stack_count++)
        writer->stacks[writer->stack_count] = add_frames(writer, &names, *raw);
    free(names.locations);
    free(names.frames);
    free(names.named);
}
