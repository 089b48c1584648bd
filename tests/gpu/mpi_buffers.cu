/* One rank gives MPI a buffer of each kind of memory, with a tag that says which. Receives are
 * posted and cancelled, so that an MPI which knows nothing of CUDA never touches the device. */
#include <cuda_runtime.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

enum { BEFORE_CUDA, PAGEABLE, PINNED, DEVICE, STREAM_ORDERED, MANAGED, REMAPPED };

static void check(bool holds)
{
    if (!holds)
        MPI_Abort(MPI_COMM_WORLD, 1);
}

static void offer(void *buffer, int tag)
{
    MPI_Request request;
    MPI_Irecv(buffer, 8, MPI_BYTE, 0, tag, MPI_COMM_WORLD, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main()
{
    const size_t size = 64 << 20;
    void *pageable = calloc(1, 8), *pinned, *device, *ordered, *managed;
    MPI_Init(NULL, NULL);
    offer(pageable, BEFORE_CUDA);
    check(!cudaMallocHost(&pinned, 8) && !cudaMalloc(&device, size) &&
          !cudaMallocAsync(&ordered, 8, 0) && !cudaMallocManaged(&managed, 8) &&
          !cudaDeviceSynchronize());
    offer(pageable, PAGEABLE);
    offer(pinned, PINNED);
    offer(ordered, STREAM_ORDERED);
    offer(managed, MANAGED);
    MPI_Allreduce(pinned, pageable, 3, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
    MPI_Allreduce(MPI_IN_PLACE, managed, 5, MPI_BYTE, MPI_BOR, MPI_COMM_WORLD);
    offer((char *)device + size / 2, DEVICE);
    check(!cudaFree(device));
    if (mmap(device, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == device)
        offer((char *)device + size / 2, REMAPPED);
    check(!cudaGetLastError());
    return MPI_Finalize();
}
