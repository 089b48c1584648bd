/* Asks for memory that will soon be needed, for sweeps whose ranks do not fit the caches. */
#ifndef GT_UTIL_PREFETCH_H
#define GT_UTIL_PREFETCH_H

#include <stddef.h>
#include <stdint.h>

enum { GT_CACHE_LINE = 64, GT_RANKS_IN_CACHE = 128 };

/* For a function that does nothing else: the compiler would drop a call to it as idle. */
#define GT_PREFETCHES __attribute__((always_inline)) static inline

/* The bytes need not exist. */
GT_PREFETCHES void gt_prefetch(const void *start, size_t size)
{
#pragma GCC unroll 16
    for (size_t at = 0; at < size; at += GT_CACHE_LINE)
        __builtin_prefetch(
            (const void *)((uintptr_t)start + at)); // NOLINT(performance-no-int-to-ptr)
}

#endif
