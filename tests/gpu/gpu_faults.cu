/* CUDA programs with one planted fault each, and a healthy one: gpu_faults CASE CULPRIT SIZE STEPS.
 * With size 0 the fault is gone. Each rank prints its loop's time, and what the fault took by its
 * own timers. Kernels are short where ranks have to share a GPU. */
#include "planted.cuh"

#include <mpi.h>

static const long long US = 1000;
static const size_t MB = 1 << 20, ROOM = 256 * MB, SMALL = 64;

static int rank, ranks, culprit;
static long long size, planted_ns, needed_ns;
static char *on_gpu, *pinned, *pageable, *managed;
static cudaStream_t stream;

struct solver;
struct remesher;

/* A fixed amount of work, which takes longer on a shared GPU. */
template <bool is_trial> __global__ void crunch(float *result, long long rounds)
{
    float value = threadIdx.x;
    for (long long i = 0; i < rounds; i++)
        value = value * 0.999f + 1;
    result[threadIdx.x] = value;
}

__global__ void touch(char *bytes, size_t count)
{
    size_t page = (size_t)blockIdx.x * blockDim.x + threadIdx.x;
    if (page * 4096 < count)
        bytes[page * 4096]++;
}

static void synchronise()
{
    CHECK(cudaStreamSynchronize(stream));
}

template <typename Body> static long long timed(const char *range, Body body)
{
    nvtxRangePushA(range);
    long long start = now_ns();
    body();
    long long spent_ns = now_ns() - start;
    nvtxRangePop();
    return spent_ns;
}

template <typename Body> static void fault(const char *range, Body body)
{
    if (rank == culprit && size)
        planted_ns += timed(range, body) - needed_ns;
}

static void launch_solver(long long ns)
{
    planted::spin<solver><<<1, 1, 0, stream>>>(ns);
}

static void solve(long long ns = 100 * US)
{
    timed("solve", [=] {
        launch_solver(ns);
        synchronise();
    });
}

static void reduce()
{
    double sum = 1;
    if (ranks > 1)
        MPI_Allreduce(MPI_IN_PLACE, &sum, 1, MPI_DOUBLE, MPI_SUM, MPI_COMM_WORLD);
}

template <typename Body> static void step_with(const char *range, Body body)
{
    solve();
    fault(range, body);
    reduce();
}

static void pageable_copy()
{
    step_with("upload", [] {
        CHECK(cudaMemcpyAsync(on_gpu, pageable, size * MB, cudaMemcpyHostToDevice, stream));
        synchronise();
    });
}

static void blocking_copy()
{
    step_with("snapshot",
              [] { CHECK(cudaMemcpy(pinned, on_gpu, size * MB, cudaMemcpyDeviceToHost)); });
}

static void blocking_memset()
{
    step_with("clear", [] { CHECK(cudaMemset(pinned, 0, size * MB)); });
}

static void allocation()
{
    step_with("scratch", [] {
        void *scratch = nullptr;
        CHECK(cudaMallocHost(&scratch, size * MB));
        CHECK(cudaFreeHost(scratch));
    });
}

static void small_copies()
{
    step_with("scatter", [] {
        for (long long i = 0; i < size; i++)
            CHECK(cudaMemcpyAsync(on_gpu + 4 * SMALL * i, pinned + SMALL * i, SMALL,
                                  cudaMemcpyHostToDevice, stream));
        synchronise();
    });
}

static void touch_on_both()
{
    for (size_t i = 0; i < size * MB; i += 4096)
        managed[i]++;
    touch<<<size, 256, 0, stream>>>(managed, size * MB);
    synchronise();
}

static void page_faults()
{
    step_with("update", touch_on_both);
}

static void slow_kernel()
{
    step_with("remesh", [] {
        planted::spin<remesher><<<1, 1, 0, stream>>>(size * MS);
        synchronise();
    });
}

/* As a framework would: some host code for each of many tiny kernels. */
static void launch_many()
{
    for (long long i = 0; i < size; i++) {
        for (long long end = now_ns() + 15 * US; now_ns() < end;)
            continue;
        touch<<<1, 1, 0, stream>>>(on_gpu, 1);
    }
}

static void launches()
{
    fault("layers", launch_many);
    launch_solver(100 * US);
}

static void needless_sync()
{
    solve(12 * MS);
    fault("prepare", [] { std::this_thread::sleep_for(std::chrono::milliseconds(size)); });
}

static void slow_input()
{
    fault("read", [] { std::this_thread::sleep_for(std::chrono::milliseconds(size)); });
    solve(2 * MS);
}

static void staging()
{
    int count = (int)(size * MB), peer = rank ^ 1;
    solve();
    planted_ns += timed("halo", [=] {
        CHECK(cudaMemcpy(pinned, on_gpu, count, cudaMemcpyDeviceToHost));
        MPI_Sendrecv(pinned, count, MPI_CHAR, peer, 0, pinned + count, count, MPI_CHAR, peer, 0,
                     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        CHECK(cudaMemcpy(on_gpu, pinned + count, count, cudaMemcpyHostToDevice));
    });
}

/* The other rank has no GPU. */
static void no_overlap()
{
    int count = (int)(size * MB);
    if (rank != culprit) {
        work_on_host("solve", 30 * MS);
        MPI_Send(pageable, count, MPI_CHAR, culprit, 0, MPI_COMM_WORLD);
        return;
    }
    solve(30 * MS);
    fault("boundary", [=] {
        MPI_Recv(pageable, count, MPI_CHAR, rank ^ 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    });
}

template <bool is_trial> static long long crunch_once()
{
    return timed(is_trial ? "trial" : "crunch", [] {
        crunch<is_trial><<<1, 32, 0, stream>>>((float *)on_gpu, size * 400000);
        synchronise();
    });
}

static void sharing()
{
    long long start = now_ns();
    crunch_once<false>();
    reduce();
    planted_ns += now_ns() - start - needed_ns;
}

static void healthy()
{
    timed("solve", [] { launch_solver(size * MS); });
    CHECK(cudaMemcpyAsync(pinned, on_gpu, MB, cudaMemcpyDeviceToHost, stream));
    work_on_host("prepare", size * MS / 2);
}

/* Healthy too, but the host runs so far ahead that CUDA holds its launches back. */
static void backlog()
{
    for (int i = 0; i < 100; i++)
        launch_solver(size * US);
}

/* What the work takes with no fault: alone on the GPU, or launched as a graph. Managed memory is
 * touched once, as that first time moves nothing. */
static void measure_need(void (*step)())
{
    for (int turn = 0; turn < ranks && step == sharing; turn++) {
        if (turn == rank)
            needed_ns = (crunch_once<true>(), crunch_once<true>());
        MPI_Barrier(MPI_COMM_WORLD);
    }
    if (step == page_faults && rank == culprit)
        touch_on_both();
    MPI_Barrier(MPI_COMM_WORLD);
    if (step != launches)
        return;
    cudaGraph_t graph;
    cudaGraphExec_t instance;
    CHECK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    launch_many();
    CHECK(cudaStreamEndCapture(stream, &graph));
    CHECK(cudaGraphInstantiate(&instance, graph, 0));
    for (int i = 0; i < 2; i++)
        needed_ns = timed("trial", [=] {
            CHECK(cudaGraphLaunch(instance, stream));
            synchronise();
        });
}

/* Kernels are loaded beforehand, so that the first step is like the others. */
static void set_up_gpu(void (*step)())
{
    cudaFuncAttributes unused;
    CHECK(cudaStreamCreate(&stream));
    CHECK(cudaMalloc(&on_gpu, ROOM));
    CHECK(cudaMallocHost(&pinned, ROOM));
    if (step == page_faults)
        CHECK(cudaMallocManaged(&managed, size * MB + 1));
    CHECK(cudaFuncGetAttributes(&unused, planted::spin<solver>));
    CHECK(cudaFuncGetAttributes(&unused, planted::spin<remesher>));
    CHECK(cudaFuncGetAttributes(&unused, crunch<false>));
    CHECK(cudaFuncGetAttributes(&unused, touch));
}

static const planted_case cases[] = {{"pageable_copy", pageable_copy},
                                     {"blocking_copy", blocking_copy},
                                     {"blocking_memset", blocking_memset},
                                     {"allocation", allocation},
                                     {"small_copies", small_copies},
                                     {"page_faults", page_faults},
                                     {"slow_kernel", slow_kernel},
                                     {"launches", launches},
                                     {"needless_sync", needless_sync},
                                     {"slow_input", slow_input},
                                     {"staging", staging},
                                     {"no_overlap", no_overlap},
                                     {"sharing", sharing},
                                     {"healthy", healthy},
                                     {"backlog", backlog}};

int main(int argc, char **argv)
{
    void (*step)() = nullptr;
    for (const auto &one : cases)
        step = argc == 5 && strcmp(argv[1], one.name) == 0 ? one.run : step;
    CHECK(!step);
    culprit = atoi(argv[2]);
    size = atoll(argv[3]);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    pageable = (char *)memset(malloc(ROOM), 1, ROOM);
    bool has_gpu = step != no_overlap || rank == culprit;
    if (has_gpu)
        set_up_gpu(step);
    MPI_Barrier(MPI_COMM_WORLD);
    measure_need(step);

    long long start = now_ns();
    for (int i = 0; i < atoi(argv[4]); i++)
        step();
    if (has_gpu)
        solve();
    printf("rank %d loop_ns %lld planted_ns %lld\n", rank, now_ns() - start, planted_ns);
    return MPI_Finalize();
}
