/* When the writer starts and stops the capture, commits, and ends the program.
 * The writer's main thread only. */
#ifndef GT_WRITER_SCHEDULE_H
#define GT_WRITER_SCHEDULE_H

#include "wrap/writer/steering.h"

typedef struct {
    gt_run *run;
    const gt_recordings *recordings;
    gt_steering *steering; /* or NULL */
    bool owes_answer;
    int64_t committed_ns;
    int64_t shut_down_ns; /* GT_NEVER until every capture has come to its planned end */
    bool has_killed;
} gt_schedule;

/* Once there is a recording. */
gt_schedule gt_schedule_begin(gt_run *run, const gt_recordings *recordings);
void gt_schedule_end(gt_schedule *schedule);

/* Does what --delay, --duration and gtctl ask for by now. */
void gt_schedule_switch(gt_schedule *schedule, int64_t now_ns);

bool gt_schedule_wants_commit(const gt_schedule *schedule, int64_t now_ns);

/* True, once, when it is time for --kill. */
bool gt_schedule_committed(gt_schedule *schedule, int64_t now_ns);

#endif
