/* Lists of ranks as users write them: 0,8-15, or local:0 for the ranks' numbers on each host.
 * Needs libc only, never exits and never allocates. */
#ifndef GT_UTIL_RANKS_H
#define GT_UTIL_RANKS_H

#include "util/number.h"

#include <stdbool.h>

/* Set for the program of the rank that says what is true of all: the first that is recorded. */
#define GT_ENV_FIRST "GTWRAP_FIRST"

typedef struct {
    int first, last;
} gt_rank_span;

/* Reads the item at `*list` and moves to the next. False at the end, and at a mistake. */
bool gt_ranks_next(const char **list, gt_rank_span *span);

bool gt_ranks_are_valid(const char *list);
bool gt_ranks_are_local(const char *list);

/* The lowest number in a valid list. */
int gt_ranks_lowest(const char *list);

/* A process with no rank (-1) is rank 0. One with a rank and no local rank is in every local
 * list, so that nothing is lost by a guess. A NULL list has everyone. */
bool gt_ranks_include(const char *list, int rank, int local_rank);

/* For sorting and searching ranks that are int32_t. */
static inline int gt_by_rank_number(const void *a, const void *b)
{
    return GT_ORDER(*(const int32_t *)a, *(const int32_t *)b);
}

#endif
