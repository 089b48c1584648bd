#include "wrap/writer/schedule.h"

#define COMMIT_PERIOD (500 * GT_MS)
#define LONGEST_COMMIT_PERIOD (10 * GT_SECOND)

/* One rank's death ends the job, so the others get time to finish their captures, and CUPTI to
 * hand over its last records. */
#define KILL_AFTER GT_SECOND
#define KILL_AT_THE_LATEST (5 * GT_SECOND)

gt_schedule gt_schedule_begin(gt_run *run, const gt_recordings *recordings)
{
    gt_schedule schedule = {run, recordings, .committed_ns = run->start_ns,
                            .shut_down_ns = GT_NEVER};
    schedule.steering = run->plan.is_steered ? gt_steering_open(recordings->items[0]) : NULL;
    if (schedule.steering)
        gt_steering_answer(schedule.steering, recordings);
    return schedule;
}

void gt_schedule_end(gt_schedule *schedule)
{
    if (schedule->steering)
        gt_steering_close(schedule->steering);
}

static void hold(const gt_schedule *schedule, bool is_held, int64_t now_ns)
{
    gt_run *run = schedule->run;
    if (is_held == (run->released_ns == GT_NEVER))
        return;
    run->released_ns = is_held ? GT_NEVER : now_ns;
    for (size_t i = 0; i < schedule->recordings->count; i++)
        gt_capture_order(&schedule->recordings->items[i]->capture, GT_OFF_HELD, is_held,
                         run->cycles);
}

static bool has_had_duration(const gt_recording *recording, int64_t now_ns)
{
    int64_t duration_ns = recording->run->plan.duration_ns;
    return duration_ns && now_ns - recording->capture.first_ns >= duration_ns;
}

void gt_schedule_switch(gt_schedule *schedule, int64_t now_ns)
{
    const gt_run *run = schedule->run;
    bool starts = false, is_shut_down = true;
    if (run->plan.delay_ns && now_ns - run->start_ns >= run->plan.delay_ns)
        hold(schedule, false, now_ns);
    if (schedule->steering && gt_steering_poll(schedule->steering, now_ns, &starts)) {
        hold(schedule, !starts, now_ns);
        schedule->owes_answer = true;
    }
    for (size_t i = 0; i < schedule->recordings->count; i++) {
        gt_recording *recording = schedule->recordings->items[i];
        bool is_due = has_had_duration(recording, now_ns);
        if (is_due && !(recording->capture.reasons & GT_OFF_OVER))
            gt_capture_order(&recording->capture, GT_OFF_OVER, true, run->cycles);
        is_shut_down =
            is_shut_down &&
            (is_due || (!recording->capture.ranges_left && run->plan.kills_after_ranges));
    }
    schedule->shut_down_ns = is_shut_down ? gt_min(schedule->shut_down_ns, now_ns) : GT_NEVER;
}

/* While capture is off a commit only says which call is open, and days of them would add up. */
bool gt_schedule_wants_commit(const gt_schedule *schedule, int64_t now_ns)
{
    int64_t off_ns = GT_NEVER;
    for (size_t i = 0; i < schedule->recordings->count; i++) {
        const gt_recording *recording = schedule->recordings->items[i];
        if (recording->sink && (recording->has_news || gt_sink_nears_limit(recording->sink)))
            return true;
        off_ns = gt_min(off_ns, gt_capture_off_for(&recording->capture, now_ns));
        off_ns = gt_min(off_ns, now_ns - recording->run->start_ns);
    }
    return schedule->owes_answer || now_ns - schedule->committed_ns >=
                                        gt_clamp(off_ns / 60, COMMIT_PERIOD, LONGEST_COMMIT_PERIOD);
}

static bool owes_gpu_records(const gt_recordings *recordings)
{
    for (size_t i = 0; i < recordings->count; i++)
        if (recordings->items[i]->gpu_unflushed)
            return true;
    return false;
}

bool gt_schedule_committed(gt_schedule *schedule, int64_t now_ns)
{
    schedule->committed_ns = now_ns;
    if (schedule->owes_answer)
        gt_steering_answer(schedule->steering, schedule->recordings);
    schedule->owes_answer = false;
    if (!schedule->run->plan.kill_signal || schedule->has_killed)
        return false;
    schedule->has_killed =
        now_ns - schedule->shut_down_ns >=
        (owes_gpu_records(schedule->recordings) ? KILL_AT_THE_LATEST : KILL_AFTER);
    return schedule->has_killed;
}
