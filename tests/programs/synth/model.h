/* The job that gtsynth simulates, as docs/synthetic.md describes it.
 *
 * Times are true nanoseconds since rank 0 started, which is also how its clock counts. Each step
 * ends in an Allreduce, so within a step all times follow from the seed and the last entry to the
 * Allreduce before. That lets any process work out any rank without simulating the others. */
#ifndef GT_SYNTH_MODEL_H
#define GT_SYNTH_MODEL_H

#include "util/number.h"

#define GT_SYNTH_SLOW_RANGE "checkpoint"

enum { GT_SYNTH_AXES = 3, GT_SYNTH_FACES = 2 * GT_SYNTH_AXES };

typedef struct {
    int ranks, per_host, straggler;
    int grid[GT_SYNTH_AXES];
    int faces; /* two for each axis with more than one rank */
    int64_t steps, delay_ns;
    uint64_t seed;
    int64_t *origins; /* of each step and of the end: the last entry to the Allreduce before */
} gt_synth_job;

typedef struct {
    int64_t offset_ns, drift_ppb; /* against rank 0's clock */
    int64_t realtime_error_ns;
} gt_synth_clock;

typedef struct {
    gt_interval call, work;
} gt_synth_operation;

typedef struct {
    gt_interval whole, solve, slow, halo, residual; /* ranges; only the straggler has `slow` */
    gt_synth_operation stencil, pack, download, upload, norm;
    gt_interval solve_sync, norm_sync;
    gt_interval receives[GT_SYNTH_FACES], sends[GT_SYNTH_FACES], waitall, allreduce;
    int64_t wait_ns; /* in the last two */
} gt_synth_step;

/* What comes before the first step and after the last. The result is copied after all waits in
 * the steps and before any in MPI_Finalize, so reports count just the former. */
typedef struct {
    gt_interval recorded, init, sync, finalize;
    gt_synth_operation result;
} gt_synth_frame;

/* Given `ranks`, sets the grid, and the steps that come nearest to that many events. */
void gt_synth_shape(gt_synth_job *job, int64_t events);
int64_t gt_synth_events(const gt_synth_job *job);

/* From the step's origin to the next. Needs no origins. */
int64_t gt_synth_step_length(const gt_synth_job *job, int64_t step);

/* Turns `origins`, which hold the steps' lengths from their second item on, into times. */
void gt_synth_add_up_origins(gt_synth_job *job);

/* Faces 2a and 2a + 1 are the two ends of an axis. The grid is a torus. */
int gt_synth_neighbour(const gt_synth_job *job, int rank, int face);

gt_synth_step gt_synth_step_of(const gt_synth_job *job, int rank, int64_t step);
gt_synth_frame gt_synth_frame_of(const gt_synth_job *job, int rank);
gt_synth_clock gt_synth_clock_of(const gt_synth_job *job, int host);

#endif
