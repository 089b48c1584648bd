/* The -o pattern. Needs libc only, and never exits. */
#ifndef GT_WRAP_PATTERN_H
#define GT_WRAP_PATTERN_H

#include <limits.h>
#include <stdbool.h>

typedef struct {
    int pid;
    int rank, size; /* -1 if unknown */
} gt_identity;

/* Whether it is, or may be, one of several ranks. */
static inline bool gt_has_peers(gt_identity who)
{
    return who.rank >= 0 && who.size != 1;
}

typedef struct {
    char stem[PATH_MAX - 32]; /* the path without .h5; the rest is room for suffixes */
    char error[256];
} gt_expansion;

/* Adds .rankN where the pattern alone would give several ranks one name. On failure, `error`
 * completes the sentence "bad pattern: ...". */
bool gt_pattern_expand(const char *pattern, gt_identity who, gt_expansion *result);

/* The pattern with the lowest number for %n that gives a free name. That is settled once, since
 * the name is then taken. The result is static. */
const char *gt_pattern_number(const char *pattern, gt_identity who);

#endif
