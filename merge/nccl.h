/* Matches NCCL's kernels across ranks, by the NVTX ranges of the calls that launched them.
 * The passes are declared in the order in which they run. See docs/cuda.md. */
#ifndef GT_MERGE_NCCL_H
#define GT_MERGE_NCCL_H

#include "merge/nccl/members.h"
#include "merge/share.h"

/* CUPTI maps each GPU's clock onto the host's, and a miss this small may be its doing. */
#define GT_GPU_CLOCK_SLACK_NS (50 * GT_US)

enum { GT_NO_KERNEL = -1 };

/* The `series` of a communicator other than those of messages. */
enum { GT_NCCL_COLLECTIVES = -1, GT_NCCL_REPLAYS = -2 };

/* One member's part in a collective, or one end of a message. Times are on the input's clock. */
typedef struct {
    int64_t comm, series, position; /* a message's series is its sender above its receiver */
    int64_t input;
    int64_t kernel;           /* a row of the trace's `gpu`, or GT_NO_KERNEL */
    int64_t start_ns, end_ns; /* of the kernel */
    int64_t bytes;
    uint32_t function;        /* in gt_nccl_functions */
    int32_t rank, size, peer; /* on the communicator, or -1; `peer` may be the root */
} gt_nccl_part;

enum { GT_NCCL_PART_KEY = 4, GT_NCCL_PLACE_KEY = 3 };

static inline const gt_nccl_function *gt_nccl_function_in(const gt_nccl_part *part)
{
    return &gt_nccl_functions[part->function];
}

/* For one part of a kernel, the last partner's kernel started at `until_ns`, in job time. */
typedef struct {
    int64_t input, kernel;
    int64_t worker; /* that found it, so that a kernel's come in the order of their parts */
    int64_t until_ns;
    int64_t earliest_ns, latest_ns; /* where `until_ns` could really be */
    int32_t late_rank;
    bool is_matched, error_is_unknown;
} gt_nccl_arrival;

/* All zero is empty, and stays so in a job without NCCL. */
typedef struct {
    gt_nccl_members members;
    gt_sorter *parts, *arrivals;
} gt_nccl;

void gt_nccl_extract(gt_nccl *nccl, const gt_job *job, size_t input, gt_source *source);

/* After the last input: puts the parts of each operation together, with one worker. All workers
 * call this and the next three. */
void gt_nccl_gather(gt_nccl *nccl, const gt_job *job);

/* Kernels are taken to have ended `slack_ns` later than they say. */
void gt_nccl_bound_clocks(gt_nccl *nccl, const gt_job *job, int64_t slack_ns,
                          gt_sorter *precedences);

/* Once the clocks are solved. Adds to the timeline's blocked calls. */
void gt_nccl_find_blocked(const gt_nccl *nccl, const gt_job *job, gt_share *share);

/* Adds to the timeline's collectives. */
void gt_nccl_find_waits(gt_nccl *nccl, const gt_job *job, gt_share *share);

/* Gives its wait to the row made from that kernel, if it was matched. Ask in ascending order. */
void gt_nccl_set_wait(gt_nccl *nccl, size_t input, uint64_t kernel, gt_work_row *row);

void gt_nccl_free(gt_nccl *nccl);

#endif
