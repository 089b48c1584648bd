#include "merge/merge.h"

#include "merge/absent.h"
#include "merge/attempt.h"
#include "merge/rank.h"
#include "merge/runs.h"
#include "util/file.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

static gt_sorter *sorter_of(size_t size, size_t key_words)
{
    return gt_sorter_create(size, key_words, GT_SORTER_MEMORY);
}

/* Clocks are numbered in order of their first ranks. */
static void read_traffic(gt_job *job, gt_traffic *traffic, gt_nccl *nccl)
{
    size_t clocks_seen = 0;
    for (size_t i = 0; i < job->inputs.count; i++) {
        gt_source *source = gt_input_open(&job->inputs.items[i]);
        gt_extract(job, i, source, traffic);
        gt_nccl_extract(nccl, job, i, source);
        if (job->inputs.items[i].clock == clocks_seen) {
            size_t count = 0;
            gt_clock_row *readings = gt_source_load(source, GT_TRACE_CLOCK, &count);
            gt_clock_set_realtime(&job->clocks.items[clocks_seen++], readings, count);
            free(readings);
        }
        gt_source_close(source);
    }
    gt_nccl_gather(nccl);
}

static bool fit_clocks(gt_job *job, gt_traffic *traffic, gt_nccl *nccl, int64_t gpu_slack_ns)
{
    traffic->precedences = sorter_of(sizeof(gt_precedence), 0);
    gt_messages_bound_clocks(job, traffic);
    gt_collectives_bound_clocks(job, traffic);
    gt_nccl_bound_clocks(nccl, job, gpu_slack_ns, traffic->precedences);
    bool is_steady = gt_clocks_solve(&job->clocks, traffic->precedences);
    gt_sorter_free(traffic->precedences);
    return is_steady;
}

/* False if the traffic contradicts itself by more than GPU times can be blamed for. */
static bool solve_clocks(gt_job *job, gt_traffic *traffic, gt_nccl *nccl)
{
    bool is_steady = job->clocks.count < 2 || fit_clocks(job, traffic, nccl, 0) ||
                     (nccl->parts && fit_clocks(job, traffic, nccl, GT_GPU_CLOCK_SLACK_NS));
    job->start_ns = GT_NEVER;
    for (size_t c = 0; c < job->clocks.count; c++) {
        const gt_clock *clock = &job->clocks.items[c];
        job->start_ns = gt_min(job->start_ns, gt_curve_apply(&clock->curve, clock->first_ns));
    }
    return is_steady;
}

static void find_waits(gt_job *job, gt_traffic *traffic, gt_sink *sink)
{
    gt_hang_write(traffic);
    traffic->queries = sorter_of(sizeof(gt_progress_query), GT_QUERY_KEY);
    gt_collectives_find_waits(job, traffic);
    gt_sorter_free(traffic->entries);
    traffic->messages = sorter_of(sizeof(gt_message_row), 1);
    gt_messages_find_waits(job, traffic);
    gt_sorter_free(traffic->sends);
    gt_sorter_free(traffic->receives);
    gt_write_sorted(sink, GT_TIMELINE_MESSAGES, traffic->messages);
    gt_progress_find_waits(job, traffic);
    gt_sorter_free(traffic->queries);
}

static void write_timeline(gt_job *job, gt_sink *sink)
{
    gt_traffic traffic = {.sends = sorter_of(sizeof(gt_end), GT_END_KEY),
                          .receives = sorter_of(sizeof(gt_end), GT_END_KEY),
                          .entries = sorter_of(sizeof(gt_entry), GT_ENTRY_KEY),
                          .arrivals = sorter_of(sizeof(gt_arrival), GT_ARRIVAL_KEY),
                          .sink = sink};
    gt_nccl nccl = {0};
    gt_job_assign_clocks(job);
    read_traffic(job, &traffic, &nccl);
    bool is_steady = solve_clocks(job, &traffic, &nccl);
    find_waits(job, &traffic, sink);
    gt_nccl_find_blocked(&nccl, job, sink);
    gt_nccl_find_waits(&nccl, job, sink);

    gt_devices devices = {0};
    gt_sorter_rewind(traffic.arrivals);
    for (size_t i = 0; i < job->inputs.count; i++)
        gt_rank_write(job, i, traffic.arrivals, &nccl, &devices, sink);
    gt_sorter_free(traffic.arrivals);
    gt_nccl_free(&nccl);
    gt_counters_write(&devices, sink);
    gt_devices_write(&devices, sink);

    gt_sink_set_number(sink, "dependencies", 1);
    gt_run_describe(job, sink);
    gt_absent_describe(job, sink);
    /* Only now: a trace that turned out to be damaged might have been the cause. */
    if (!is_steady)
        gt_say("the traffic between some hosts fits no steady clock; see gtstats -r clock_sync");
}

static bool merge_into(gt_job *job, const void *context)
{
    const gt_merge_output *output = context;
    gt_sink *sink = gt_sink_create_timeline(output->draft, output->is_compressed);
    if (sink)
        write_timeline(job, sink);
    if (!sink || !gt_sink_close(sink))
        return gt_fail("cannot write %s: %s", output->name, strerror(errno));
    return true;
}

/* Checks the inputs from number `*context` on. */
static bool verify_from(gt_job *job, const void *context)
{
    for (size_t i = *(const size_t *)context; i < job->inputs.count; i++) {
        gt_source *source = gt_input_open(&job->inputs.items[i]);
        gt_source_verify(source);
        gt_source_close(source);
    }
    return true;
}

/* What damaged one trace, such as a failed server, has often damaged many, and one reading of
 * them all is cheaper than a merge for each. */
static bool leave_out_damaged(gt_job *job)
{
    for (size_t first = 0;;) {
        gt_attempted outcome = gt_attempt(job, verify_from, &first);
        if (outcome.kind != GT_ATTEMPT_GAVE_UP)
            return outcome.kind == GT_ATTEMPT_DONE;
        first = outcome.input;
        gt_job_leave_out(job, outcome.input, outcome.line);
    }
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
        gt_attempted outcome = gt_attempt(job, merge_into, output);
        if (outcome.kind != GT_ATTEMPT_GAVE_UP)
            return outcome.kind == GT_ATTEMPT_DONE;
        const gt_input *input = &job->inputs.items[outcome.input];
        if (gt_file_identity(input->path) != input->file && looks++ < GT_MOST_LOOKS) {
            is_verified = false;
            if (!look_again(job, selection))
                return false;
            continue;
        }
        gt_job_leave_out(job, outcome.input, outcome.line);
        if (!is_verified && !leave_out_damaged(job))
            return false;
        is_verified = true;
    }
    return gt_job_refuse_empty(job, selection);
}

static gt_source *open_merged(gt_job *job, const gt_selection *selection)
{
    char *name = gt_format("a temporary timeline in %s (set TMPDIR)", gt_temp_folder());
    gt_source *timeline = NULL;
    char *path = gt_named_temp_file();
    if (!path) {
        gt_say("cannot write %s: %s", name, strerror(errno));
    } else {
        if (gt_merge(job, selection, &(gt_merge_output){path, name, false}))
            timeline = gt_source_open(path);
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
