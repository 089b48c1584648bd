/* CUPTI's records, as far as we read them.
 *
 * Each toolkit has newer versions of these, which only add fields at the end. So the versions of
 * CUDA 12.0 serve for whichever CUPTI of CUDA 12 or 13 is loaded, and any of their headers builds
 * this. The unit tests compare them with the newest that the header has. */
#ifndef GT_COLLECT_CUPTI_LAYOUT_H
#define GT_COLLECT_CUPTI_LAYOUT_H

#include <cupti.h>

typedef CUpti_ActivityKernel9 gt_kernel_activity;
typedef CUpti_ActivityMemcpy5 gt_copy_activity;
typedef CUpti_ActivityMemcpyPtoP4 gt_peer_copy_activity;
typedef CUpti_ActivityMemset4 gt_fill_activity;
typedef CUpti_ActivityMemory3 gt_memory_activity;
typedef CUpti_ActivityUnifiedMemoryCounter2 gt_paging_activity;
typedef CUpti_ActivityDevice4 gt_device_activity;

/* Versions of the interface, by their toolkit. */
enum { GT_CUPTI_12_4 = 22, GT_CUPTI_12_9 = 27, GT_CUPTI_13_1 = 130100 };

/* In these three, what follows the first member is read only from that version on. */
typedef struct {
    CUpti_ActivityGraphTrace graph;
    uint32_t end_device, end_context; /* 12.9 */
} gt_graph_activity;

typedef struct {
    CUpti_ActivityOverhead overhead;
    uint32_t correlation;
    void *details; /* 12.9; ours to free */
} gt_overhead_activity;

typedef struct {
    CUpti_ActivityContext context;
    uint32_t parent; /* 12.4 */
    uint8_t is_green;
    uint16_t multiprocessors;
} gt_context_activity;

/* For the device and context of a graph's first or last node, if that runs on the host. */
enum { GT_ON_THE_HOST = INT32_MAX };

/* From CUDA 12.8 on. */
typedef struct {
    CUpti_ActivityKind kind;
    uint32_t deviceId;
    uint64_t start, end;
    uint32_t graphId, launcherGraphId, deviceLaunchMode, contextId;
    uint64_t streamId;
} gt_device_graph_activity;

/* Values that older headers lack. */
enum {
    GT_OVERHEAD_MODULE_LOADING = 4 << 16,
    GT_OVERHEAD_FUNCTION_LOADING = 5 << 16,
    GT_OVERHEAD_QUEUE_FULL = 6 << 16,
    GT_OVERHEAD_BUFFER_REQUEST = 7 << 16,
    GT_OVERHEAD_PAGING_SET_UP = 8 << 16,
    GT_KIND_DEVICE_GRAPH = 53,
    GT_ATTRIBUTE_BUFFER_PER_THREAD = 9
};

#endif
