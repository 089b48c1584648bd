/* Tells apart the runs whose traces lie together: jobs, their steps, and starts of a program that
 * no launcher gave an id. See docs/reports.md. */
#ifndef GT_MERGE_RUNS_H
#define GT_MERGE_RUNS_H

#include "merge/job.h"
#include "trace/sink.h"

/* Keeps the inputs of the only run, or of the one that is asked for, in order of rank, and sets the
 * job's id. False after one line that lists the runs. */
bool gt_run_choose(gt_job *job, const gt_selection *selection);

/* Tells the timeline which run it is of. */
void gt_run_describe(const gt_job *job, gt_sink *sink);

/* Whether --job `id` fits the trace or timeline that has these facts. */
bool gt_run_is_named(const gt_facts *facts, const char *id);

#endif
