/* Wording that several of the reports share. */
#include "analysis/gtgaps/reports.h"
#include "util/text.h"

void gt_explain_no_gpu(const gt_query *query)
{
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));)
        if (rank->work.count)
            return;
    const char *reason = gt_query_string(query, gt_query_next_rank(query, NULL)->gpu_note);
    if (query->style == GT_AS_COLUMN)
        gt_print_paragraph("There is no GPU data: %s.", reason);
    else
        gt_say("there is no GPU data: %s", reason);
}

gt_cause_total gt_largest_cause(const gt_causes *tidied)
{
    int64_t totals[GT_CAUSE_COUNT] = {0};
    for (size_t i = 0; i < tidied->count; i++)
        totals[tidied->items[i].cause] += tidied->items[i].idle_ns;
    gt_cause_total largest = {0};
    for (gt_cause cause = 0; cause < GT_CAUSE_COUNT; cause++)
        if (totals[cause] > largest.idle_ns)
            largest = (gt_cause_total){.cause = cause, .idle_ns = totals[cause]};
    for (size_t i = 0; i < tidied->count; i++) {
        const gt_cause_total *part = &tidied->items[i];
        if (part->cause == largest.cause && part->range && part->idle_ns > largest.idle_ns / 2)
            return *part;
    }
    return largest;
}
