#include "merge/blocked.h"

#include "util/ranks.h"
#include "util/text.h"

#include <stdlib.h>

char *gt_blocked_list(int32_t *ranks, size_t count)
{
    gt_rank_list list = {0};
    if (count > 1)
        qsort(ranks, count, sizeof *ranks, gt_by_rank_number);
    for (size_t i = 0; i < count; i++)
        if (ranks[i] >= 0 && (!i || ranks[i] != ranks[i - 1]))
            gt_rank_list_add(&list, ranks[i], ranks[i]);
    return gt_rank_list_take(&list);
}

uint32_t gt_blocked_add(gt_share *share, gt_blocked_row row, int32_t *ranks, size_t count)
{
    if (count)
        row.waits_for = gt_share_take_string(share, gt_blocked_list(ranks, count));
    gt_share_add(share, GT_TIMELINE_BLOCKED, &row);
    return row.waits_for;
}
