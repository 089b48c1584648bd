/* Samples the threads of one process, and notes when they are off their cores. The writer's main
 * thread only. Every function takes NULL for a sampler.
 *
 * Each thread has a perf event of its own. Events that threads inherit would need a buffer for each
 * core, in each rank. Where the kernel refuses them, wrap/collect/timer/ takes the samples. */
#ifndef GT_WRITER_SAMPLES_SAMPLER_H
#define GT_WRITER_SAMPLES_SAMPLER_H

#include "wrap/writer/process.h"

typedef struct gt_sampler gt_sampler;

/* NULL if neither was asked for. The process need not have a recording yet. */
gt_sampler *gt_sampler_start(gt_process *process, const gt_run *run);

void gt_sampler_drain(gt_sampler *sampler);

/* After the last drain. */
void gt_sampler_stop(gt_sampler *sampler);

/* When any process was last seen to start a thread, on CLOCK_MONOTONIC_RAW. */
int64_t gt_samplers_last_birth(void);

#endif
