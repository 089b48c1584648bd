#include "analysis/gtanalyze/rules/common.h"

static int fits(const gt_delay *delay)
{
    (void)delay;
    return 2;
}

static char *explain(const gt_query *query, const gt_delay *delay)
{
    char *who = gt_name_culprits(query, delay), *text = gt_format("for %s.", who);
    char *host = gt_printable(gt_query_string(query, delay->host), 40);
    if (delay->is_moving)
        gt_append(&text, " The straggler moves: now one of them is late, now another.");
    if (delay->host)
        gt_append(&text, " They are all on host %s, so that may be at fault.", host);
    if (delay->by_origin_ns[GT_ORIGIN_PROGRESS] > delay->cost_ns / 2)
        gt_append(&text, " The messages had been posted, but move only once both sides are in MPI: "
                         "an MPI_Test during that work may be enough.");
    free(host);
    free(who);
    return text;
}

const gt_rule gt_straggler_rule = {
    "straggler",
    "ranks wait for one rank, one host, or a slow rank that moves",
    .advice = "Share that work out evenly, overlap it with the others' work, or do it less often. "
              "If all ranks have the same work, check the core binding, GPU and disk of the slow.",
    .command = "gtgaps --by blame",
    .fits = fits,
    .explain = explain};
