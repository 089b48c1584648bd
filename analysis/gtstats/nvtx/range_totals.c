#include "analysis/gtstats/nvtx/range_totals.h"

#include "analysis/gtstats/nvtx/range_words.h"
#include "analysis/gtstats/report.h"

void gt_add_range_totals(const gt_request *request, unsigned styles)
{
    const gt_query *query = request->query;
    gt_range_namer namer = {.request = request};
    gt_tally tally = {0};
    size_t unended = 0;
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));) {
        gt_scan scan = gt_scan_begin(query, rank, GT_TIMELINE_RANGES, rank->ranges);
        for (const gt_range_row *range; (range = gt_scan_next(&scan));) {
            if (range->style >= GT_RANGE_MARK || !(styles >> range->style & 1))
                continue;
            gt_key key = {.texts = {gt_range_name(&namer, range), gt_style_name(range->style)}};
            gt_tally_add(&tally, gt_tally_group(&tally, key), 0, range->duration_ns);
            unended += range->ending == GT_ENDED_NEVER;
        }
    }
    gt_tally_finish(&tally, gt_by_total);
    bool shows_style = styles == (GT_PUSH_POP_RANGES | GT_START_END_RANGES);
    for (size_t i = 0; i < tally.groups.count; i++) {
        const gt_group *group = tally.groups.items[i];
        gt_add_row(request, (gt_cell[]){GT_SUMMARY_CELLS(&tally, group),
                                        gt_words(group->key.texts[shows_style]),
                                        gt_words(group->key.texts[0])});
    }
    if (unended)
        gt_add_finding(request,
                       "Ranges that never ended, and count for as long as records went on: %zu.",
                       unended);
    gt_tally_free(&tally);
    gt_range_namer_free(&namer);
}
