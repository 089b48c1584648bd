/* The worker of one MPI process. It is this program started anew, and never calls MPI: so it can
 * end at damage or a fault as under gtmerge, and no network driver has to survive a fork. */
#ifndef GT_MERGE_MPI_SPAWN_H
#define GT_MERGE_MPI_SPAWN_H

#include "merge/team/crew.h"

typedef struct {
    pid_t pid;
    int wire, line; /* for its packets, and for its order and outcome */
} gt_spawned;

/* By which all processes know a task. */
int gt_task_number(gt_task *task);

/* False with the cause in errno. */
bool gt_spawn(gt_spawned *worker, int task, int me, int size, const gt_parcel *order);

/* Returns unless this process is such a worker. */
void gt_serve_if_spawned(int argc, char **argv);

#endif
