/* Finds the traces that fail their checksums. */
#include "merge/assign.h"
#include "merge/passes.h"
#include "util/progress.h"

#include <string.h>

/* In a child of the worker, which damage ends. */
static void verify_from(gt_team *team, gt_parcel *order, gt_parcel *answer)
{
    (void)team, (void)answer;
    const gt_job *job = gt_parcel_take(order, sizeof *job);
    for (size_t i = job->first_own; i < job->end_own; i++) {
        gt_source *source = gt_input_open(&job->inputs.items[i]);
        gt_source_verify(source);
        gt_source_close(source);
        gt_progress_add(1);
    }
}

static void verify_own(gt_job rest, gt_parcel *damaged)
{
    while (rest.first_own < rest.end_own) {
        gt_parcel order = {0};
        gt_parcel_put(&order, &rest, sizeof rest);
        gt_outcome outcome = gt_crew_fork(verify_from, 1, &order);
        gt_parcel_clear(&order);
        if (outcome.ending == GT_TASK_FAILED)
            gt_die("%s", gt_parcel_take_text(&outcome.content));
        const char *path =
            outcome.ending == GT_TASK_DONE ? "" : gt_parcel_take_text(&outcome.content);
        while (rest.first_own < rest.end_own &&
               strcmp(rest.inputs.items[rest.first_own++].path, path) != 0)
            continue;
        gt_append_parcel(damaged, GT_CHIEF, &outcome.content);
        gt_parcel_clear(&outcome.content);
    }
}

void gt_verify_task(gt_team *team, gt_parcel *order, gt_parcel *answer)
{
    gt_job job = {0};
    gt_job_assign(&job, team, order);
    gt_team_begin_step(team, "checking traces", job.end_own - job.first_own);
    gt_parcel damaged = {0};
    verify_own(job, &damaged);
    gt_team_gather(team, &damaged, gt_append_parcel, answer);
    gt_job_free(&job);
}
