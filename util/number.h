/* Small arithmetic on times and hashes. Header only, so code inside the program can use it. */
#ifndef GT_UTIL_NUMBER_H
#define GT_UTIL_NUMBER_H

#include <stdint.h>
#include <time.h>

#define GT_US INT64_C(1000)
#define GT_MS INT64_C(1000000)
#define GT_SECOND INT64_C(1000000000)

/* Later than any real time, yet safe to add to, subtract from and negate. */
#define GT_NEVER (INT64_MAX / 2)

/* From `from_ns` up to, but not including, `to_ns`. */
typedef struct {
    int64_t from_ns, to_ns;
} gt_interval;

/* -1, 0 or 1, as a sort callback wants. */
#define GT_ORDER(a, b) (((a) > (b)) - ((a) < (b)))

static inline int64_t gt_min(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t gt_max(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t gt_clamp(int64_t value, int64_t low, int64_t high)
{
    return gt_min(gt_max(value, low), high);
}

/* value * numerator / denominator, rounded towards zero, with no overflow in between. */
static inline int64_t gt_scale(int64_t value, int64_t numerator, int64_t denominator)
{
    return (int64_t)(__extension__(__int128) value * numerator / denominator);
}

/* Folds `value` into `hash`; every input bit reaches every output bit. */
static inline uint64_t gt_mix(uint64_t hash, uint64_t value)
{
    uint64_t x = hash * UINT64_C(0x9e3779b97f4a7c15) + value + 1;
    x = (x ^ x >> 32) * UINT64_C(0xd6e8feb86659fd93);
    x = (x ^ x >> 32) * UINT64_C(0xd6e8feb86659fd93);
    return x ^ x >> 32;
}

static inline int64_t gt_now(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return now.tv_sec * GT_SECOND + now.tv_nsec;
}

#endif
