#include "analysis/gtview/map.h"

#include "analysis/headline.h"
#include "util/parallel.h"
#include "util/progress.h"

#include <math.h>

enum { FEWEST_COLUMNS = 16 };

/* One line's sweep, which only goes forward. */
typedef struct {
    const gt_time_map *map;
    gt_split *row;
    size_t column;
    int64_t column_end_ns;
    gt_split before; /* of the MPI time so far */
    int64_t swept_ns;
} brush;

/* Also for the row after the last. */
static size_t first_line_of(const gt_time_map *map, size_t row)
{
    return row * map->summary.lines.count / map->rows;
}

static int64_t column_start(const gt_time_map *map, size_t column)
{
    return map->stretch.from_ns +
           gt_scale(gt_length(map->stretch), (int64_t)column, (int64_t)map->columns);
}

/* Spreads `ns` evenly over `when`. */
static void paint(brush *with, gt_interval when, gt_part part, int64_t ns)
{
    while (when.from_ns >= with->column_end_ns && with->column + 1 < with->map->columns)
        with->column_end_ns = column_start(with->map, ++with->column + 1);
    size_t column = with->column;
    int64_t done_ns = 0;
    for (int64_t end_ns = with->column_end_ns;
         end_ns < when.to_ns && column + 1 < with->map->columns;
         end_ns = column_start(with->map, ++column + 1)) {
        int64_t until_ns = gt_scale(ns, end_ns - when.from_ns, gt_length(when));
        with->row[column].ns[part] += until_ns - done_ns;
        done_ns = until_ns;
    }
    with->row[column].ns[part] += ns - done_ns;
}

static void paint_piece(void *with, const gt_piece *piece)
{
    gt_part part = piece->state == GT_GPU_AWAITS       ? GT_PART_COMM_WAIT
                   : piece->state == GT_GPU_IS_UNKNOWN ? GT_PART_UNKNOWN
                   : piece->state != GT_GPU_IDLES      ? GT_PART_BUSY
                   : piece->cause == GT_CAUSE_MPI_WAIT ? GT_PART_MPI_WAIT
                                                       : GT_PART_REST;
    paint(with, (gt_interval){piece->from_ns, piece->to_ns}, part, piece->to_ns - piece->from_ns);
}

static void paint_mpi(void *context, gt_interval stretch, const gt_mpi_time *so_far)
{
    brush *with = context;
    with->swept_ns += gt_length(stretch);
    gt_split now = gt_split_mpi(so_far, with->swept_ns);
    for (gt_part part = 0; part < GT_PARTS; part++)
        if (now.ns[part] != with->before.ns[part])
            paint(with, stretch, part, now.ns[part] - with->before.ns[part]);
    with->before = now;
}

static void paint_line(const gt_query *query, const gt_time_map *map, size_t row,
                       const gt_line *line)
{
    brush with = {map, map->cells + row * map->columns, .column_end_ns = column_start(map, 1)};
    gt_window window = gt_rank_window(query, line->rank, map->stretch);
    gt_gpu_visitor visitor = {.piece = paint_piece, .context = &with};
    if (line->has_gpu)
        gt_visit_gpu(query, line->rank, &line->gpu, &window, &visitor);
    else if (!map->on_gpu && line->rank->mpi_state != GT_MPI_NOT_RECORDED)
        gt_measure_mpi(query, line->rank, &window,
                       &(gt_mpi_visitor){.context = &with, .stretch = paint_mpi});
    free(window.items);
}

typedef struct {
    const gt_query *query;
    const gt_time_map *map;
} canvas;

static void paint_row(void *context, size_t row, void *result)
{
    (void)result;
    const canvas *on = context;
    for (size_t i = first_line_of(on->map, row); i < first_line_of(on->map, row + 1); i++) {
        paint_line(on->query, on->map, row, &on->map->summary.lines.items[i]);
        gt_progress_add(1);
    }
}

static gt_split sum_of_lines(const gt_time_map *map)
{
    gt_split sum = {0};
    for (size_t i = 0; i < map->summary.lines.count; i++) {
        gt_split own = gt_split_line(&map->summary.lines.items[i], map->on_gpu);
        for (gt_part part = 0; part < GT_PARTS; part++)
            sum.ns[part] += own.ns[part];
    }
    return sum;
}

static double oddness(const gt_time_map *map, const gt_line *line, const gt_split *all)
{
    gt_split own = gt_split_line(line, map->on_gpu);
    double distance = 0;
    for (gt_part part = 0; part < GT_PARTS; part++) {
        distance +=
            fabs((double)own.ns[part] - (double)all->ns[part] / (double)map->summary.lines.count);
    }
    return gt_split_sum(own) ? distance : -1;
}

/* Leaves one line in the summary for each row. */
static void pick_lines(gt_time_map *map)
{
    gt_split all = sum_of_lines(map);
    gt_line *lines = map->summary.lines.items;
    for (size_t row = 0; row < map->rows; row++) {
        size_t odd = first_line_of(map, row);
        for (size_t i = odd + 1; i < first_line_of(map, row + 1); i++)
            odd = oddness(map, &lines[i], &all) > oddness(map, &lines[odd], &all) ? i : odd;
        gt_line picked = lines[odd];
        lines[odd] = lines[row];
        lines[row] = picked;
    }
    for (; map->summary.lines.count > map->rows; map->summary.lines.count--)
        free(lines[map->summary.lines.count - 1].gpu_time.causes.items);
}

gt_time_map gt_time_map_measure(const gt_query *query, gt_interval window, gt_interval stretch,
                                gt_map_limits most, gt_map_givens given)
{
    gt_time_map map = {{gt_max(stretch.from_ns, query->limits.from_ns),
                        gt_min(stretch.to_ns, query->limits.to_ns)},
                       .is_phase = gt_length(stretch) < gt_length(window),
                       .summary = given.summary ? *given.summary
                                                : gt_summarise(query, stretch, GT_LEADS_OF_CODE),
                       .borrows_summary = given.summary != NULL};
    map.stretch.to_ns = gt_max(map.stretch.to_ns, map.stretch.from_ns + 1);
    map.totals = gt_add_up(&map.summary);
    map.on_gpu = map.totals.gpus > 0;
    map.headline = gt_headline(query, stretch, &map.totals, map.is_phase, given.blame);
    map.rows = (size_t)gt_min((int64_t)map.summary.lines.count, (int64_t)most.rows);
    map.band = (map.summary.lines.count + map.rows - 1) / map.rows;
    if (most.picks)
        pick_lines(&map);
    map.columns = (size_t)gt_min(
        gt_clamp((int64_t)(most.cells / map.rows), FEWEST_COLUMNS, (int64_t)most.columns),
        gt_length(map.stretch));
    map.cells = gt_alloc(map.rows * map.columns, sizeof *map.cells);
    gt_progress_begin("drawing the map", map.summary.lines.count);
    gt_parallel_run(&(gt_parallel){map.rows, paint_row, .context = &(canvas){query, &map}});
    gt_progress_end();
    return map;
}

void gt_time_map_free(gt_time_map *map)
{
    if (!map->borrows_summary)
        gt_summary_free(&map->summary);
    free(map->totals.causes.items);
    free(map->headline);
    free(map->cells);
}

/* The boundaries are rounded rather than the shares, so a full cell stays full. */
void gt_cell_shares(const gt_time_map *map, size_t row, size_t column, int steps,
                    int shares[GT_PARTS])
{
    double height_ns = (double)(column_start(map, column + 1) - column_start(map, column)) *
                       (double)(first_line_of(map, row + 1) - first_line_of(map, row));
    int64_t sum_ns = 0, below = 0;
    for (gt_part part = 0; part < GT_PARTS; part++) {
        sum_ns += map->cells[row * map->columns + column].ns[part];
        int64_t boundary = gt_clamp(llround((double)sum_ns * steps / height_ns), below, steps);
        shares[part] = (int)(boundary - below);
        below = boundary;
    }
}

gt_label gt_row_label(const gt_time_map *map, size_t row)
{
    const gt_line *first = &map->summary.lines.items[first_line_of(map, row)],
                  *last = &map->summary.lines.items[first_line_of(map, row + 1) - 1];
    gt_label label;
    if (first->rank != last->rank)
        snprintf(label.text, sizeof label.text, "%d-%d", first->rank->rank, last->rank->rank);
    else if (first == last && first->rank->gpus.count > 1)
        snprintf(label.text, sizeof label.text, "%d:%d", first->rank->rank, first->gpu.ordinal);
    else
        snprintf(label.text, sizeof label.text, "%d", first->rank->rank);
    return label;
}

bool gt_map_shows(const gt_time_map *map, gt_part part)
{
    return !gt_part_is_rare(part) || sum_of_lines(map).ns[part] > 0;
}

bool gt_map_has_blanks(const gt_time_map *map)
{
    for (size_t i = 0; i < map->summary.lines.count; i++)
        if (gt_split_sum(gt_split_line(&map->summary.lines.items[i], map->on_gpu)) <
            gt_length(map->stretch) - gt_length(map->stretch) / 100)
            return true;
    return false;
}
