/* Writes one rank's part of the timeline from its trace, once clocks and waits are known. */
#ifndef GT_MERGE_RANK_H
#define GT_MERGE_RANK_H

#include "merge/nccl.h"
#include "merge/traffic.h"
#include "util/intern.h"

/* The physical GPUs and the meters of a worker's ranks, collected rank by rank. */
typedef struct {
    gt_pool keys;
    GT_VECTOR(gt_job_device_row) rows;
    gt_sorter *busy;
    struct gt_job_meters *counters;
} gt_devices;

typedef struct {
    const gt_job *job;
    size_t input;
    gt_source *source;
    gt_share *share;
    gt_rank_row row;
    GT_VECTOR(gt_unknown_row) unknown; /* in order of start until the GPU's part is added */
    uint32_t *strings; /* the timeline's number for each of the trace's; 0 until used */
    size_t string_count, thread_count;
    uint32_t *stacks; /* the same for its stacks */
    size_t stack_count;
} gt_rank_writer;

/* `arrivals` stands at this input's first, and is left at the next one's. */
void gt_rank_write(const gt_job *job, size_t input, gt_sorter *arrivals, gt_nccl *nccl,
                   gt_devices *devices, gt_share *share);

gt_sorter *gt_busy_create(void);
struct gt_job_meters *gt_job_meters_create(void);

/* With all workers, after the last rank. Each device or counter is written by the first worker to
 * have it. They free what they are given; the second returns the devices' numbers in the job. */
void gt_job_meters_write(struct gt_job_meters *counters, gt_team *team, gt_share *share);
gt_numbering gt_devices_write(gt_devices *devices, gt_team *team, gt_share *share);

/* The parts of gt_rank_write. */
void gt_rank_describe_clock(gt_rank_writer *writer);
void gt_rank_write_calls(gt_rank_writer *writer, gt_sorter *arrivals);
void gt_rank_add_mpi_calls(gt_rank_writer *writer, gt_sorter *arrivals, gt_sorter *sorted);
void gt_rank_write_ranges(gt_rank_writer *writer);
void gt_rank_write_stacks(gt_rank_writer *writer);
void gt_rank_write_host(gt_rank_writer *writer);
void gt_rank_add_os_calls(gt_rank_writer *writer, gt_sorter *sorted);
void gt_rank_write_kernels(gt_rank_writer *writer);
void gt_rank_write_placement(gt_rank_writer *writer);
void gt_rank_write_metrics(gt_rank_writer *writer, gt_devices *devices);
void gt_rank_write_memory(gt_rank_writer *writer);
void gt_rank_write_work(gt_rank_writer *writer, gt_nccl *nccl, gt_devices *devices);

/* From the trace's terms to the timeline's; a thread's number stays, but is checked. */
gt_span gt_rank_span(const gt_rank_writer *writer, int64_t start_ns, int64_t duration_ns);
void gt_rank_call(gt_rank_writer *writer, gt_call_row *row, gt_span span, uint32_t thread,
                  uint32_t name, gt_cause cause);
void gt_rank_fold(gt_call_row *row, uint64_t count, int64_t duration_ns, int64_t pause_ns);
uint32_t gt_rank_string(gt_rank_writer *writer, uint32_t number);
uint32_t gt_rank_stack(const gt_rank_writer *writer, uint32_t stack);

#endif
