/* One small program for each feature of CUDA, with a planted truth. The first argument picks one.
 */
#include "planted.cuh"

#include <malloc.h>
#include <string>
#include <vector>

static const size_t MIB = 1 << 20;

/* What cudaMemsetAsync becomes under --default-stream per-thread. */
extern "C" cudaError_t cudaMemsetAsync_ptsz(void *, int, size_t, cudaStream_t);

/* Thread i of 3 gives its own default stream a memset of i bytes and i kernels of 100 ms. */
static void threads()
{
    char *memory;
    CHECK(cudaMalloc(&memory, 64));
    spin_and_wait(0);
    std::vector<std::thread> all;
    for (int i = 1; i <= 3; i++)
        all.emplace_back([=] {
            CHECK(cudaMemsetAsync_ptsz(memory + 8 * i, 0, i, 0));
            for (int k = 0; k < i; k++)
                spin(100 * MS, cudaStreamPerThread);
            CHECK(cudaStreamSynchronize(cudaStreamPerThread));
        });
    for (std::thread &one : all)
        one.join();
}

/* Two contexts of the program's own, each with a kernel from a thread of its own, and a copy of
 * 3,000 bytes from one to the other. */
static void contexts()
{
    CUresult cuCtxCreate_v2(CUcontext *, unsigned, CUdevice);
    CUcontext made[2];
    CUdeviceptr memory[2];
    CHECK(DRIVER(cuInit)(0));
    for (int i = 0; i < 2; i++)
        std::thread([&] {
            CHECK(DRIVER(cuCtxCreate_v2)(&made[i], 0, 0));
            CHECK(DRIVER(cuMemAlloc_v2)(&memory[i], 3000));
            spin_and_wait(10 * MS);
        }).join();
    CHECK(DRIVER(cuCtxSetCurrent)(made[0]));
    CHECK(DRIVER(cuMemcpyPeer)(memory[1], made[1], memory[0], made[0], 3000));
    for (CUcontext context : made) {
        CHECK(DRIVER(cuCtxSetCurrent)(context));
        CHECK(cudaDeviceSynchronize());
        CHECK(DRIVER(cuCtxDestroy_v2)(context));
    }
}

/* A kernel in the primary context, and one in a green context of it. */
static void green()
{
    spin_and_wait(MS);
#if CUDA_VERSION >= 12050
    unsigned multiprocessors = 8;
    cudaStream_t stream = green_stream(multiprocessors);
    spin(MS, stream);
    CHECK(cudaStreamSynchronize(stream));
#endif
}

/* 5,000 bytes from the first GPU to the last, which may be the same. Prints how many there are. */
static void peers()
{
    int count;
    char *memory[2];
    CHECK(cudaGetDeviceCount(&count));
    for (int i = 0; i < 2; i++) {
        CHECK(cudaSetDevice(i * (count - 1)));
        CHECK(cudaMalloc(&memory[i], 5000));
    }
    CHECK(cudaMemcpyPeer(memory[1], count - 1, memory[0], 0, 5000));
    CHECK(cudaDeviceSynchronize());
    printf("%d\n", count);
}

/* A copy from each kind of memory, with a size of its own. */
static void spaces()
{
    static char pageable[8000];
    char *pinned, *device, *managed;
    CHECK(cudaMallocHost(&pinned, sizeof pageable));
    CHECK(cudaMalloc(&device, sizeof pageable));
    CHECK(cudaMallocManaged(&managed, sizeof pageable));
    CHECK(cudaMemcpy(device, pageable, 1000, cudaMemcpyDefault));
    CHECK(cudaMemcpy(device, pinned, 2000, cudaMemcpyDefault));
    CHECK(cudaMemcpy(pinned, device, 3000, cudaMemcpyDefault));
    CHECK(cudaMemcpy(managed, device, 4000, cudaMemcpyDefault));
    CHECK(cudaMemset(device, 0, 5000));
    CHECK(cudaDeviceSynchronize());
}

/* On the device 1 and 2 MiB; the first is freed; 4 MiB from the pool, for a while. Then 8 MiB that
 * are pinned, and 16 MiB that are managed and freed. */
static void allocations()
{
    char *first, *second, *pooled, *pinned, *managed;
    CHECK(cudaMalloc(&first, MIB));
    CHECK(cudaMalloc(&second, 2 * MIB));
    CHECK(cudaFree(first));
    CHECK(cudaMallocAsync(&pooled, 4 * MIB, 0));
    CHECK(cudaMemsetAsync(pooled, 0, 4 * MIB));
    CHECK(cudaFreeAsync(pooled, 0));
    CHECK(cudaMallocHost(&pinned, 8 * MIB));
    CHECK(cudaMallocManaged(&managed, 16 * MIB));
    CHECK(cudaFree(managed));
    spin_and_wait(MS);
}

__global__ void shaped(int *out)
{
    __shared__ int fixed[64];
    fixed[threadIdx.x] = blockIdx.x;
    __syncthreads();
    if (out)
        *out = fixed[63 - threadIdx.x];
}

/* A plain, a cooperative and an extended launch, each of a shape of its own. */
static void launches()
{
    int *out = nullptr;
    void *arguments[] = {&out};
    shaped<<<dim3(2, 3, 4), dim3(5, 6, 7), 1000>>>(out);
    CHECK(cudaLaunchCooperativeKernel((const void *)shaped, dim3(8), dim3(64), arguments));
    cudaLaunchAttribute priority = {};
    priority.id = cudaLaunchAttributePriority;
    cudaLaunchConfig_t config = {dim3(9), dim3(32), 2000, nullptr, &priority, 1};
    CHECK(cudaLaunchKernelEx(&config, shaped, out));
    CHECK(cudaDeviceSynchronize());
}

static void hold(cudaStream_t stream)
{
    CHECK(cudaLaunchHostFunc(
        stream, [](void *) { work_on_host("callback", 200 * MS); }, nullptr));
}

/* Between two kernels of 50 ms, a stream and then the host wait 200 ms each for an event. */
static void waits()
{
    cudaStream_t first, second;
    cudaEvent_t event;
    CHECK(cudaStreamCreate(&first));
    CHECK(cudaStreamCreate(&second));
    CHECK(cudaEventCreate(&event));
    spin_and_wait(50 * MS);
    hold(first);
    CHECK(cudaEventRecord(event, first));
    CHECK(cudaEventSynchronize(event));
    hold(first);
    CHECK(cudaEventRecord(event, first));
    CHECK(cudaStreamWaitEvent(second, event));
    spin(50 * MS, second);
    CHECK(cudaStreamSynchronize(second));
}

/* Two kinds of query in turn, for as long as a kernel of 3 s runs. Prints how many of each. */
static void polls()
{
    cudaEvent_t done;
    CHECK(cudaEventCreate(&done));
    spin(1500 * MS);
    CHECK(cudaEventRecord(done));
    long long count = 0;
    for (bool is_ready = false; !is_ready; count++)
        is_ready = (cudaStreamQuery(0) == cudaSuccess) & (cudaEventQuery(done) == cudaSuccess);
    printf("%lld\n", count);
}

/* Between two kernels, the driver compiles a long one from PTX. Prints how long that took. */
static void jit()
{
    std::string text = ".version 7.0\n.target sm_75\n.address_size 64\n"
                       ".visible .entry compiled(.param .u64 out) {\n"
                       ".reg .u64 a; .reg .u32 x; ld.param.u64 a, [out]; mov.u32 x, %tid.x;\n";
    for (int i = 0; i < 5000; i++)
        text += "mad.lo.u32 x, x, x, " + std::to_string(i) + ";\n";
    text += "st.global.u32 [a], x; ret; }";
    int *out;
    void *arguments[] = {&out};
    CUmodule module;
    CUfunction function;
    CHECK(cudaMalloc(&out, sizeof *out));
    spin_and_wait(MS);
    long long start = now_ns();
    CHECK(DRIVER(cuModuleLoadData)(&module, text.c_str()));
    printf("%lld\n", now_ns() - start);
    CHECK(DRIVER(cuModuleGetFunction)(&function, module, "compiled"));
    CHECK(DRIVER(cuLaunchKernel)(function, 1, 1, 1, 1, 1, 1, 0, 0, arguments, nullptr));
    CHECK(cudaDeviceSynchronize());
}

/* The runtime loads a kernel at its first launch. */
static void lazy()
{
    spin_and_wait(MS);
    shaped<<<1, 64>>>(nullptr);
    CHECK(cudaDeviceSynchronize());
}

/* Ten kernels of 20 ms, and no wait for them. */
static void no_sync()
{
    for (int i = 0; i < 10; i++)
        spin(20 * MS);
}

/* One kernel, and then a library that may end the program. */
static void plug_in()
{
    spin_and_wait(MS);
    CHECK(!dlopen("./quit.so", RTLD_NOW));
}

__global__ void touch(char *pages)
{
    pages[(size_t)blockIdx.x * 4096]++;
}

/* 8 MiB go to the GPU by its faults, come back by the host's in `read`, and go again by a
 * prefetch. Prints how long `read` took. */
static void paging()
{
    const size_t size = 8 * MIB;
    char *pages;
    CHECK(cudaMallocManaged(&pages, size));
    memset(pages, 1, size);
    touch<<<size / 4096, 1>>>(pages);
    CHECK(cudaDeviceSynchronize());
    nvtxRangePushA("read");
    long long start = now_ns();
    for (size_t at = 0; at < size; at += 4096)
        CHECK(((volatile char *)pages)[at] != 2);
    long long took = now_ns() - start;
    nvtxRangePop();
#if CUDART_VERSION >= 13000
    CHECK(cudaMemPrefetchAsync(pages, size, {cudaMemLocationTypeDevice, 0}, 0));
#else
    CHECK(cudaMemPrefetchAsync(pages, size, 0));
#endif
    touch<<<size / 4096, 1>>>(pages);
    CHECK(cudaDeviceSynchronize());
    printf("%lld\n", took);
}

template <typename Build> static cudaGraphExec_t capture(Build build, unsigned flags)
{
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    CHECK(cudaStreamBeginCapture(cudaStreamPerThread, cudaStreamCaptureModeGlobal));
    build(cudaStreamPerThread);
    CHECK(cudaStreamEndCapture(cudaStreamPerThread, &graph));
    CHECK(cudaGraphInstantiateWithFlags(&ready, graph, flags));
    CHECK(cudaGraphUpload(ready, 0));
    return ready;
}

/* Two launches of a graph in which the host takes 200 ms between kernels of 50 ms. */
static void hollow_graph()
{
    cudaGraphExec_t graph = capture(
        [](cudaStream_t stream) {
            spin(50 * MS, stream);
            hold(stream);
            spin(50 * MS, stream);
        },
        0);
    for (int i = 0; i < 2; i++)
        CHECK(cudaGraphLaunch(graph, 0));
    CHECK(cudaDeviceSynchronize());
}

/* Graphs that begin on the host, around a kernel of 1 ms; the second ends there too. */
static void host_first()
{
    for (int last = 0; last < 2; last++) {
        auto build = [=](cudaStream_t stream) {
            cudaHostFn_t pass = [](void *) {};
            CHECK(cudaLaunchHostFunc(stream, pass, nullptr));
            spin(MS, stream);
            if (last)
                CHECK(cudaLaunchHostFunc(stream, pass, nullptr));
        };
        CHECK(cudaGraphLaunch(capture(build, 0), 0));
    }
    spin_and_wait(MS);
}

/* Launches outrun the GPU. Prints by how many bytes the heap grows in the second of two rounds. */
static void full_queue()
{
    long long used[2];
    for (long long &bytes : used) {
        for (int i = 0; i < 40000; i++)
            spin(MS / 100);
        CHECK(cudaDeviceSynchronize());
        work_on_host("flush", 300 * MS);
        bytes = mallinfo2().uordblks + mallinfo2().hblkhd;
    }
    printf("%lld\n", used[1] - used[0]);
}

__global__ void launcher(cudaGraphExec_t graph)
{
    cudaGraphLaunch(graph, cudaStreamGraphTailLaunch);
}

/* A graph's kernel launches another graph, of 100 ms; then comes a kernel of 10 ms. */
static void device_graph()
{
    const unsigned flags = cudaGraphInstantiateFlagDeviceLaunch;
    cudaGraphExec_t inner = capture([](cudaStream_t stream) { spin(100 * MS, stream); }, flags);
    cudaGraphExec_t outer =
        capture([=](cudaStream_t stream) { launcher<<<1, 1, 0, stream>>>(inner); }, flags);
    CHECK(cudaGraphLaunch(outer, 0));
    spin_and_wait(10 * MS);
}

int main(int argc, char **argv)
{
    static const planted_case cases[] = {{"threads", threads},
                                         {"contexts", contexts},
                                         {"green", green},
                                         {"peers", peers},
                                         {"spaces", spaces},
                                         {"allocations", allocations},
                                         {"launches", launches},
                                         {"waits", waits},
                                         {"polls", polls},
                                         {"jit", jit},
                                         {"lazy", lazy},
                                         {"no_sync", no_sync},
                                         {"plug_in", plug_in},
                                         {"paging", paging},
                                         {"hollow_graph", hollow_graph},
                                         {"host_first", host_first},
                                         {"full_queue", full_queue},
                                         {"device_graph", device_graph}};
    return run_case(cases, argc, argv);
}
