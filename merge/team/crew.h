/* Has a team of processes do a task. HDF5 takes no threads, and damage can show at any depth of any
 * pass: the end of the workers then takes along all that rested on the damaged trace, in memory and
 * in $TMPDIR, and the caller is as it was. Call with no other thread running and no HDF5 file open.
 */
#ifndef GT_MERGE_TEAM_CREW_H
#define GT_MERGE_TEAM_CREW_H

#include "merge/team/team.h"

#include <sys/types.h>

/* Only the chief gets the order and gives the answer. A worker fails by saying why, which ends all
 * of them; only the first such line reaches the user. */
typedef void gt_task(gt_team *team, gt_parcel *order, gt_parcel *answer);

typedef enum {
    GT_TASK_DONE,    /* the content is the answer */
    GT_TASK_FAILED,  /* for the reason in its text */
    GT_TASK_GAVE_UP, /* on the file that its first text names, for the reason in the second */
} gt_ending;

/* The caller clears the content. */
typedef struct {
    gt_ending ending;
    gt_parcel content;
} gt_outcome;

/* Starts workers, of which the task has use for `wanted`, and waits until none is left. */
typedef gt_outcome gt_crew(gt_task *task, size_t wanted, gt_parcel *order);

/* Children of this process, one for each core. */
gt_crew gt_crew_fork;

/* By the crew that was last chosen, or else by gt_crew_fork. Clears the order, and says the reason
 * for a failure. */
gt_crew gt_crew_run;
void gt_crew_choose(gt_crew *crew);

/* In a worker: removes the file if the merge is interrupted, however that is done. */
void gt_worker_guard(const char *path);

/* For crews. A worker tells its outcome by `line`, a stream socket, and ends with its parent. */
_Noreturn void gt_worker_serve(gt_task *task, gt_team *team, gt_parcel *order, int line,
                               pid_t parent);

/* Wait for a worker whose line has something to read; and end one. Both close the line. */
gt_outcome gt_worker_await(pid_t worker, int line);
void gt_worker_stop(pid_t worker, int line);

gt_outcome gt_failure(const char *reason);

/* An outcome as one parcel, and back. Both take their argument over. */
gt_parcel gt_outcome_wrap(gt_outcome outcome);
gt_outcome gt_outcome_unwrap(gt_parcel parcel);

/* Write all of a parcel and then the end of the stream, and read to that end. */
void gt_line_write(int line, const gt_parcel *parcel);
gt_parcel gt_line_read(int line);

#endif
