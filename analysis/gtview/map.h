/* The ranks x time map: how each stretch of each rank's time splits into the gt_parts. */
#ifndef GT_GTVIEW_MAP_H
#define GT_GTVIEW_MAP_H

#include "analysis/blame/blame.h"
#include "analysis/parts.h"

/* A row is one line of the summary or, where there are too many, a band of them. */
typedef struct {
    gt_interval stretch;
    bool is_phase, on_gpu;
    gt_summary summary;
    bool borrows_summary;
    gt_totals totals;
    char *headline;
    size_t rows, columns;
    size_t band;     /* the most lines that a row stands for */
    gt_split *cells; /* row after row */
} gt_time_map;

typedef struct {
    size_t rows, columns, cells;
    bool picks; /* of each band the line that is least like the rest, since a mean would hide it */
} gt_map_limits;

/* What the caller has for the stretch already, or NULL. Not with `picks`. */
typedef struct {
    gt_blame *blame;
    const gt_summary *summary;
} gt_map_givens;

/* `stretch` is the job's `window` or its repeating phase. */
gt_time_map gt_time_map_measure(const gt_query *query, gt_interval window, gt_interval stretch,
                                gt_map_limits most, gt_map_givens given);
void gt_time_map_free(gt_time_map *map);

/* A cell in `steps` of its height, which add up to less where not all was recorded. */
void gt_cell_shares(const gt_time_map *map, size_t row, size_t column, int steps,
                    int shares[GT_PARTS]);

/* Such as 3, 3:1 for one of its GPUs, or 0-31. */
gt_label gt_row_label(const gt_time_map *map, size_t row);

/* Whether a legend needs it; and one for time that was not captured, or that --range leaves out. */
bool gt_map_shows(const gt_time_map *map, gt_part part);
bool gt_map_has_blanks(const gt_time_map *map);

#define GT_BLANK_NAME "not counted"

#endif
