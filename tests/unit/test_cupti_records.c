/* CUPTI's records, built by hand in the header's newest versions, through the ring and the writer
 * to the rows of a trace. */
#include "tests/unit/own_writer.h"

#include "trace/source.h"
#include "util/file.h"
#include "wrap/collect/cupti_api.h"
#include "wrap/collect/cupti_calls.h"
#include "wrap/collect/cupti_records.h"

#include <limits.h>

gt_cupti_api gt_cupti = {.version = CUPTI_API_VERSION};

static gt_run run;
static gt_recording recording = {.run = &run, .demangled = GT_MAP_OF(uint32_t)};
static gt_process *process;
static gt_source *trace;
static void *loaded;
static char *path;

static int begin_trace(__attribute__((unused)) void **state)
{
    unlink(path);
    recording.sink = gt_sink_create_trace(path);
    recording.lost = recording.processes = 0;
    recording.gpu_records_missing = false;
    gt_process_join(process, &recording);
    process->correlation = 0;
    return !recording.sink;
}

static void end_trace(void)
{
    gt_calls_close_folds();
    gt_process_look(process);
    gt_process_take_definitions(process);
    gt_process_drain(process);
    assert_true(gt_sink_commit(recording.sink) && gt_sink_close(recording.sink));
    gt_map_clear(&recording.demangled);
    trace = gt_source_open(path);
    assert_non_null(trace);
}

static int close_trace(__attribute__((unused)) void **state)
{
    gt_source_close(trace);
    trace = NULL;
    return 0;
}

/* There must be that many. They last until the next call. */
static const void *rows(gt_table table, size_t expected)
{
    size_t count = 0;
    if (!trace)
        end_trace();
    free(loaded);
    loaded = gt_source_load(trace, table, &count);
    assert_int_equal(count, expected);
    return loaded;
}

#define GIVE(type, activity_kind, ...)                                                             \
    gt_cupti_translate(                                                                            \
        (const CUpti_Activity *)&(type){.kind = CUPTI_ACTIVITY_KIND_##activity_kind, __VA_ARGS__})
#define KERNEL(...) GIVE(NEWEST_Kernel, CONCURRENT_KERNEL, __VA_ARGS__)

#define assert_text(number, text) assert_string_equal(gt_source_string(trace, number), text)

/* The row's fields on the left have the values on the right. */
#define LIST(...) __VA_ARGS__
#define EXPECT(fields, values)                                                                     \
    do {                                                                                           \
        const uint64_t found[] = {LIST fields}, wanted[] = {LIST values};                          \
        _Static_assert(sizeof found == sizeof wanted, "a value for each field");                   \
        for (size_t field = 0; field < GT_COUNT(found); field++)                                   \
            assert_int_equal(found[field], wanted[field]);                                         \
    } while (0)

TEST(kernel_keeps_its_shape_and_name)
{
    KERNEL(.start = 1000, .end = 1250, .correlationId = 7, .deviceId = 1, .contextId = 2,
           .streamId = 13, .gridX = 100000, .gridY = 3, .gridZ = 5, .blockX = 32, .blockY = 8,
           .blockZ = 4, .registersPerThread = 40, .staticSharedMemory = 512,
           .dynamicSharedMemory = 200000, .name = "_Z5saxpyPfi");
    const gt_gpu_row *row = rows(GT_TRACE_GPU, 1);
    gt_gpu_detail shape = row->detail;
    EXPECT((row->kind, row->start_ns, row->duration_ns), (GT_GPU_KERNEL, 1000, 250));
    EXPECT((row->correlation, row->device, row->context, row->stream), (7, 1, 2, 13));
    EXPECT((shape.grid_x, shape.grid_y, shape.grid_z), (100000, 3, 5));
    EXPECT((shape.block_x, shape.block_y, shape.block_z), (32, 8, 4));
    EXPECT((shape.registers, shape.static_shared, shape.dynamic_shared), (40, 512, 200000));
    assert_text(row->symbol, "_Z5saxpyPfi");
    assert_memory_equal(gt_source_string(trace, row->name), "saxpy(float", strlen("saxpy(float"));
    rows(GT_TRACE_HOLES, 0);
}

TEST(names_of_any_length_and_bytes)
{
    static char four_kb[4096 + 1], endless[2 * GT_TEXT_LIMIT];
    memset(four_kb, 'k', sizeof four_kb - 1);
    memset(endless, 'e', sizeof endless - 1);
    const char *names[] = {four_kb, endless, NULL, "\"quoted\",\t\n"};
    for (size_t i = 0; i < GT_COUNT(names); i++)
        KERNEL(.start = 1000 + i, .end = 2000, .name = names[i]);
    const gt_gpu_row *row = rows(GT_TRACE_GPU, 4);
    assert_text(row[0].name, four_kb);
    memcpy(endless + GT_TEXT_LIMIT - 3, "...", 4);
    assert_text(row[1].name, endless);
    assert_text(row[2].name, "");
    assert_text(row[3].name, names[3]);
}

TEST(work_without_times_is_lost_from_its_launch_on)
{
    KERNEL(.correlationId = 1, .name = "no times");
    KERNEL(.correlationId = 2, .end = 5000, .name = "no start");
    GIVE(NEWEST_Memcpy, MEMCPY, .correlationId = 3, .start = 5000);
    KERNEL(.correlationId = 4, .start = 6000, .end = 6000, .name = "instant");
    const gt_gpu_row *work = rows(GT_TRACE_GPU, 1);
    assert_text(work->name, "instant");
    const gt_hole_row *hole = rows(GT_TRACE_HOLES, 3);
    for (size_t i = 0; i < 3; i++)
        EXPECT((hole[i].count, hole[i].correlation, hole[i].duration_ns), (1, i + 1, 0));
    EXPECT((recording.lost, recording.gpu_records_missing), (3, true));
}

TEST(synchronisation_is_not_work)
{
    for (int type = CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_EVENT_SYNCHRONIZE;
         type <= CUPTI_ACTIVITY_SYNCHRONIZATION_TYPE_CONTEXT_SYNCHRONIZE; type++)
        GIVE(NEWEST_Synchronization, SYNCHRONIZATION, .type = type, .start = 1000, .end = 9000);
    rows(GT_TRACE_GPU, 0);
    rows(GT_TRACE_HOLES, 0);
}

TEST(copies_and_fills)
{
    const uint64_t large = UINT64_C(5) << 30;
    GIVE(NEWEST_Memcpy, MEMCPY, .start = 1000, .end = 1001, .bytes = 4,
         .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_DTOH, .srcKind = CUPTI_ACTIVITY_MEMORY_KIND_DEVICE,
         .dstKind = CUPTI_ACTIVITY_MEMORY_KIND_PAGEABLE);
    GIVE(NEWEST_MemcpyPtoP, MEMCPY2, .start = 2000, .end = 2500, .bytes = large, .deviceId = 1,
         .contextId = 2, .streamId = 3, .correlationId = 4, .srcDeviceId = 5, .srcContextId = 6,
         .dstDeviceId = 7, .dstContextId = 8, .copyKind = CUPTI_ACTIVITY_MEMCPY_KIND_PTOP);
    GIVE(NEWEST_Memset, MEMSET, .start = 3000, .end = 3001, .bytes = 64, .value = 255,
         .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_MANAGED);
    GIVE(NEWEST_Memcpy, MEMCPY, .start = 4000, .end = 4001, .copyKind = 200, .srcKind = 200);
    const gt_gpu_row *copy = rows(GT_TRACE_GPU, 4), *peer = copy + 1, *fill = copy + 2;
    const gt_gpu_row *future = copy + 3;
    assert_text(copy->name, "[CUDA memcpy Device-to-Host]");
    EXPECT((copy->kind, copy->bytes, copy->detail.source, copy->detail.target),
           (GT_GPU_COPY, 4, GT_SPACE_DEVICE, GT_SPACE_PAGEABLE));
    assert_text(peer->name, "[CUDA memcpy Peer-to-Peer]");
    EXPECT((peer->kind, peer->bytes, peer->duration_ns), (GT_GPU_COPY, large, 500));
    EXPECT((peer->device, peer->context, peer->stream, peer->correlation), (1, 2, 3, 4));
    assert_text(fill->name, "[CUDA memset]");
    EXPECT((fill->kind, fill->bytes, fill->detail.target), (GT_GPU_MEMSET, 64, GT_SPACE_MANAGED));
    assert_text(future->name, "[CUDA memcpy Unknown]");
    assert_int_equal(future->detail.source, GT_SPACE_UNKNOWN);
}

#define PAGING(counter, ...)                                                                       \
    GIVE(NEWEST_UnifiedMemoryCounter, UNIFIED_MEMORY_COUNTER,                                      \
         .counterKind = CUPTI_ACTIVITY_UNIFIED_MEMORY_COUNTER_KIND_##counter, __VA_ARGS__)

/* A CPU fault has the program counter for its value, and a fault's flags are the kind of access. */
TEST(paging)
{
    const uint32_t write = CUPTI_ACTIVITY_UNIFIED_MEMORY_ACCESS_TYPE_WRITE;
    PAGING(BYTES_TRANSFER_HTOD, .start = 1000, .end = 1100, .address = 0x7000, .value = 4096,
           .dstId = 2, .flags = CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_USER);
    PAGING(BYTES_TRANSFER_DTOH, .start = 2000, .end = 2200, .address = 0x8000, .value = 8192,
           .srcId = 3, .flags = CUPTI_ACTIVITY_UNIFIED_MEMORY_MIGRATION_CAUSE_COHERENCE);
    PAGING(CPU_PAGE_FAULT_COUNT, .start = 3000, .address = 0x9000, .value = 0x401000,
           .flags = write);
    PAGING(GPU_PAGE_FAULT, .start = 4000, .end = 4400, .address = 0xa000, .value = 17, .srcId = 1,
           .flags = write);
    PAGING(THRASHING, .start = 5000, .end = 5500);
    static const gt_paging_row planted[] = {
        {1000, 100, 0x7000, 4096, 2, .kind = GT_PAGING_TO_DEVICE, GT_MOVED_ON_REQUEST},
        {2000, 200, 0x8000, 8192, 3, .kind = GT_PAGING_TO_HOST, GT_MOVED_ON_FAULT},
        {3000, 0, 0x9000, 1, 0, .kind = GT_PAGING_CPU_FAULT},
        {4000, 400, 0xa000, 17, 1, .kind = GT_PAGING_GPU_FAULT}};
    const gt_paging_row *row = rows(GT_PAGING, GT_COUNT(planted));
    for (const gt_paging_row *is = planted; is < planted + GT_COUNT(planted); is++, row++) {
        EXPECT((row->kind, row->reason, row->device), (is->kind, is->reason, is->device));
        EXPECT((row->start_ns, row->duration_ns, row->address, row->amount),
               (is->start_ns, is->duration_ns, is->address, is->amount));
    }
    rows(GT_TRACE_GPU, 0);
}

#define MEMORY(operation, space, ...)                                                              \
    GIVE(NEWEST_Memory, MEMORY2, .memoryKind = CUPTI_ACTIVITY_MEMORY_KIND_##space,                 \
         .memoryOperationType = CUPTI_ACTIVITY_MEMORY_OPERATION_TYPE_##operation, __VA_ARGS__)

TEST(allocations)
{
    MEMORY(ALLOCATION, DEVICE, .timestamp = 1000, .address = 0x7000, .bytes = 256, .deviceId = 2);
    MEMORY(RELEASE, PINNED, .timestamp = 2000, .address = 0x8000, .bytes = 512, .deviceId = 2);
    const gt_allocation_row *made = rows(GT_ALLOCATIONS, 2), *freed = made + 1;
    EXPECT((made->time_ns, made->address, made->bytes), (1000, 0x7000, 256));
    EXPECT((made->space, made->device, made->is_free), (GT_SPACE_DEVICE, 2, false));
    EXPECT((freed->space, freed->device, freed->is_free), (GT_SPACE_PINNED, 0, true));
}

/* The numbers are ours: CUPTI would be asked for the name of each. */
enum { LAUNCH = 1, GRAPH_LAUNCH, BEGIN_CAPTURE, END_CAPTURE, STREAM_QUERY, EVENT_QUERY, GETTER };
static const char *const call_names[] = {NULL,
                                         "cudaLaunchKernel_v7000",
                                         "cudaGraphLaunch_v10000",
                                         "cudaStreamBeginCapture_v10000",
                                         "cudaStreamEndCapture_v10000",
                                         "cudaStreamQuery_v3020",
                                         "cudaEventQuery_v3020",
                                         "cudaGetDevice_v3020"};

#define CALL(id, ...) GIVE(CUpti_ActivityAPI, RUNTIME, .cbid = id, __VA_ARGS__)

/* It takes 100 ns. */
static void call(uint32_t id, uint32_t thread, uint64_t start, cudaError_t result)
{
    CALL(id, .threadId = thread, .start = start, .end = start + 100, .returnValue = result);
}

TEST(anything_else_without_times_is_counted)
{
    CALL(LAUNCH, .end = 1000);
    PAGING(BYTES_TRANSFER_HTOD, .end = 1000);
    MEMORY(ALLOCATION, DEVICE, .bytes = 1);
    rows(GT_TRACE_CUDA_CALLS, 0);
    rows(GT_PAGING, 0);
    rows(GT_ALLOCATIONS, 0);
    EXPECT((recording.lost, recording.gpu_records_missing), (3, true));
}

TEST(every_node_of_a_graph_is_kept_and_tied_to_the_launch)
{
    enum { NODES = 50 };
    for (uint32_t node = 0; node < NODES; node++) {
        if (node == NODES / 2)
            CALL(GRAPH_LAUNCH, .start = 500, .end = 600, .correlationId = 9);
        KERNEL(.start = 1000, .end = 2000, .streamId = node, .correlationId = 9, .graphId = 4);
    }
    GIVE(NEWEST_GraphTrace, GRAPH_TRACE, .start = 3000, .end = 3700, .graphId = 5);
    const gt_gpu_row *row = rows(GT_TRACE_GPU, NODES + 1);
    for (uint32_t node = 0; node < NODES; node++, row++)
        EXPECT((row->stream, row->correlation, row->detail.graph), (node, 9, 4));
    EXPECT((row->kind, row->duration_ns, row->detail.graph), (GT_GPU_GRAPH, 700, 5));
    const gt_cuda_call_row *launch = rows(GT_TRACE_CUDA_CALLS, 1);
    assert_text(launch->name, "cudaGraphLaunch_v10000");
    EXPECT((launch->kind, launch->correlation, launch->submits), (GT_CUDA_LAUNCH, 9, true));
}

/* Each kernel's record comes after the next call's. */
TEST(correlations_count_on_where_cuptis_wrap_around)
{
    enum { LAUNCHES = 12 };
    const uint64_t first = 3000000000, step = UINT64_C(1) << 30;
    for (uint64_t i = 0; i <= LAUNCHES; i++) {
        if (i < LAUNCHES)
            CALL(LAUNCH, .start = 1000 + i, .end = 2000,
                 .correlationId = (uint32_t)(first + i * step));
        if (i)
            KERNEL(.start = 3000 + i, .end = 4000,
                   .correlationId = (uint32_t)(first + (i - 1) * step));
    }
    const gt_cuda_call_row *launch = rows(GT_TRACE_CUDA_CALLS, LAUNCHES);
    for (uint64_t i = 0; i < LAUNCHES; i++)
        assert_int_equal(launch[i].correlation, first + i * step);
    const gt_gpu_row *kernel = rows(GT_TRACE_GPU, LAUNCHES);
    for (uint64_t i = 0; i < LAUNCHES; i++)
        assert_int_equal(kernel[i].correlation, first + i * step);
}

/* In each step the process has one more context. */
TEST(graph_that_begins_on_the_host_is_on_no_gpu_of_its_own)
{
    gt_graph_activity hollow = {{CUPTI_ACTIVITY_KIND_GRAPH_TRACE, .start = 1000, .end = 2000,
                                 .deviceId = INT_MAX, .contextId = INT_MAX},
                                INT_MAX,
                                INT_MAX};
    for (uint32_t step = 0; step < 3; step++) {
        if (step)
            GIVE(NEWEST_Context, CONTEXT, .contextId = 10 + step, .deviceId = 2 + step);
        hollow.graph.correlationId = step + 1;
        gt_cupti_translate((const CUpti_Activity *)&hollow);
    }
    hollow.end_device = 4;
    hollow.end_context = 12;
    gt_cupti.version = GT_CUPTI_12_9;
    gt_cupti_translate((const CUpti_Activity *)&hollow);
    gt_cupti.version = CUPTI_API_VERSION;
    const gt_gpu_row *row = rows(GT_TRACE_GPU, 2);
    EXPECT((row[0].device, row[0].context, row[1].device, row[1].context), (3, 11, 4, 12));
    const gt_hole_row *hole = rows(GT_TRACE_HOLES, 2);
    EXPECT((hole[0].correlation, hole[1].correlation), (1, 3));
}

TEST(launches_submit_nothing_during_capture_or_when_they_fail)
{
    static const struct {
        uint32_t id, thread;
        cudaError_t result;
        bool submits;
    } calls[] = {{LAUNCH, 1, cudaSuccess, true},
                 {LAUNCH, 1, cudaErrorInvalidConfiguration, false},
                 {BEGIN_CAPTURE, 1, cudaErrorStreamCaptureUnsupported, false},
                 {LAUNCH, 1, cudaSuccess, true},
                 {BEGIN_CAPTURE, 1, cudaSuccess, false},
                 {LAUNCH, 1, cudaSuccess, false},
                 {LAUNCH, 2, cudaSuccess, true},
                 {BEGIN_CAPTURE, 1, cudaSuccess, false},
                 {END_CAPTURE, 1, cudaSuccess, false},
                 {GRAPH_LAUNCH, 1, cudaSuccess, false},
                 {END_CAPTURE, 1, cudaErrorStreamCaptureInvalidated, false},
                 {GRAPH_LAUNCH, 1, cudaSuccess, true}};
    for (size_t i = 0; i < GT_COUNT(calls); i++)
        call(calls[i].id, calls[i].thread, 1000 * (i + 1), calls[i].result);
    const gt_cuda_call_row *row = rows(GT_TRACE_CUDA_CALLS, GT_COUNT(calls));
    for (size_t i = 0; i < GT_COUNT(calls); i++)
        EXPECT((row[i].submits, row[i].result), (calls[i].submits, calls[i].result));
}

static int by_start(const void *a, const void *b)
{
    return (int)(((const gt_cuda_call_row *)a)->start_ns - ((const gt_cuda_call_row *)b)->start_ns);
}

/* Neither a getter nor another thread's call ends a fold. */
TEST(failed_queries_fold_by_thread_and_name)
{
    for (uint64_t start = 1000; start <= 1000000; start += 1000) {
        call(STREAM_QUERY, 1, start, cudaErrorNotReady);
        call(EVENT_QUERY, 1, start + 200, cudaErrorNotReady);
        call(EVENT_QUERY, 1, start + 400, cudaErrorNotReady);
        call(GETTER, 1, start + 600, cudaSuccess);
        if (start == 5000 || start == 15000 || start == 16000)
            call(STREAM_QUERY, 2, start, cudaErrorNotReady);
        if (start == 17000)
            call(STREAM_QUERY, 2, start, cudaSuccess);
    }
    call(EVENT_QUERY, 1, 1001000, cudaSuccess);
    call(EVENT_QUERY, 1, 1002000, cudaErrorNotReady);
    const gt_cuda_call_row *row = rows(GT_TRACE_CUDA_CALLS, 6);
    qsort(loaded, 6, sizeof *row, by_start);
    assert_text(row[0].name, "cudaStreamQuery");
    EXPECT((row[0].polls, row[0].start_ns, row[0].duration_ns), (1000, 1000, 999100));
    assert_text(row[1].name, "cudaEventQuery");
    EXPECT((row[1].polls, row[1].start_ns, row[1].duration_ns), (2000, 1200, 999300));
    /* Of its two pauses, only the one of 2 us or more is the program's own work. */
    EXPECT((row[2].polls, row[2].duration_ns, row[2].pause_ns), (3, 11100, 9900));
    EXPECT((row[3].polls, row[3].start_ns, row[3].result), (0, 17000, cudaSuccess));
    EXPECT((row[4].polls, row[4].start_ns, row[4].result), (0, 1001000, cudaSuccess));
    EXPECT((row[5].polls, row[5].start_ns, row[5].result), (0, 1002000, cudaErrorNotReady));
}

static int attach_and_learn(__attribute__((unused)) void **state)
{
    process = attach();
    for (uint32_t id = LAUNCH; id < GT_COUNT(call_names); id++)
        gt_calls_learn(false, id, call_names[id]);
    return 0;
}

#define TRACED(test) cmocka_unit_test_setup_teardown(test, begin_trace, close_trace)

int main(void)
{
    path = gt_draft_path("cupti_records");
    gt_remove_on_exit(path);
    const struct CMUnitTest tests[] = {
        TRACED(kernel_keeps_its_shape_and_name),
        TRACED(names_of_any_length_and_bytes),
        TRACED(work_without_times_is_lost_from_its_launch_on),
        TRACED(synchronisation_is_not_work),
        TRACED(copies_and_fills),
        TRACED(paging),
        TRACED(allocations),
        TRACED(anything_else_without_times_is_counted),
        TRACED(every_node_of_a_graph_is_kept_and_tied_to_the_launch),
        TRACED(correlations_count_on_where_cuptis_wrap_around),
        TRACED(graph_that_begins_on_the_host_is_on_no_gpu_of_its_own),
        TRACED(launches_submit_nothing_during_capture_or_when_they_fail),
        TRACED(failed_queries_fold_by_thread_and_name)};
    return cmocka_run_group_tests(tests, attach_and_learn, NULL);
}
