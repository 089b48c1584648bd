#include "analysis/gtanalyze/rules/common.h"

static int fits(const gt_delay *delay)
{
    return delay->is_chain ? 4 : 0;
}

static char *explain(const gt_query *query, const gt_delay *delay)
{
    char *who = gt_name_culprits(query, delay);
    char *text = gt_format("for %s one after another: each begins only when a message has come "
                           "from the one before.",
                           who);
    free(who);
    return text;
}

const gt_rule gt_serialised_chain_rule = {
    "serialised_chain",
    "ranks take turns at work that they could do at once",
    .advice = "Post all sends and receives before the work, or use a collective. If each rank "
              "needs its neighbour's result, pass it on in smaller pieces, as a pipeline.",
    .command = "gtanalyze --critical-path",
    .fits = fits,
    .explain = explain};
