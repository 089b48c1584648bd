#include "analysis/gtanalyze/rules/common.h"

static int fits(const gt_delay *delay)
{
    return gt_fit_origin(delay, GT_ORIGIN_SENDER);
}

static char *explain(const gt_query *query, const gt_delay *delay)
{
    char *who = gt_name_culprits(query, delay);
    char *text = gt_format("because messages were sent late by %s.", who);
    free(who);
    return text;
}

const gt_rule gt_late_sender_rule = {
    "late_sender",
    "a receive waits because its message is sent late",
    .advice = "Send before doing that work, or give the receiver other work between MPI_Irecv and "
              "MPI_Wait.",
    .command = "gtgaps --by blame",
    .fits = fits,
    .explain = explain};
