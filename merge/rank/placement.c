/* Where a rank ran, and where its GPUs are, for the timeline. */
#include "merge/rank.h"
#include "util/cpus.h"

/* A script or a data loader beside the rank's own process may well be bound otherwise. */
static bool does_the_work(const gt_placement_row *row)
{
    return row->collectors & (GT_COLLECT_MPI | GT_COLLECT_CUDA);
}

typedef struct {
    gt_cpus all;
    bool is_unknown;
} union_of_sets;

static void join(const gt_rank_writer *writer, union_of_sets *sets, uint32_t text)
{
    gt_cpus set = gt_cpus_parse(gt_source_string(writer->source, text));
    sets->is_unknown = sets->is_unknown || !gt_cpus_count(&set);
    gt_cpus_join(&sets->all, &set);
}

static uint32_t text_of(const gt_rank_writer *writer, const union_of_sets *sets)
{
    char *text = gt_cpus_text(&sets->all);
    uint32_t number = sets->is_unknown ? 0 : gt_share_string(writer->share, text);
    free(text);
    return number;
}

static void write_own(const gt_rank_writer *writer, const gt_map *processes)
{
    bool has_worker = false;
    size_t position = 0;
    for (const gt_placement_row *row; (row = gt_map_next(processes, &position));)
        has_worker = has_worker || does_the_work(row);
    union_of_sets cpus = {0}, cores = {0}, nodes = {0};
    position = 0;
    for (const gt_placement_row *row; (row = gt_map_next(processes, &position));) {
        if (has_worker && !does_the_work(row))
            continue;
        join(writer, &cpus, row->cpus);
        join(writer, &cores, row->cores);
        join(writer, &nodes, row->nodes);
    }
    gt_share_add(writer->share, GT_PLACEMENTS,
                 &(gt_placement_row){writer->row.rank, .cpus = text_of(writer, &cpus),
                                     .cores = text_of(writer, &cores),
                                     .nodes = text_of(writer, &nodes)});
}

void gt_rank_write_placement(gt_rank_writer *writer)
{
    gt_map processes = GT_MAP_OF(gt_placement_row);
    gt_cursor rows = gt_cursor_all(writer->source, GT_PLACEMENTS);
    for (const gt_placement_row *row; (row = gt_cursor_next(&rows));) {
        if (row->gpu)
            gt_share_add(writer->share, GT_PLACEMENTS,
                         &(gt_placement_row){writer->row.rank,
                                             .gpu = gt_rank_string(writer, row->gpu),
                                             .cpus = gt_rank_string(writer, row->cpus),
                                             .nodes = gt_rank_string(writer, row->nodes)});
        else
            *(gt_placement_row *)gt_map_put(&processes, (uint32_t)row->pid) = *row;
    }
    if (processes.count)
        write_own(writer, &processes);
    gt_map_clear(&processes);
}
