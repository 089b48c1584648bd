/* The gtwraps that wait for orders in a folder. */
#ifndef GT_CTL_JOB_H
#define GT_CTL_JOB_H

#include "util/memory.h"
#include "wrap/ctl/protocol.h"

typedef struct {
    int rank, size;
    unsigned reasons; /* why its capture is off */
} gt_rank_state;

/* One gtwrap, as its last answer has it. */
typedef struct {
    char *stem; /* of its two files */
    char *job, *launch;
    uint64_t token;
    GT_VECTOR(gt_rank_state) ranks;
} gt_listener;

typedef GT_VECTOR(gt_listener) gt_listeners;

/* Adds those in the folder and its subfolders, but for those that are known to be dead and, unless
 * `job` is NULL, those of other jobs. False after one line. */
bool gt_listeners_find(gt_listeners *found, char *folder, const char *job);

/* Reads its answer again. False if it has ended. */
bool gt_listener_update(gt_listener *listener);

/* Leaves an empty list. */
void gt_listeners_free(gt_listeners *listeners);

#endif
