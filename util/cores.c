#include "util/cores.h"

#include "util/cpus.h"
#include "util/message.h"
#include "util/text.h"

#include <sched.h>
#include <stdlib.h>

size_t gt_cores(void)
{
    const char *asked = getenv("GTWRAP_THREADS");
    int64_t count = 0;
    if (asked && *asked) {
        if (!gt_parse_count(asked, &count) || count < 1 || count > GT_MOST_WORKERS) {
            gt_say("GTWRAP_THREADS takes a number from 1 to %d, not '%s'", GT_MOST_WORKERS, asked);
            exit(GT_EXIT_USAGE);
        }
        return (size_t)count;
    }
    gt_cpus allowed = {0};
    if (sched_getaffinity(0, sizeof allowed, (cpu_set_t *)&allowed) != 0)
        return 1;
    count = gt_cpus_count(&allowed);
    return count < GT_MOST_WORKERS ? (size_t)count : GT_MOST_WORKERS;
}
