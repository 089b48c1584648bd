/* What one trace has of NCCL, in order of time on its own clock. */
#ifndef GT_MERGE_NCCL_EVENTS_H
#define GT_MERGE_NCCL_EVENTS_H

#include "merge/job.h"
#include "util/nccl.h"

/* At the same time, they come in this order. */
typedef enum {
    GT_NCCL_CAPTURE_ENDS,
    GT_NCCL_CALLED,
    GT_NCCL_SKIPPED, /* calls that were only counted */
    GT_NCCL_LAUNCHED,
    GT_NCCL_REPLAYED /* a kernel of a graph, at its own start */
} gt_nccl_event_type;

typedef struct {
    int64_t row, start_ns, end_ns;
    uint32_t device, name;
} gt_nccl_kernel_run;

typedef struct {
    const gt_nccl_function *function;
    gt_nccl_payload payload;
    int64_t end_ns; /* GT_NEVER if it did not return */
    uint64_t count;
} gt_nccl_call;

typedef struct {
    int64_t time_ns, type;
    uint32_t thread;
    union {
        gt_nccl_call call;
        gt_nccl_kernel_run kernel;
    };
} gt_nccl_event;

/* A sorter of gt_nccl_event for the caller to free, or NULL if there is no NCCL call. */
gt_sorter *gt_nccl_read_events(const gt_input *input, gt_source *source);

#endif
