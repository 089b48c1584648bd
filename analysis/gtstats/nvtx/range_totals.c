#include "analysis/gtstats/nvtx/range_totals.h"

#include "analysis/gtstats/cuda/time_sums.h"

static void add_range(gt_batch *to, const gt_range_row *range)
{
    gt_key key = {.texts = {gt_range_name(&to->ranges, range), gt_style_name(range->style)}};
    gt_tally_add(&to->tally, gt_tally_group(&to->tally, key), 0, range->duration_ns);
    to->tally.odd_rows += range->ending == GT_ENDED_NEVER;
}

void gt_add_push_pop_range(gt_batch *to, const gt_range_row *range)
{
    if (range->style == GT_RANGE_PUSH_POP)
        add_range(to, range);
}

void gt_add_start_end_range(gt_batch *to, const gt_range_row *range)
{
    if (range->style == GT_RANGE_START_END)
        add_range(to, range);
}

void gt_add_either_range(gt_batch *to, const gt_range_row *range)
{
    if (range->style < GT_RANGE_MARK)
        add_range(to, range);
}

void gt_list_range_totals(const gt_request *request, bool shows_style)
{
    gt_tally *tally = request->tally;
    size_t unended = (size_t)tally->odd_rows;
    gt_tally_finish(tally, gt_by_total);
    gt_list_time_sums(request, tally, shows_style);
    if (unended)
        gt_add_finding(request,
                       "Ranges that never ended, and count for as long as records went on: %zu.",
                       unended);
}
