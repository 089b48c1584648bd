/* A rank's row of clock_sync. */
#include "merge/rank.h"

/* Over the capture, or over the whole run if there was next to none. */
static double mean_drift(const gt_clock *clock)
{
    gt_interval span = {clock->captured_from_ns, clock->captured_to_ns};
    if (span.to_ns - span.from_ns < GT_CLOSEST_KNOTS)
        span = (gt_interval){clock->first_ns, clock->last_ns};
    int64_t gain_ns =
        gt_curve_shift(&clock->curve, span.from_ns) - gt_curve_shift(&clock->curve, span.to_ns);
    int64_t length_ns = span.to_ns - span.from_ns - gain_ns;
    return length_ns > 0 ? (double)gain_ns / (double)length_ns : 0;
}

void gt_rank_describe_clock(gt_rank_writer *writer)
{
    const gt_job *job = writer->job;
    size_t index = job->inputs.items[writer->input].clock;
    const gt_clock *clock = &job->clocks.items[index];
    gt_rank_row *row = &writer->row;
    row->offset_ns = -gt_curve_shift(&clock->curve, clock->quoted_ns);
    row->drift_ppm = mean_drift(clock) * 1e6;
    row->error_ns = gt_clocks_error(&job->clocks, 0, index);
    row->sync_method = index == 0          ? GT_SYNC_SAME_HOST
                       : row->error_ns < 0 ? GT_SYNC_REALTIME
                                           : GT_SYNC_MESSAGES;
}
