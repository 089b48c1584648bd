/* The solver on a GPU. Halo rows pass through pinned host memory, so MPI need not be CUDA-aware. */
#include "solver.h"

#include <cuda_runtime.h>
#include <string.h>

enum { BLOCK_THREADS = 256 }; /* a power of two, for the reduction */

struct solver {
    struct slab slab;
    struct halo halo;      /* pinned */
    double *host_row_sums; /* pinned */
    double *picture;       /* pinned, and made when first asked for */
    double *grid, *next, *row_sums;
};

static void check(cudaError_t status, const char *what)
{
    if (status != cudaSuccess)
        fail(what, cudaGetErrorString(status));
}

static double *allocate_pinned(size_t count)
{
    double *memory;
    check(cudaMallocHost(&memory, count * sizeof(double)), "cannot allocate pinned memory");
    memset(memory, 0, count * sizeof(double));
    return memory;
}

static double *allocate_on_gpu(size_t count)
{
    double *memory;
    check(cudaMalloc(&memory, count * sizeof(double)), "cannot allocate GPU memory");
    check(cudaMemset(memory, 0, count * sizeof(double)), "cannot clear GPU memory");
    return memory;
}

static void start_copy(double *to, const double *from, size_t count, cudaMemcpyKind direction)
{
    check(cudaMemcpyAsync(to, from, count * sizeof(double), direction), "cannot start a copy");
}

/* Rows -1 and `rows` are the frame, as are columns -1 and `columns` of the result. */
static __host__ __device__ double *row_of(double *grid, struct slab slab, int row)
{
    return grid + (size_t)(row + 1) * (slab.columns + 2) + 1;
}

/* One block per row. Each leaves its own sum, because atomic adds would round differently from one
 * run to the next. */
__global__ void relax_rows(struct slab slab, double *grid, double *next_grid, double *row_sums)
{
    int row = blockIdx.x;
    const double *above = row_of(grid, slab, row - 1);
    const double *here = row_of(grid, slab, row);
    const double *below = row_of(grid, slab, row + 1);
    double *next = row_of(next_grid, slab, row);
    double y = (slab.first_row + row + 1) * slab.spacing;
    double source = slab.spacing * slab.spacing * y;

    double sum = 0;
    for (int i = threadIdx.x; i < slab.columns; i += BLOCK_THREADS) {
        next[i] = 0.25 * (above[i] + below[i] + here[i - 1] + here[i + 1] + source);
        double change = next[i] - here[i];
        sum += change * change;
    }

    __shared__ double sums[BLOCK_THREADS];
    sums[threadIdx.x] = sum;
    for (unsigned half = BLOCK_THREADS / 2; half > 0; half /= 2) {
        __syncthreads();
        if (threadIdx.x < half)
            sums[threadIdx.x] += sums[threadIdx.x + half];
    }
    if (threadIdx.x == 0)
        row_sums[row] = sums[0];
}

/* One block per row of the picture, which it writes straight to pinned memory. */
__global__ void thin_out(struct slab slab, double *grid, struct picture picture, double *values)
{
    const double *from = row_of(grid, slab, picture.first_row + blockIdx.x * PICTURE_STRIDE);
    for (int i = threadIdx.x; i < picture.columns; i += BLOCK_THREADS)
        values[(size_t)blockIdx.x * picture.columns + i] = from[i * PICTURE_STRIDE];
}

struct solver *solver_create(struct slab slab, int local_rank, struct halo *halo)
{
    int gpus;
    check(cudaGetDeviceCount(&gpus), "no usable GPU (jacobi-host needs none)");
    check(cudaSetDevice(local_rank % gpus), "cannot select a GPU");

    size_t cells = (size_t)(slab.rows + 2) * (slab.columns + 2);
    halo->send_up = allocate_pinned(slab.columns);
    halo->send_down = allocate_pinned(slab.columns);
    halo->recv_up = allocate_pinned(slab.columns);
    halo->recv_down = allocate_pinned(slab.columns);

    struct solver *solver = new struct solver;
    solver->slab = slab;
    solver->halo = *halo;
    solver->picture = nullptr;
    solver->host_row_sums = allocate_pinned(slab.rows);
    solver->grid = allocate_on_gpu(cells);
    solver->next = allocate_on_gpu(cells);
    solver->row_sums = allocate_on_gpu(slab.rows);
    return solver;
}

double solver_sweep(struct solver *solver)
{
    struct slab slab = solver->slab;
    struct halo halo = solver->halo;
    double *grid = solver->grid, *next = solver->next;

    start_copy(row_of(grid, slab, -1), halo.recv_up, slab.columns, cudaMemcpyHostToDevice);
    start_copy(row_of(grid, slab, slab.rows), halo.recv_down, slab.columns, cudaMemcpyHostToDevice);
    relax_rows<<<slab.rows, BLOCK_THREADS>>>(slab, grid, next, solver->row_sums);
    check(cudaGetLastError(), "cannot launch the kernel");
    start_copy(halo.send_up, row_of(next, slab, 0), slab.columns, cudaMemcpyDeviceToHost);
    start_copy(halo.send_down, row_of(next, slab, slab.rows - 1), slab.columns,
               cudaMemcpyDeviceToHost);
    start_copy(solver->host_row_sums, solver->row_sums, slab.rows, cudaMemcpyDeviceToHost);
    check(cudaDeviceSynchronize(), "the sweep failed on the GPU");

    solver->grid = next;
    solver->next = grid;
    double sum = 0;
    for (int row = 0; row < slab.rows; row++)
        sum += solver->host_row_sums[row];
    return sum;
}

const double *solver_picture(struct solver *solver)
{
    struct picture picture = picture_of(solver->slab);
    if (picture.rows == 0)
        return nullptr;
    if (!solver->picture)
        solver->picture = allocate_pinned((size_t)picture.rows * picture.columns);
    thin_out<<<picture.rows, BLOCK_THREADS>>>(solver->slab, solver->grid, picture, solver->picture);
    check(cudaGetLastError(), "cannot launch the kernel");
    check(cudaDeviceSynchronize(), "the picture failed on the GPU");
    return solver->picture;
}

void solver_destroy(struct solver *solver)
{
    if (solver->picture)
        cudaFreeHost(solver->picture);
    cudaFreeHost(solver->halo.send_up);
    cudaFreeHost(solver->halo.send_down);
    cudaFreeHost(solver->halo.recv_up);
    cudaFreeHost(solver->halo.recv_down);
    cudaFreeHost(solver->host_row_sums);
    cudaFree(solver->grid);
    cudaFree(solver->next);
    cudaFree(solver->row_sums);
    delete solver;
}
