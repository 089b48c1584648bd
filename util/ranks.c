#include "util/ranks.h"

#include <limits.h>
#include <string.h>

#define LOCAL "local:"

static bool take_number(const char **text, int *number)
{
    const char *first = *text;
    for (*number = 0; **text >= '0' && **text <= '9'; (*text)++) {
        int digit = **text - '0';
        if (*number > (INT_MAX - digit) / 10)
            return false;
        *number = *number * 10 + digit;
    }
    return *text > first;
}

bool gt_ranks_next(const char **list, gt_rank_span *span)
{
    const char *at = *list;
    if (!take_number(&at, &span->first))
        return false;
    span->last = span->first;
    if (*at == '-') {
        at++;
        if (!take_number(&at, &span->last) || span->last < span->first)
            return false;
    }
    if (*at && (*at != ',' || !at[1]))
        return false;
    *list = at + (*at == ',');
    return true;
}

bool gt_ranks_are_local(const char *list)
{
    return strncmp(list, LOCAL, strlen(LOCAL)) == 0;
}

static const char *items_of(const char *list)
{
    return gt_ranks_are_local(list) ? list + strlen(LOCAL) : list;
}

bool gt_ranks_are_valid(const char *list)
{
    const char *rest = items_of(list);
    for (gt_rank_span span; gt_ranks_next(&rest, &span);)
        if (!*rest)
            return true;
    return false;
}

int gt_ranks_lowest(const char *list)
{
    const char *rest = items_of(list);
    int lowest = INT_MAX;
    for (gt_rank_span span; gt_ranks_next(&rest, &span);)
        lowest = span.first < lowest ? span.first : lowest;
    return lowest;
}

bool gt_ranks_include(const char *list, int rank, int local_rank)
{
    if (!list || (gt_ranks_are_local(list) && rank >= 0 && local_rank < 0))
        return true;
    int number = gt_ranks_are_local(list) ? local_rank : rank;
    number = number < 0 ? 0 : number;
    const char *rest = items_of(list);
    for (gt_rank_span span; gt_ranks_next(&rest, &span);)
        if (span.first <= number && number <= span.last)
            return true;
    return false;
}
