#include "analysis/gtanalyze/replay/replay.h"

/* Follows the legs back from the last. */
gt_sorter *gt_critical_path(const gt_query *query, gt_interval span)
{
    gt_sorter *legs = gt_sorter_create(sizeof(gt_leg), 1, GT_SORTER_MEMORY);
    gt_sorter *path = gt_sorter_create(sizeof(gt_leg), 2, GT_SORTER_MEMORY);
    gt_replay(query, span, &GT_AS_MEASURED, legs);
    const gt_leg *leg = gt_sorter_first(legs);
    for (int64_t wanted = leg->order; leg; leg = gt_sorter_next(legs)) {
        if (leg->order != wanted)
            continue;
        gt_leg placed = *leg;
        wanted = leg->before;
        placed.order = leg->rank;
        placed.before = leg->from_ns;
        if (leg->to_ns > leg->from_ns)
            gt_sorter_add(path, &placed);
    }
    gt_sorter_free(legs);
    return path;
}
