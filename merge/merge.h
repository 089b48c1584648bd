/* Merges a job's traces into a timeline. Memory is bounded; the rest goes through $TMPDIR.
 * Failures are said in one line. */
#ifndef GT_MERGE_MERGE_H
#define GT_MERGE_MERGE_H

#include "merge/job.h"

/* The row of an option table that fills in gt_selection's `id`. */
#define GT_JOB_OPTION(variable)                                                                    \
    {                                                                                              \
        "job", 0, "ID",                                                                            \
            "of several jobs' traces, only this one's: a job id, JOB.STEP, or an id "              \
            "from the message that lists them",                                                    \
            .value = (variable)                                                                    \
    }

typedef struct {
    const char *draft; /* the file to write */
    const char *name;  /* what messages call it */
    bool is_compressed;
} gt_merge_output;

/* Writes the timeline of the traces that gt_job_find has found, less those that prove to be
 * damaged. The timeline says which those were; see merge/absent.h. */
bool gt_merge(gt_job *job, const gt_selection *selection, const gt_merge_output *output);

/* The timeline that files and folders stand for: the one that they name, or a temporary one
 * merged from their traces. Says what it lacks. NULL on failure. */
gt_source *gt_timeline_open(const gt_selection *selection);

#endif
