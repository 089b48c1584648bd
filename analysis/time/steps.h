/* A job's steps: those of a range, or those that its kernels and collectives show. */
#ifndef GT_ANALYSIS_TIME_STEPS_H
#define GT_ANALYSIS_TIME_STEPS_H

#include "analysis/window.h"

/* What comes this often repeats. */
enum { GT_REPEATS = 4 };

/* A kernel or MPI call that ends each step. Its `name` is 0 if nothing repeats. */
typedef struct {
    uint32_t name;
    bool on_gpu;
    int64_t count; /* on the rank that has most */
    int64_t every; /* how many of those make a step */
} gt_beat;

gt_beat gt_find_beat(const gt_query *query);

/* The same in parts, for a caller that goes through all ranks anyway: count each on any thread, add
 * them in order to a census that is all zero at first, and choose. The last two use one up. */
typedef struct {
    gt_map names;
} gt_census;
gt_census gt_census_of(const gt_query *query, const gt_rank_row *rank);
void gt_census_add(gt_census *all, gt_census *of_rank);
gt_beat gt_choose_beat(const gt_query *query, gt_census *all);

/* In order of time; unlike a window's, these may adjoin. The caller frees `items`. */
typedef GT_VECTOR(gt_interval) gt_steps;

/* The first begins at `first_ns`. There are none on a rank that hardly has the beat. */
gt_steps gt_steps_of_beat(const gt_query *query, const gt_rank_row *rank, gt_beat beat,
                          int64_t first_ns);

/* A range that begins within another of its name belongs to that. */
gt_steps gt_steps_of_range(const gt_query *query, const gt_rank_row *rank, uint32_t name);

/* The lower one of an even number; 0 of none. It reorders the values. */
int64_t gt_middle_of(int64_t *values, size_t count);

#endif
