/* Small CUDA programs with a planted truth. The first argument picks one. */
#include "planted.cuh"

#include <cuda_profiler_api.h>
#include <signal.h>
#include <sys/resource.h>

/* 100 ms busy, 200 ms in `think`, then 100 ms in which two streams overlap. */
static void gap()
{
    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams)
        CHECK(cudaStreamCreate(&stream));
    spin_and_wait(100 * MS);
    work_on_host("think", 200 * MS);
    for (cudaStream_t stream : streams)
        spin(100 * MS, stream);
    CHECK(cudaDeviceSynchronize());
}

/* A host function holds the stream for 200 ms, with a kernel submitted behind it. */
static void queued()
{
    spin_and_wait(MS);
    CHECK(cudaLaunchHostFunc(
        0, [](void *) { work_on_host("callback", 200 * MS); }, nullptr));
    spin_and_wait(MS);
}

/* A parked worker launches, after the main thread has spent 200 ms in `load`. */
static void worker()
{
    spin_and_wait(MS);
    work_on_host("load", 200 * MS);
    std::thread(spin_and_wait, MS).join();
}

/* Each kind of copy with a size of its own, and getters that must not be traced. */
static void copies()
{
    static char host[8000];
    char *first, *second;
    CHECK(cudaMalloc(&first, sizeof host));
    CHECK(cudaMalloc(&second, sizeof host));
    CHECK(cudaMemset(first, 0, 1000));
    CHECK(cudaMemcpy(first, host, 2000, cudaMemcpyHostToDevice));
    CHECK(cudaMemcpy(second, first, 3000, cudaMemcpyDeviceToDevice));
    CHECK(cudaMemcpyAsync(host, second, 4000, cudaMemcpyDeviceToHost));
    CHECK(cudaStreamSynchronize(0));
    for (int i = 0, device; i < 1000; i++)
        CHECK(cudaGetDevice(&device));
    CHECK(cudaFree(first));
    CHECK(cudaFree(second));
}

static void driver()
{
    cudaFunction_t function;
    CHECK(cudaGetFuncBySymbol(&function, (const void *)planted::spin<int>));
    CUdeviceptr memory;
    CHECK(DRIVER(cuMemAlloc_v2)(&memory, 512));
    CHECK(DRIVER(cuMemsetD8_v2)(memory, 0, 512));
    long long ns = MS;
    void *arguments[] = {&ns};
    for (int i = 0; i < 3; i++)
        CHECK(DRIVER(cuLaunchKernel)(function, 1, 1, 1, 1, 1, 1, 0, 0, arguments, nullptr));
    CHECK(DRIVER(cuStreamSynchronize)(0));
}

/* Three kernels are captured, and the graph is launched five times. */
static void graph()
{
    cudaStream_t stream;
    cudaGraph_t captured;
    cudaGraphExec_t ready;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    for (int i = 0; i < 3; i++)
        spin(MS, stream);
    CHECK(cudaStreamEndCapture(stream, &captured));
    CHECK(cudaGraphInstantiate(&ready, captured, 0));
    for (int i = 0; i < 5; i++)
        CHECK(cudaGraphLaunch(ready, stream));
    CHECK(cudaStreamSynchronize(stream));
}

/* More records than CUPTI's buffers and our rings hold at once. */
static void many()
{
    for (int i = 0; i < 200000; i++)
        spin(0);
    CHECK(cudaDeviceSynchronize());
}

/* Ten kernels, time for them to be flushed, and then no chance to clean up. */
static void killed()
{
    for (int i = 0; i < 10; i++)
        spin_and_wait(MS);
    work_on_host("last words", 1000 * MS);
    raise(SIGKILL);
}

/* 300 kernels of 10 ms, with the next always submitted, until a kill. */
static void killed_while_busy()
{
    cudaEvent_t done[2];
    for (cudaEvent_t &event : done)
        CHECK(cudaEventCreate(&event));
    for (int i = 0; i <= 300; i++) {
        spin(10 * MS);
        CHECK(cudaEventRecord(done[i % 2]));
        CHECK(cudaEventSynchronize(done[(i + 1) % 2]));
    }
    raise(SIGKILL);
}

/* A kernel outlasts 20,000 short ones on another stream, and then the program. */
static void killed_behind_kernel()
{
    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams)
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    spin_and_wait(MS);
    spin(5000 * MS, streams[0]);
    for (int i = 0; i < 20000; i++) {
        spin(0, streams[1]);
        CHECK(cudaStreamSynchronize(streams[1]));
    }
    work_on_host("last words", 1000 * MS);
    raise(SIGKILL);
}

/* Ten kernels, and at once one that outlasts the program, all in one buffer of CUPTI's. Meanwhile
 * another thread's kernels leave what looks like a gap. */
static void hung()
{
    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams)
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    spin_and_wait(MS);
    for (int i = 0; i < 9; i++)
        spin(MS, streams[0]);
    spin(30000 * MS, streams[0]);
    std::thread([&] {
        for (int i = 0; i < 2; i++) {
            work_on_host("between", 300 * MS);
            spin(MS, streams[1]);
        }
    }).join();
    work_on_host("last words", 1000 * MS);
    raise(SIGKILL);
}

/* 300 kernels of 10 ms are submitted at once; the host crashes when 200 have run. */
static void crash_in_flight()
{
    cudaEvent_t most;
    CHECK(cudaEventCreate(&most));
    for (int i = 1; i <= 300; i++) {
        spin(10 * MS);
        if (i == 200)
            CHECK(cudaEventRecord(most));
    }
    CHECK(cudaEventSynchronize(most));
    raise(SIGSEGV);
}

/* A kernel outlasts far more short ones than are worth the memory. Prints the most memory, in kB,
 * that the process has gained. */
static void pile()
{
    cudaStream_t streams[2];
    for (cudaStream_t &stream : streams)
        CHECK(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking));
    spin_and_wait(MS);
    rusage before, after;
    getrusage(RUSAGE_SELF, &before);
    spin(60000 * MS, streams[0]);
    for (int i = 0; i < 1000000; i++)
        spin(0, streams[1]);
    CHECK(cudaStreamSynchronize(streams[1]));
    work_on_host("last words", 1000 * MS);
    getrusage(RUSAGE_SELF, &after);
    printf("%ld\n", after.ru_maxrss - before.ru_maxrss);
    fflush(stdout);
    raise(SIGKILL);
}

static void pile_after_capture()
{
    CHECK(cudaProfilerStart());
    spin_and_wait(MS);
    CHECK(cudaProfilerStop());
    work_on_host("pause", 2000 * MS);
    pile();
}

/* Three times: 5 kernels, and one of 100 ms that reaches into the range. In the range, 50 ms in
 * `think`, 10 kernels of 5 ms, and one of 20 ms that reaches out of it. */
static void ranges()
{
    for (int round = 0; round < 3; round++) {
        for (int i = 0; i < 5; i++)
            spin_and_wait(20 * MS);
        spin(100 * MS);
        CHECK(cudaProfilerStart());
        nvtxRangePushA("step");
        CHECK(cudaDeviceSynchronize());
        work_on_host("think", 50 * MS);
        for (int i = 0; i < 10; i++)
            spin_and_wait(5 * MS);
        spin(20 * MS);
        nvtxRangePop();
        CHECK(cudaProfilerStop());
    }
    CHECK(cudaDeviceSynchronize());
}

/* The profiler is started before anything else, and stopped long before the end. */
static void long_after()
{
    CHECK(cudaProfilerStart());
    for (int i = 0; i < 10; i++)
        spin_and_wait(MS);
    CHECK(cudaProfilerStop());
    for (int i = 0; i < 3000; i++)
        spin_and_wait(MS);
    printf("done\n");
}

/* The last kernel is still running at exit. */
static void unfinished()
{
    spin_and_wait(MS);
    spin(2000 * MS);
    work_on_host("last words", 100 * MS);
}

/* A kernel on either side of a reset, and another reset at the end. */
static void reset()
{
    for (int i = 0; i < 2; i++) {
        spin_and_wait(MS);
        CHECK(cudaDeviceReset());
    }
}

/* One kernel on each GPU that is visible. */
static void devices()
{
    int count;
    CHECK(cudaGetDeviceCount(&count));
    for (int device = 0; device < count; device++) {
        CHECK(cudaSetDevice(device));
        spin_and_wait(MS);
    }
    printf("%d\n", count);
}

int main(int argc, char **argv)
{
    static const planted_case cases[] = {{"gap", gap},
                                         {"queued", queued},
                                         {"worker", worker},
                                         {"copies", copies},
                                         {"driver", driver},
                                         {"graph", graph},
                                         {"many", many},
                                         {"unfinished", unfinished},
                                         {"killed", killed},
                                         {"devices", devices},
                                         {"reset", reset},
                                         {"hung", hung},
                                         {"crash_in_flight", crash_in_flight},
                                         {"pile", pile},
                                         {"pile_after_capture", pile_after_capture},
                                         {"ranges", ranges},
                                         {"long_after", long_after},
                                         {"killed_while_busy", killed_while_busy},
                                         {"killed_behind_kernel", killed_behind_kernel}};
    return run_case(cases, argc, argv);
}
