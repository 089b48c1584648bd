/* The few parts into which bars and maps split a rank's time, and how a terminal shows them. */
#ifndef GT_ANALYSIS_PARTS_H
#define GT_ANALYSIS_PARTS_H

#include "analysis/time/summary.h"

/* In a job without GPU data they stand for the time outside MPI and within it. */
typedef enum {
    GT_PART_BUSY,
    GT_PART_COMM_WAIT,
    GT_PART_MPI_WAIT,
    GT_PART_REST,
    GT_PART_UNKNOWN,
    GT_PARTS
} gt_part;

typedef struct {
    int64_t ns[GT_PARTS];
} gt_split;

static inline int64_t gt_split_sum(gt_split split)
{
    int64_t sum_ns = 0;
    for (gt_part part = 0; part < GT_PARTS; part++)
        sum_ns += split.ns[part];
    return sum_ns;
}

gt_split gt_split_mpi(const gt_mpi_time *mpi, int64_t window_ns);

/* All zero if the line has no such data. */
gt_split gt_split_line(const gt_line *line, bool on_gpu);

const char *gt_part_name(gt_part part, bool on_gpu);

/* A legend leaves these out unless they occur. */
static inline bool gt_part_is_rare(gt_part part)
{
    return part == GT_PART_COMM_WAIT || part == GT_PART_UNKNOWN;
}

/* Prints that many of the part's character, as the terminal and the locale allow. */
void gt_print_part(gt_part part, int64_t cells);

/* Its entry in a legend. */
void gt_print_key(gt_part part, bool on_gpu);

#endif
