/* Walks the GPU's operations as Nsight Systems lists them: migrations of unified memory are
 * copies, and a graph that was traced whole is left out. */
#ifndef GT_GTSTATS_CUDA_OPERATIONS_H
#define GT_GTSTATS_CUDA_OPERATIONS_H

#include "analysis/gtstats/cuda/names.h"

/* Which to walk. */
enum { GT_KERNELS = 1 << GT_GPU_KERNEL, GT_MEMORY_WORK = 1 << GT_GPU_COPY | 1 << GT_GPU_MEMSET };

/* Caveats that the NVTX projections share, so that each is said once. */
#define GT_GRAPHS_LEFT_OUT                                                                         \
    "kernels and copies within CUDA graphs were not recorded, and are left out; "                  \
    "gtwrap --cuda-graph-trace node records them"
#define GT_LAUNCHES_UNTIED                                                                         \
    "this timeline does not tie kernels to their launch calls; merge the traces again"

#define GT_KERNEL_ARGS (GT_ARG_NVTX_NAME | GT_ARG_BASE | GT_ARG_MANGLED)

/* It may be copied: its texts last as long as the report runs. */
typedef struct {
    gt_work_row work; /* a migration has no correlation, context, stream or call */
    const char *name; /* as the report's arguments want it */
    int64_t device;   /* its row in the timeline, or GT_UNKNOWN */
    int32_t rank, ordinal;
    int32_t pid, tid; /* that submitted it, if its call is known */
} gt_operation;

typedef void gt_operation_visitor(void *context, const gt_operation *operation);

/* Of all chosen ranks, in no set order. */
void gt_walk_operations(const gt_request *request, unsigned kinds, gt_operation_visitor *visit,
                        void *context);

/* The same in parts, for gather.c. */
typedef struct {
    const gt_request *request;
    unsigned kinds;
    gt_operation_visitor *visit;
    void *context;
    gt_namer *namer;
    const gt_rank_row *rank;
    const gt_rank_parts *parts;
    bool has_whole_graphs;
} gt_operation_walk;

/* Without `:nvtx-name`, for each row of the rank's work that counts. */
void gt_walk_work_row(gt_operation_walk *at, const gt_work_row *work);

/* The migrations, and with `:nvtx-name` the work. */
void gt_walk_rest_of_rank(gt_operation_walk *at);

void gt_tell_of_whole_graphs(const gt_operation_walk *at);

/* The four times of a kernel's launch. */
typedef struct {
    int64_t total_ns, call_ns, kernel_ns;
    int64_t queue_ns; /* negative if the kernel began before its call returned */
} gt_launch_times;

/* False, with a caveat, if the operation's call is not known. */
bool gt_time_launch(const gt_request *request, const gt_work_row *work, gt_launch_times *times);

/* A grid's or block's three sizes in one cell's text; empty if they were not recorded. */
gt_label gt_label_shape(int64_t x, int64_t y, int64_t z);

/* CUPTI's own id, without the number that tells a rank's processes apart. */
static inline gt_cell gt_correlation(uint64_t correlation)
{
    return gt_number_if(correlation != 0, (uint32_t)correlation);
}

/* Bytes a second. */
gt_cell gt_throughput(int64_t bytes, int64_t duration_ns);

#endif
