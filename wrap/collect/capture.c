/* The program's own say in when it is captured: capture ranges and MPI_Pcontrol. */
#include "wrap/collect/capture.h"

#include <pthread.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static bool is_in_range;
static int64_t ranges_begun;

void gt_capture_forget(void)
{
    pthread_mutex_init(&lock, NULL);
    is_in_range = false;
}

/* Recording more than the writer knows of is harmless, and recording less is not. So it hears of a
 * start afterwards and of a stop beforehand, and a stop that it cannot hear of does not happen. */
static void change(unsigned reason, bool is_off)
{
    if (!is_off)
        gt_capture_switch(gt_config.capture, reason, false, 0);
    int64_t now = gt_clock();
    if (gt_define(GT_RECORD_SWITCH, reason, (int64_t[3]){now, is_off}, NULL) && is_off)
        gt_capture_switch(gt_config.capture, reason, true, now);
}

static bool is_held_back(const gt_segment *segment)
{
    return segment->is_admitted ? segment->capture.word & GT_OFF_HELD
                                : gt_plan_reasons(&gt_config.plan) & GT_OFF_HELD;
}

/* The writer counts the rank's ranges, but would stop us too late for the next one. */
bool gt_capture_begin_range(void)
{
    const gt_segment *segment = gt_segment_get();
    pthread_mutex_lock(&lock);
    bool begins = segment && !is_in_range && !is_held_back(segment) &&
                  ranges_begun < gt_max(gt_config.plan.ranges, 1);
    if (begins) {
        is_in_range = true;
        ranges_begun++;
        change(GT_OFF_RANGE, false);
    }
    pthread_mutex_unlock(&lock);
    return begins;
}

void gt_capture_end_range(void)
{
    pthread_mutex_lock(&lock);
    if (is_in_range && gt_config.plan.ranges) {
        is_in_range = false;
        change(GT_OFF_RANGE, true);
    }
    pthread_mutex_unlock(&lock);
}

void gt_capture_pause(bool is_paused)
{
    pthread_mutex_lock(&lock);
    if (gt_segment_get() && is_paused != ((gt_config.capture->word & GT_OFF_PAUSED) != 0))
        change(GT_OFF_PAUSED, is_paused);
    pthread_mutex_unlock(&lock);
}
