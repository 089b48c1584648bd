/* Merges a job's traces into a timeline. Memory is bounded; the rest goes through $TMPDIR.
 * Failures are said in one line. */
#ifndef GT_MERGE_MERGE_H
#define GT_MERGE_MERGE_H

#include "merge/job.h"

/* Writes the timeline of a job that has been found to `draft`. Messages call the file `name`. */
bool gt_merge(gt_job *job, const char *draft, const char *name, bool compressed);

/* The timeline that files and folders stand for: the one that they name, or a temporary one
 * merged from their traces. NULL on failure. */
gt_source *gt_timeline_open(char *const *paths, size_t count);

#endif
