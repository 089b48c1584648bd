#include "merge/command.h"

#include "merge/absent.h"
#include "merge/merge.h"
#include "merge/runs.h"
#include "trace/synthetic.h"
#include "util/file.h"
#include "util/options.h"
#include "util/outfile.h"
#include "util/progress.h"
#include "util/streams.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const char *output, *seal, *job_id;

static const gt_option options[] = {{"output", 'o', "FILE",
                                     "the timeline to write (default job.h5); an earlier one is "
                                     "replaced. - is stdout",
                                     .value = &output},
                                    {"seal", 0, NULL,
                                     "turn unfinished traces, left by a killed job, into ordinary "
                                     "HDF5 in place; merges too only if -o is given",
                                     .value = &seal},
                                    GT_JOB_OPTION(&job_id),
                                    {0}};

static void keep_showing(void)
{
    gt_progress_add(0);
}

/* A link stays, and leads to the sealed file. */
static bool seal_trace(const char *path)
{
    struct stat status;
    char *target =
        lstat(path, &status) == 0 && S_ISLNK(status.st_mode) ? realpath(path, NULL) : NULL;
    bool is_sealed = gt_seal(target ? target : path, keep_showing);
    free(target);
    return is_sealed;
}

static bool seal_traces(gt_job *job)
{
    bool fine = true;
    gt_remove_on_exit(NULL); /* for the drafts of gt_seal */
    gt_progress_begin("sealing traces", job->inputs.count);
    for (size_t i = 0; i < job->inputs.count; i++) {
        gt_input *input = &job->inputs.items[i];
        if (input->is_running)
            fine =
                gt_fail("%s is still being written; seal it when its job has ended", input->path);
        else if (input->rows && !seal_trace(input->path))
            fine = false;
        input->file = gt_file_identity(input->path);
        gt_progress_add(1);
    }
    gt_progress_end();
    return fine;
}

/* A slip of the hand must not cost a trace, or the program's own results. */
static bool may_replace(const gt_job *job, const char *path)
{
    struct stat status;
    if (strcmp(path, "-") == 0 || stat(path, &status) != 0 || !S_ISREG(status.st_mode) ||
        !status.st_size)
        return true;
    if (job->timeline && gt_file_identity(job->timeline) == gt_file_identity(path))
        return gt_fail("found no traces, and the timeline %s is both input and output; name the "
                       "traces, or another output with -o",
                       path);
    gt_refusal refusal = {0};
    gt_source *source = gt_source_try_open(path, &refusal);
    free(refusal.text);
    bool is_trace = source && gt_source_format(source) == GT_FORMAT_TRACE, is_ours = source != NULL;
    gt_source_close(source);
    if (is_trace || !is_ours)
        return gt_fail("%s exists and is %s; remove it or choose another name with -o", path,
                       is_trace ? "a trace" : "not a timeline");
    return true;
}

static bool copy_timeline(const char *from, const char *draft, const char *name)
{
    gt_source *original = gt_source_open(from);
    if (!original)
        return false;
    gt_progress_begin("copying the timeline", 0);
    gt_source_verify(original);
    gt_source_close(original);
    bool fine = gt_copy_file(from, draft, keep_showing) ||
                gt_fail("cannot copy %s to %s: %s", from, name, strerror(errno));
    gt_progress_end();
    return fine;
}

static bool write_output(gt_job *job, const gt_selection *selection, const char *path)
{
    if (!may_replace(job, path))
        return false;
    gt_outfile file = gt_outfile_open_binary(path);
    const char *draft = gt_outfile_stage(&file);
    char *name = file.scratch ? gt_temp_name("timeline") : gt_strdup(path);
    bool fine = job->timeline ? copy_timeline(job->timeline, draft, name)
                              : gt_merge(job, selection, &(gt_merge_output){draft, name, true});
    free(name);
    gt_source *timeline = fine ? gt_source_open(draft) : NULL;
    if (!timeline) {
        gt_outfile_abandon(&file);
        return false;
    }
    gt_source_set_name(timeline, job->timeline ? job->timeline : gt_selection_name(selection));
    gt_absent_tell(job, timeline);
    gt_say_if_synthetic(timeline);
    gt_source_close(timeline);
    gt_outfile_finish(&file);
    return true;
}

int gt_merge_command(const char *name, const char *summary, const char *examples, int argc,
                     char **argv)
{
    static gt_command command = {.usage = "[OPTIONS] FOLDER | TRACE...", .tables = {options}};
    command.name = name;
    command.summary = summary;
    command.examples = examples;
    gt_message_init(name);
    gt_streams_prepare();
    int count = gt_options_parse(&command, argc, argv);
    if (!count)
        gt_usage_error("no traces given; name their folder, as in gtmerge run -o job.h5");
    if (output && !*output)
        gt_usage_error("-o needs the name of a file, as in -o job.h5");
    gt_selection selection = {argv, (size_t)count, job_id};
    gt_job job = {0};
    bool is_found = gt_job_find(&job, &selection, false) &&
                    (!job_id || job.timeline || gt_run_choose(&job, &selection));
    bool fine = is_found && (!gt_option_is_on(seal) || seal_traces(&job));
    if (is_found && (output || !gt_option_is_on(seal)))
        fine = write_output(&job, &selection, output ? output : "job.h5") && fine;
    else if (is_found)
        gt_absent_tell(&job, NULL);
    gt_job_free(&job);
    return fine ? GT_EXIT_OK : GT_EXIT_FAULT;
}
