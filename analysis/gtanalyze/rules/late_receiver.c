#include "analysis/gtanalyze/rules/common.h"

static int fits(const gt_delay *delay)
{
    return gt_fit_origin(delay, GT_ORIGIN_RECEIVER);
}

static char *explain(const gt_query *query, const gt_delay *delay)
{
    char *who = gt_name_culprits(query, delay);
    char *text = gt_format("because a send could not end until its receive was posted by %s.", who);
    free(who);
    return text;
}

const gt_rule gt_late_receiver_rule = {
    "late_receiver",
    "a send waits because its receive is posted late",
    .advice = "Receive before doing that work, or send with MPI_Isend and wait for it only when "
              "the buffer is needed again.",
    .command = "gtgaps --by blame",
    .fits = fits,
    .explain = explain};
