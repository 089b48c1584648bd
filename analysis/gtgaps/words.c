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
