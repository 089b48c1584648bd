/* nvtx_loop RANGES: pushes and pops ranges of four names, two deep. Its figure is the nanoseconds
 * for one. */
#include "tests/bench/turn.h"

#include <nvtx3/nvToolsExt.h>

enum { ENOUGH_TO_TOUCH_ALL_BUFFERS = 100000 };

static void push_and_pop(long ranges)
{
    static const char *const names[] = {"forward", "halo exchange", "backward", "update weights"};
    for (long i = 0; i < ranges; i += 2) {
        nvtxRangePushA(names[i % 4]);
        nvtxRangePushA(names[i % 4 + 1]);
        nvtxRangePop();
        nvtxRangePop();
    }
}

int main(int argc, char **argv)
{
    (void)argc;
    long ranges = parse_count(argv[1]);
    push_and_pop(ENOUGH_TO_TOUCH_ALL_BUFFERS);
    take_turns(push_and_pop, ranges);
    return 0;
}
