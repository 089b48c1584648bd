/* Kernels with a planted limit to their occupancy or speed, and launches that are hard to replay.
 */
#include "planted.cuh"

#include <signal.h>
#include <unistd.h>
#include <vector>

template <typename T> static T *zeros(size_t count)
{
    T *values;
    CHECK(cudaMalloc(&values, count * sizeof(T)));
    CHECK(cudaMemset(values, 0, count * sizeof(T)));
    return values;
}

static void finish()
{
    CHECK(cudaGetLastError());
    CHECK(cudaDeviceSynchronize());
}

__global__ void by_registers(float *values, int rounds)
{
    float held[80];
#pragma unroll
    for (int i = 0; i < 80; i++)
        held[i] = values[i * 32 + threadIdx.x];
#pragma unroll 1
    for (int round = 0; round < rounds; round++)
#pragma unroll
        for (int i = 0; i < 80; i++)
            held[i] = held[i] * held[(i + 1) % 80] + 1;
#pragma unroll
    for (int i = 0; i < 80; i++)
        values[i * 32 + threadIdx.x] = held[i];
}

#define THROUGH(tile)                                                                              \
    tile[threadIdx.x] = values[threadIdx.x];                                                       \
    __syncthreads();                                                                               \
    values[threadIdx.x] = tile[blockDim.x - 1 - threadIdx.x]

__global__ void by_shared(float *values)
{
    __shared__ float tile[10000];
    THROUGH(tile);
}

#define WITH_DYNAMIC_TILE(name)                                                                    \
    __global__ void name(float *values)                                                            \
    {                                                                                              \
        extern __shared__ float dynamic_tile[];                                                    \
        THROUGH(dynamic_tile);                                                                     \
    }
WITH_DYNAMIC_TILE(by_opt_in)
WITH_DYNAMIC_TILE(by_carveout)
WITH_DYNAMIC_TILE(by_blocks)
WITH_DYNAMIC_TILE(by_warps)
WITH_DYNAMIC_TILE(in_clusters)
WITH_DYNAMIC_TILE(in_graph)

static void launch_in_clusters(float *values)
{
    int has_clusters = 0;
    CHECK(cudaDeviceGetAttribute(&has_clusters, cudaDevAttrClusterLaunch, 0));
    cudaLaunchAttribute cluster = {};
    cluster.id = cudaLaunchAttributeClusterDimension;
    cluster.val.clusterDim = {8, 1, 1};
    cudaLaunchConfig_t config = {4096, 64, 256, 0, &cluster, 1};
    if (has_clusters)
        CHECK(cudaLaunchKernelEx(&config, in_clusters, values));
}

template <typename Launch> static cudaGraphExec_t run_as_graph(Launch launch)
{
    cudaStream_t stream;
    cudaGraph_t graph;
    cudaGraphExec_t runnable;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch(stream);
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&runnable, graph, 0));
    CHECK(cudaGraphLaunch(runnable, stream));
    finish();
    return runnable;
}

static void occupancy()
{
    float *values = zeros<float>(4096);
    CHECK(cudaFuncSetAttribute(by_opt_in, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000));
    CHECK(cudaFuncSetAttribute(by_carveout, cudaFuncAttributePreferredSharedMemoryCarveout, 25));
    by_registers<<<1000, 160>>>(values, 2);
    by_shared<<<dim3(50, 20), dim3(128)>>>(values);
    by_opt_in<<<1000, 256, 60000>>>(values);
    by_carveout<<<1000, 128, 12000>>>(values);
    by_blocks<<<10000, 32, 128>>>(values);
    by_warps<<<1000, 672, 2688>>>(values);
    launch_in_clusters(values);
    run_as_graph([&](cudaStream_t stream) { in_graph<<<1000, 96, 20000, stream>>>(values); });
}

__global__ void stream_through(const float4 *from, float4 *to)
{
    size_t i = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    to[i] = from[i];
}

__global__ void crunch(float *values, int rounds)
{
    float a = values[threadIdx.x], b = a + 1, c = a + 2, d = a + 3;
#pragma unroll 16
    for (int round = 0; round < rounds; round++)
        a = a * a + 0.1F, b = b * b + 0.1F, c = c * c + 0.1F, d = d * d + 0.1F;
    values[threadIdx.x] = a + b + c + d;
}

__global__ void chase(int *next, int steps)
{
    int at = 0;
    for (int step = 0; step < steps; step++)
        at = next[at];
    next[1] = at;
}

static void bounds()
{
    const size_t count = 1 << 25;
    float4 *from = zeros<float4>(count), *to = zeros<float4>(count);
    float *values = zeros<float>(256);
    int *next = zeros<int>(2);
    for (int round = 0; round < 3; round++) {
        stream_through<<<count / 256, 256>>>(from, to);
        crunch<<<8192, 256>>>(values, 8192);
        chase<<<1, 1>>>(next, 10000);
    }
    finish();
}

enum { COUNT = 1 << 20 };

namespace planted
{
template <typename T> __global__ void add_one(T *values)
{
    values[blockIdx.x * blockDim.x + threadIdx.x] += 1;
}
} // namespace planted

static void print_sum(const int *values)
{
    std::vector<int> copy(COUNT);
    CHECK(cudaMemcpy(copy.data(), values, COUNT * sizeof(int), cudaMemcpyDefault));
    long long sum = 0;
    for (int value : copy)
        sum += value;
    printf("%g\n", (double)sum / COUNT);
}

/* Launch n has n + 1 blocks of spin, which runs for 2 ms. */
static void in_place()
{
    int *values = zeros<int>(COUNT);
    for (int n = 0; n < 8; n++) {
        planted::add_one<<<COUNT / 256, 256>>>(values); /* site */
        planted::spin<float><<<n + 1, 1>>>(2 * MS);     /* site */
    }
    CHECK(cudaDeviceSynchronize()); /* site */
    print_sum(values);
}

static void managed()
{
    int *values;
    CHECK(cudaMallocManaged(&values, COUNT * sizeof(int)));
    memset(values, 0, COUNT * sizeof(int));
    for (int n = 0; n < 3; n++)
        planted::add_one<<<COUNT / 256, 256>>>(values);
    print_sum(values);
}

/* One thread keeps updating its own array while the other's kernels are replayed. */
static void threads()
{
    int *values = zeros<int>(COUNT), *others = zeros<int>(COUNT);
    std::thread other([&] {
        for (int n = 0; n < 200; n++, usleep(2000))
            planted::add_one<<<COUNT / 256, 256, 0, cudaStreamPerThread>>>(others);
        CHECK(cudaStreamSynchronize(cudaStreamPerThread));
    });
    for (int n = 0; n < 3; n++, usleep(20000))
        chase<<<1, 1>>>(values, 1000);
    other.join();
    print_sum(others);
}

static void graph()
{
    int *values = zeros<int>(COUNT);
    run_as_graph([&](cudaStream_t s) { planted::add_one<<<COUNT / 256, 256, 0, s>>>(values); });
    print_sum(values);
}

/* It waits for another kernel, as one of NCCL would for its peer. */
__global__ void ncclDevKernel_Planted(volatile int *flag)
{
    while (!*flag)
        continue;
}

__global__ void release(int *flag)
{
    *flag = 1;
}

/* The first kernel ends only once the second has run. */
static void partners()
{
    int *flag = zeros<int>(1), *values = zeros<int>(COUNT);
    cudaStream_t first, second;
    cudaFuncAttributes loaded;
    CHECK(cudaFuncGetAttributes(&loaded, release));
    CHECK(cudaStreamCreate(&first));
    CHECK(cudaStreamCreate(&second));
    ncclDevKernel_Planted<<<1, 1, 0, first>>>(flag);
    release<<<1, 1, 0, second>>>(flag);
    finish();
    planted::add_one<<<COUNT / 256, 256>>>(values);
    print_sum(values);
}

/* Through the driver, into a stream of its own. */
static void by_driver()
{
    int *values = zeros<int>(COUNT);
    cudaStream_t stream;
    cudaFunction_t function;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaGetFuncBySymbol(&function, (void *)planted::add_one<int>));
    void *arguments[] = {&values};
    for (int n = 0; n < 3; n++)
        CHECK(DRIVER(cuLaunchKernel)(function, COUNT / 256, 1, 1, 256, 1, 1, 0, stream, arguments,
                                     nullptr));
    print_sum(values);
}

/* A kernel of another context runs through the replay, and a graph before and after it. Then the
 * program is killed. */
static void around()
{
    int *values = zeros<int>(COUNT);
    CUcontext first, second;
    CHECK(DRIVER(cuCtxGetCurrent)(&first));
    cudaGraphExec_t again = run_as_graph([](cudaStream_t stream) { spin(3 * MS, stream); });
    auto create = (CUresult(*)(CUcontext *, unsigned, CUdevice))dlsym(
        dlopen("libcuda.so.1", RTLD_NOW), "cuCtxCreate_v2");
    CHECK(create(&second, 0, 0));
    spin(300 * MS);
    CHECK(DRIVER(cuCtxSetCurrent)(first));
    planted::add_one<<<COUNT / 256, 256>>>(values);
    CHECK(cudaGraphLaunch(again, 0));
    finish();
    CHECK(DRIVER(cuCtxSetCurrent)(second));
    finish();
    sleep(1);
    raise(SIGKILL);
}

#if CUDA_VERSION >= 12050
/* Prints the number of its multiprocessors. */
static void green()
{
    float *values = zeros<float>(4096);
    unsigned multiprocessors = 16;
    cudaStream_t stream = green_stream(multiprocessors);
    by_shared<<<1000, 128, 0, stream>>>(values);
    CHECK(cudaStreamSynchronize(stream));
    printf("%u\n", multiprocessors);
}
#else
static void green()
{
}
#endif

int main(int argc, char **argv)
{
    static const planted_case cases[] = {{"occupancy", occupancy}, {"bounds", bounds},
                                         {"in_place", in_place},   {"managed", managed},
                                         {"threads", threads},     {"graph", graph},
                                         {"partners", partners},   {"by_driver", by_driver},
                                         {"around", around},       {"green", green}};
    return run_case(cases, argc, argv);
}
