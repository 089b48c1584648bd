/* cmocka with the headers that it needs first, and seeded random numbers. */
#ifndef GT_TESTS_UNIT_H
#define GT_TESTS_UNIT_H

#include "util/memory.h"
#include "util/number.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include <cmocka.h>

#define TEST(name) static void name(__attribute__((unused)) void **state)

/* From 0 up to, but not including, `bound`. */
static inline int64_t draw(uint64_t *seed, int64_t bound)
{
    return (int64_t)(gt_mix(7, ++*seed) % (uint64_t)bound);
}

#endif
