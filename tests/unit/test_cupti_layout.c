/* What we read of CUPTI's older records lies in the same place in the header's newest. */
#include "tests/unit/unit.h"

#include "trace/model.h"
#include "wrap/collect/cupti_layout.h"

#define SIZE(type, field) sizeof(__typeof__(((type *)0)->field))
#define PLACE(ours, our_field, theirs, their_field)                                                \
    assert_int_equal(offsetof(ours, our_field), offsetof(theirs, their_field));                    \
    assert_int_equal(SIZE(ours, our_field), SIZE(theirs, their_field))
#define FIELD(ours, theirs, field) PLACE(gt_##ours##_activity, field, NEWEST_##theirs, field)
/* NOLINTNEXTLINE(bugprone-macro-parentheses): a member's name */
#define FIRST(ours, theirs, field) PLACE(gt_##ours##_activity, ours.field, NEWEST_##theirs, field)
#define WORK_BY(SAME, ours, theirs)                                                                \
    SAME(ours, theirs, start);                                                                     \
    SAME(ours, theirs, end);                                                                       \
    SAME(ours, theirs, correlationId);                                                             \
    SAME(ours, theirs, deviceId);                                                                  \
    SAME(ours, theirs, contextId);                                                                 \
    SAME(ours, theirs, streamId);                                                                  \
    SAME(ours, theirs, graphId)
#define WORK(ours, theirs) WORK_BY(FIELD, ours, theirs)
#define COPY(ours, theirs)                                                                         \
    WORK(ours, theirs);                                                                            \
    FIELD(ours, theirs, bytes);                                                                    \
    FIELD(ours, theirs, copyKind);                                                                 \
    FIELD(ours, theirs, srcKind);                                                                  \
    FIELD(ours, theirs, dstKind)

TEST(work_lies_where_we_read_it)
{
    WORK(kernel, Kernel);
    FIELD(kernel, Kernel, gridX);
    FIELD(kernel, Kernel, gridY);
    FIELD(kernel, Kernel, gridZ);
    FIELD(kernel, Kernel, blockX);
    FIELD(kernel, Kernel, blockY);
    FIELD(kernel, Kernel, blockZ);
    FIELD(kernel, Kernel, registersPerThread);
    FIELD(kernel, Kernel, staticSharedMemory);
    FIELD(kernel, Kernel, dynamicSharedMemory);
    FIELD(kernel, Kernel, sharedMemoryExecuted);
    FIELD(kernel, Kernel, clusterX);
    FIELD(kernel, Kernel, clusterY);
    FIELD(kernel, Kernel, clusterZ);
    FIELD(kernel, Kernel, maxActiveClusters);
    FIELD(kernel, Kernel, name);
    COPY(copy, Memcpy);
    COPY(peer_copy, MemcpyPtoP);
    WORK(fill, Memset);
    FIELD(fill, Memset, bytes);
    FIELD(fill, Memset, memoryKind);
    WORK_BY(FIRST, graph, GraphTrace);
}

TEST(the_rest_lies_where_we_read_it)
{
    FIELD(memory, Memory, timestamp);
    FIELD(memory, Memory, address);
    FIELD(memory, Memory, bytes);
    FIELD(memory, Memory, deviceId);
    FIELD(memory, Memory, memoryKind);
    FIELD(memory, Memory, memoryOperationType);
    FIELD(paging, UnifiedMemoryCounter, counterKind);
    FIELD(paging, UnifiedMemoryCounter, start);
    FIELD(paging, UnifiedMemoryCounter, end);
    FIELD(paging, UnifiedMemoryCounter, address);
    FIELD(paging, UnifiedMemoryCounter, value);
    FIELD(paging, UnifiedMemoryCounter, srcId);
    FIELD(paging, UnifiedMemoryCounter, dstId);
    FIELD(paging, UnifiedMemoryCounter, flags);
    FIRST(overhead, Overhead, overheadKind);
    FIRST(overhead, Overhead, objectKind);
    FIRST(overhead, Overhead, objectId.pt.threadId);
    FIRST(overhead, Overhead, start);
    FIRST(overhead, Overhead, end);
    FIELD(device, Device, id);
    FIELD(device, Device, name);
    FIELD(device, Device, uuid);
    FIELD(device, Device, isCudaVisible);
    FIELD(device, Device, isMigEnabled);
    FIELD(device, Device, migUuid);
    FIELD(device, Device, computeCapabilityMajor);
    FIELD(device, Device, computeCapabilityMinor);
    FIELD(device, Device, numMultiprocessors);
    FIELD(device, Device, maxWarpsPerMultiprocessor);
    FIELD(device, Device, maxBlocksPerMultiprocessor);
    FIELD(device, Device, maxRegistersPerMultiprocessor);
    FIELD(device, Device, maxSharedMemoryPerMultiprocessor);
    FIRST(context, Context, contextId);
    FIRST(context, Context, deviceId);
}

#define SPACE(name) assert_int_equal(GT_SPACE_##name, CUPTI_ACTIVITY_MEMORY_KIND_##name)
#define MOVED(ours, theirs)                                                                        \
    assert_int_equal(GT_MOVED_##ours, CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_##theirs)

TEST(numbers_in_a_trace_are_cuptis)
{
    SPACE(UNKNOWN);
    SPACE(PAGEABLE);
    SPACE(PINNED);
    SPACE(DEVICE);
    SPACE(ARRAY);
    SPACE(MANAGED);
    SPACE(DEVICE_STATIC);
    SPACE(MANAGED_STATIC);
    MOVED(UNKNOWN, UNKNOWN);
    MOVED(ON_REQUEST, USER);
    MOVED(ON_FAULT, COHERENCE);
    MOVED(AHEAD, PREFETCH);
    MOVED(EVICTED, EVICTION);
    MOVED(BY_COUNTERS, ACCESS_COUNTERS);
}

#define OVERHEAD(ours, theirs)                                                                     \
    assert_int_equal(GT_OVERHEAD_##ours, CUPTI_ACTIVITY_OVERHEAD_##theirs)
#define DEVICE_GRAPH(field)                                                                        \
    PLACE(gt_device_graph_activity, field, CUpti_ActivityDeviceGraphTrace, field)

TEST(what_older_headers_lack_is_nvidias)
{
#if CUPTI_API_VERSION >= 28 /* CUDA 12.9.1 */
    PLACE(gt_context_activity, parent, NEWEST_Context, parentContextId);
    PLACE(gt_context_activity, is_green, NEWEST_Context, isGreenContext);
    PLACE(gt_context_activity, multiprocessors, NEWEST_Context, numMultiprocessors);
    PLACE(gt_graph_activity, end_device, NEWEST_GraphTrace, endDeviceId);
    PLACE(gt_graph_activity, end_context, NEWEST_GraphTrace, endContextId);
    PLACE(gt_overhead_activity, details, NEWEST_Overhead, overheadData);
    DEVICE_GRAPH(start);
    DEVICE_GRAPH(end);
    DEVICE_GRAPH(deviceId);
    DEVICE_GRAPH(contextId);
    DEVICE_GRAPH(streamId);
    DEVICE_GRAPH(graphId);
    OVERHEAD(MODULE_LOADING, RUNTIME_TRIGGERED_MODULE_LOADING);
    OVERHEAD(FUNCTION_LOADING, LAZY_FUNCTION_LOADING);
    OVERHEAD(QUEUE_FULL, COMMAND_BUFFER_FULL);
    OVERHEAD(BUFFER_REQUEST, ACTIVITY_BUFFER_REQUEST);
    OVERHEAD(PAGING_SET_UP, UVM_ACTIVITY_INIT);
    assert_int_equal(GT_KIND_DEVICE_GRAPH, CUPTI_ACTIVITY_KIND_DEVICE_GRAPH_TRACE);
    assert_int_equal(GT_ATTRIBUTE_BUFFER_PER_THREAD,
                     CUPTI_ACTIVITY_ATTR_PER_THREAD_ACTIVITY_BUFFER);
#else
    skip();
#endif
}

int main(void)
{
    const struct CMUnitTest tests[] = {cmocka_unit_test(work_lies_where_we_read_it),
                                       cmocka_unit_test(the_rest_lies_where_we_read_it),
                                       cmocka_unit_test(numbers_in_a_trace_are_cuptis),
                                       cmocka_unit_test(what_older_headers_lack_is_nvidias)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
