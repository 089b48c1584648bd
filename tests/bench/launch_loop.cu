/* launch_loop LAUNCHES: launches an empty kernel. Its figure is the nanoseconds for one. */
#include "tests/bench/turn.h"

#include <sched.h>

__global__ void nothing()
{
}

static void launch(long count)
{
    for (long i = 0; i < count; i++)
        nothing<<<1, 1>>>();
    CHECK(cudaGetLastError() == cudaSuccess && cudaDeviceSynchronize() == cudaSuccess);
}

/* Cores differ by a tenth in how fast they launch. A tracer's own threads stay free to move. */
static void keep_to_last_core()
{
    cpu_set_t cores;
    CHECK(sched_getaffinity(0, sizeof cores, &cores) == 0);
    for (int core = 0; CPU_COUNT(&cores) > 1; core++)
        CPU_CLR(core, &cores);
    CHECK(sched_setaffinity(0, sizeof cores, &cores) == 0);
}

int main(int, char **argv)
{
    long count = parse_count(argv[1]);
    launch(1);
    keep_to_last_core();
    take_turns(launch, count);
    return 0;
}
