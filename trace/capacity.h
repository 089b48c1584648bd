/* The most that a file may hold, as docs/limits.md states it. Readers refuse more, so that no file
 * makes them overflow, or ask for memory by a number that it merely claims. */
#ifndef GT_TRACE_CAPACITY_H
#define GT_TRACE_CAPACITY_H

#include <stdint.h>

enum {
    GT_MOST_RANKS = 1 << 22,
    GT_MOST_RANK_THREADS = 1 << 24, /* over a rank's whole run */
    GT_MOST_RANK_GPUS = 1 << 10,
    GT_MOST_LISTED = 1 << 26, /* names; and a rank's communicators, locations or stacks */
    GT_MOST_FACTS = 1 << 10
};

#define GT_MOST_TEXT (INT64_C(1) << 32)

/* Either way from 0. A timeline has room for a host whose date is wrong by decades. */
#define GT_LATEST_IN_TRACE (INT64_C(1) << 58)
#define GT_LATEST_IN_TIMELINE (INT64_C(1) << 61)

#define GT_LONGEST_RUN (INT64_C(1) << 55)

#endif
