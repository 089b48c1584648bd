/* A rank's row of clock_sync. */
#include "merge/rank.h"

void gt_rank_describe_clock(gt_rank_writer *writer)
{
    const gt_job *job = writer->job;
    size_t index = job->inputs.items[writer->input].clock;
    const gt_clock *clock = &job->clocks.items[index];
    gt_rank_row *row = &writer->row;
    int64_t first_shift_ns = gt_curve_shift(&clock->curve, clock->first_ns);
    int64_t gain_ns = first_shift_ns - gt_curve_shift(&clock->curve, clock->last_ns);
    int64_t length_ns = clock->last_ns - clock->first_ns - gain_ns;
    double drift = length_ns > 0 ? (double)gain_ns / (double)length_ns : 0;
    /* The job may have started before this clock's first rank did. */
    int64_t late_ns = clock->first_ns + first_shift_ns - job->start_ns;
    row->offset_ns = -first_shift_ns - (int64_t)(drift * (double)late_ns);
    row->drift_ppm = drift * 1e6;
    row->error_ns = gt_clocks_error(&job->clocks, 0, index);
    row->sync_method = index == 0          ? GT_SYNC_SAME_HOST
                       : row->error_ns < 0 ? GT_SYNC_REALTIME
                                           : GT_SYNC_MESSAGES;
}
