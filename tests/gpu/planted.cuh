/* What the CUDA programs with a planted truth share. */
#pragma once

#include <cuda.h>
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <thread>
#include <time.h>

#define CHECK(call)                                                                                \
    do {                                                                                           \
        if (int status = (call)) {                                                                 \
            fprintf(stderr, "%s failed with %d\n", #call, status);                                 \
            exit(1);                                                                               \
        }                                                                                          \
    } while (0)

static const long long MS = 1000000;

namespace planted
{
/* Runs for `ns` by the GPU's own clock. */
template <typename Tag> __global__ void spin(long long ns)
{
    long long start, now;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(start));
    do
        asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
    while (now - start < ns);
}
} // namespace planted

inline void spin(long long ns, cudaStream_t stream = 0)
{
    planted::spin<float><<<1, 1, 0, stream>>>(ns);
    CHECK(cudaGetLastError());
}

inline long long now_ns()
{
    timespec now;
    clock_gettime(CLOCK_MONOTONIC_RAW, &now);
    return now.tv_sec * 1000 * MS + now.tv_nsec;
}

inline void work_on_host(const char *range, long long ns)
{
    nvtxRangePushA(range);
    for (long long end = now_ns() + ns; now_ns() < end;)
        continue;
    nvtxRangePop();
}

inline void spin_and_wait(long long ns)
{
    spin(ns);
    CHECK(cudaDeviceSynchronize());
}

/* The driver is opened at run time, so that this program also links where there is none. */
#define DRIVER(name) ((decltype(&name))dlsym(dlopen("libcuda.so.1", RTLD_NOW), #name))

#if CUDA_VERSION >= 12050
/* In a new green context with that many multiprocessors or more; `count` becomes their number. */
inline cudaStream_t green_stream(unsigned &count)
{
    CUdevResource whole, part;
    CUdevResourceDesc description;
    CUgreenCtx context;
    CUstream stream;
    unsigned parts = 1;
    CHECK(DRIVER(cuDeviceGetDevResource)(0, &whole, CU_DEV_RESOURCE_TYPE_SM));
    CHECK(DRIVER(cuDevSmResourceSplitByCount)(&part, &parts, &whole, nullptr, 0, count));
    CHECK(DRIVER(cuDevResourceGenerateDesc)(&description, &part, 1));
    CHECK(DRIVER(cuGreenCtxCreate)(&context, description, 0, CU_GREEN_CTX_DEFAULT_STREAM));
    CHECK(DRIVER(cuGreenCtxStreamCreate)(&stream, context, CU_STREAM_NON_BLOCKING, 0));
    count = part.sm.smCount;
    return stream;
}
#endif

struct planted_case {
    const char *name;
    void (*run)();
};

/* The first argument picks one. */
template <size_t count> int run_case(const planted_case (&cases)[count], int argc, char **argv)
{
    for (const auto &one : cases)
        if (argc == 2 && strcmp(argv[1], one.name) == 0) {
            one.run();
            return 0;
        }
    fprintf(stderr, "no such case\n");
    return 2;
}
