/* Nsight Systems' ids, for a whole job. Its own hold within one report, where here pids repeat
 * between hosts, and CUDA's numbers between processes. Each keeps its usual value in its low bits,
 * or unless it repeats, so that joins on it stay within a process. */
#ifndef GT_GTEXPORT_SQLITE_IDS_H
#define GT_GTEXPORT_SQLITE_IDS_H

#include "analysis/gtexport/events.h"
#include "analysis/gtexport/sqlite/database.h"

typedef struct {
    gt_database *database;
    const gt_events *events;
    GT_VECTOR(int64_t) devices; /* the deviceId of each of the timeline's, or -1 */
    gt_map pid_uses;            /* by how many ranks so far */
    int64_t numberings;         /* of correlations, so far */
    /* Of the rank at hand: */
    gt_map processes; /* globalPid by pid */
    gt_map callers;   /* by the high bits of a correlation */
} gt_ids;

/* These add the rows that describe the GPUs; and a rank's processes and threads. */
gt_ids gt_ids_create(gt_database *database, const gt_events *events);
void gt_ids_begin_rank(gt_ids *ids);

void gt_ids_free(gt_ids *ids);

int64_t gt_global_pid(gt_ids *ids, int32_t pid);
int64_t gt_global_tid(gt_ids *ids, uint32_t thread);

/* `thread` made the call, and may be GT_NO_THREAD. */
gt_cell gt_correlation_id(gt_ids *ids, uint64_t correlation, uint32_t thread);

/* The globalPid of what submitted it, once it has its correlation id. */
gt_cell gt_submitter(gt_ids *ids, const gt_work_row *work);

gt_cell gt_device_id(const gt_ids *ids, int32_t ordinal);

#endif
