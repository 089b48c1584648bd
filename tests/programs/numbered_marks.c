/* numbered_marks LOG COUNT: makes COUNT NVTX marks named 0, 1, 2..., 100 a second. After each it
 * adds a line to LOG with the times just before and after it. At the end it leaves LOG.done. */
#include "support.h"

#include <nvtx3/nvToolsExt.h>

int main(int argc, char **argv)
{
    CHECK(argc == 3);
    FILE *log = fopen(argv[1], "w");
    CHECK(log != NULL);
    char name[256];
    for (long number = 0; number < strtol(argv[2], NULL, 10); number++) {
        snprintf(name, sizeof name, "%ld", number);
        long long before = now_ns();
        nvtxMarkA(name);
        fprintf(log, "%lld %lld\n", before, now_ns());
        fflush(log);
        usleep(10000);
    }
    fclose(log);
    snprintf(name, sizeof name, "%s.done", argv[1]);
    FILE *done = fopen(name, "w");
    CHECK(done != NULL);
    return fclose(done);
}
