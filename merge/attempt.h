/* Reads a job's traces in a child process. Damage can show at any depth of any pass; the end of the
 * child then takes along all that rested on the damaged trace, in memory and in $TMPDIR, and the
 * parent's job is as it was. Call with no other thread running and no HDF5 file open. */
#ifndef GT_MERGE_ATTEMPT_H
#define GT_MERGE_ATTEMPT_H

#include "merge/job.h"

#include <limits.h>

typedef struct {
    enum {
        GT_ATTEMPT_FAILED, /* and that has been said */
        GT_ATTEMPT_DONE,
        GT_ATTEMPT_GAVE_UP /* on `input`, for the reason in `line`, which has not */
    } kind;
    size_t input;
    char line[PATH_MAX + 256];
} gt_attempted;

/* Only what `work` writes to files lasts. It is false after one line. */
gt_attempted gt_attempt(gt_job *job, bool (*work)(gt_job *job, const void *context),
                        const void *context);

#endif
