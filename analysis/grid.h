/* The aligned formats, which must see every row before they print one. For printer.c. */
#ifndef GT_ANALYSIS_GRID_H
#define GT_ANALYSIS_GRID_H

#include "analysis/bytes.h"
#include "analysis/printer.h"
#include "analysis/spool.h"

/* A row's texts stand back to back, each with its NUL. */
typedef struct {
    size_t position;
    int64_t weight;
    gt_bytes texts;
} gt_grid_row;

typedef struct {
    size_t width; /* 0 if it is not shown */
    bool has_values;
} gt_grid_column;

typedef struct {
    bool for_people; /* with units, cut to the page; otherwise boxed, whole and exact */
    const gt_heading *headings;
    char **titles;
    size_t count;
    const char *spare, *optional; /* see printer.h; may be NULL */
    size_t offered, shown;
    /* Where people get only the heaviest rows: those that may yet be among them. */
    GT_VECTOR(gt_grid_row) rivals;
    int64_t least_weight;
    /* The rows that will be shown: first those in `batches` of the spool, then `texts`. */
    gt_grid_column *columns;
    gt_spool spool;
    GT_VECTOR(gt_extent) batches;
    gt_bytes texts;
} gt_grid;

void gt_grid_add(gt_grid *grid, const gt_cell *cells);

/* Also frees the rows. */
void gt_grid_print(gt_grid *grid);

#endif
