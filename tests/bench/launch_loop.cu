/* launch_loop LAUNCHES: launches an empty kernel. Its figure is the nanoseconds for one. */
#include "tests/bench/turn.h"

__global__ void nothing()
{
}

static void launch(long count)
{
    for (long i = 0; i < count; i++)
        nothing<<<1, 1>>>();
    CHECK(cudaGetLastError() == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess);
}

int main(int, char **argv)
{
    long count = parse_count(argv[1]);
    launch(1);
    take_turns(launch, count);
    return 0;
}
