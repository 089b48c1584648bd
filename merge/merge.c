#include "merge/merge.h"

#include "merge/absent.h"
#include "merge/assign.h"
#include "merge/passes.h"
#include "merge/runs.h"
#include "util/file.h"
#include "util/progress.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static gt_outcome run(gt_task *task, const gt_job *job, gt_parcel *order)
{
    gt_progress_begin("merging", 0);
    gt_outcome outcome = gt_crew_run(task, gt_job_put(order, job), order);
    gt_progress_end();
    return outcome;
}

static gt_outcome attempt(const gt_job *job, const gt_merge_output *output)
{
    gt_parcel order = {0};
    gt_parcel_put_text(&order, output->draft);
    gt_parcel_put_text(&order, output->name);
    gt_parcel_put_number(&order, output->is_compressed);
    gt_outcome outcome = run(gt_merge_task, job, &order);
    /* Only now: a trace that turned out to be damaged might have been the cause. */
    if (outcome.ending == GT_TASK_DONE && !gt_parcel_take_number(&outcome.content))
        gt_say("the traffic between some hosts fits no steady clock; see gtstats -r clock_sync");
    return outcome;
}

static size_t input_named(const gt_job *job, const char *path)
{
    size_t input = 0;
    while (input + 1 < job->inputs.count && strcmp(job->inputs.items[input].path, path) != 0)
        input++;
    return input;
}

/* `damage` has a path and a reason for each trace. */
static bool leave_out(gt_job *job, gt_parcel *damage)
{
    for (damage->taken = 0; gt_parcel_has_more(damage);) {
        const char *path = gt_parcel_take_text(damage), *reason = gt_parcel_take_text(damage);
        if (!gt_workers_reach(path, reason))
            return false;
        gt_job_leave_out(job, input_named(job, path), reason);
    }
    return true;
}

/* What damaged one trace, such as a failed server, has often damaged many, and one reading of
 * them all is cheaper than a merge for each. If it finds any, `met` can wait for the next merge:
 * which of several a merge meets first is chance. A worker that can start no process gives up at
 * the first that it finds. */
static bool leave_out_damaged(gt_job *job, gt_parcel *met)
{
    gt_outcome outcome = run(gt_verify_task, job, &(gt_parcel){0});
    bool fine = outcome.ending != GT_TASK_FAILED &&
                leave_out(job, outcome.content.bytes.count ? &outcome.content : met);
    gt_parcel_clear(&outcome.content);
    return fine;
}

static bool has_changed(const gt_job *job, gt_parcel *damage)
{
    const gt_input *input = &job->inputs.items[input_named(job, gt_parcel_take_text(damage))];
    return gt_file_identity(input->path) != input->file;
}

static bool look_again(gt_job *job, const gt_selection *selection)
{
    gt_job_free(job);
    if (!gt_job_find(job, selection, true))
        return false;
    return !job->timeline || gt_fail("the traces were removed while they were being read");
}

/* A running job's trace is renamed once MPI gives the rank, and may be moved at the end. */
bool gt_merge(gt_job *job, const gt_selection *selection, const gt_merge_output *output)
{
    bool is_verified = false;
    for (int looks = 1; job->inputs.count;) {
        if (!job->id && !gt_run_choose(job, selection))
            return false;
        gt_outcome outcome = attempt(job, output);
        bool goes_on = outcome.ending == GT_TASK_GAVE_UP;
        if (goes_on && has_changed(job, &outcome.content) && looks++ < GT_MOST_LOOKS) {
            is_verified = false;
            goes_on = look_again(job, selection);
        } else if (goes_on && !is_verified) {
            goes_on = is_verified = leave_out_damaged(job, &outcome.content);
        } else if (goes_on) {
            goes_on = leave_out(job, &outcome.content);
        }
        gt_parcel_clear(&outcome.content);
        if (!goes_on)
            return outcome.ending == GT_TASK_DONE;
    }
    return gt_job_refuse_empty(job, selection);
}

static gt_source *open_merged(gt_job *job, const gt_selection *selection)
{
    char *name = gt_temp_name("timeline");
    gt_source *timeline = NULL;
    char *path = gt_named_temp_file();
    if (!path) {
        gt_say("cannot write %s: %s", name, strerror(errno));
    } else {
        if (gt_merge(job, selection, &(gt_merge_output){path, name, false}))
            timeline = gt_source_open(path);
        if (timeline)
            gt_source_set_name(timeline, gt_selection_name(selection));
        unlink(path);
        gt_remove_on_exit(NULL);
    }
    free(name);
    free(path);
    return timeline;
}

gt_source *gt_timeline_open(const gt_selection *selection)
{
    gt_job job = {0};
    gt_source *timeline = NULL;
    if (gt_job_find(&job, selection, false))
        timeline = job.timeline ? gt_source_open(job.timeline) : open_merged(&job, selection);
    if (timeline)
        gt_absent_tell(&job, timeline);
    gt_job_free(&job);
    return timeline;
}
