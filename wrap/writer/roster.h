/* One gtwrap's processes, and the recordings to which they belong. The writer's main thread only.
 */
#ifndef GT_WRITER_ROSTER_H
#define GT_WRITER_ROSTER_H

#include "wrap/writer/process.h"

/* The owner sets `run`, adds the first reading of the clocks and opens the first recording, which
 * is the program's own. */
typedef struct {
    const gt_run *run;
    gt_tick_map ticks;
    gt_recordings recordings;
    GT_VECTOR(gt_process *) processes;
    bool is_handed_over; /* the first recording has gone to a launcher's worker */
} gt_roster;

/* Takes in the process whose memory this is, or refuses it. The descriptor stays the caller's. */
void gt_roster_add(gt_roster *roster, int memory, pid_t pid);

/* The program's trace then says that it is incomplete. */
void gt_roster_refuse(gt_roster *roster, pid_t pid, const char *why);

void gt_roster_drain(gt_roster *roster);

/* A commit is these two with a drain in between, which began at `now_ns`. `ended` is NULL but for
 * the last, after which no process is left. */
void gt_roster_note_deaths(gt_roster *roster);
void gt_roster_commit(gt_roster *roster, int64_t now_ns, const char *ended);

#endif
