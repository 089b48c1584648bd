/* From the paths on a command line to the files that they mean. */
#include "merge/job.h"

#include "merge/probe.h"
#include "merge/runs.h"
#include "trace/capacity.h"

#include <errno.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    char *first;
    size_t count;
} timelines;

/* A file as the walk found it, or a folder that it could not read. */
typedef struct {
    char *path;
    uint64_t file;
    int64_t bytes;
    bool is_named;
    int folder_error;
} sighting;

typedef struct {
    gt_job *job;
    const gt_selection *selection;
    bool is_again, has_changed;
    GT_VECTOR(sighting) sightings;
    gt_map seen;
    timelines named, found; /* of the job that is asked for */
    char *other_timeline;   /* why one is not */
} search;

static uint64_t identity_of(const struct stat *status)
{
    return gt_mix(status->st_dev, status->st_ino);
}

uint64_t gt_file_identity(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? identity_of(&status) : 0;
}

/* A file may be named twice, or have two names. */
static bool is_new(search *state, uint64_t key)
{
    bool *seen = gt_map_put(&state->seen, key), was_seen = *seen;
    *seen = true;
    return !was_seen;
}

/* Takes the input over. A program that no launcher started is rank 0. */
static void add_trace(gt_job *job, const sighting *seen, gt_input *input)
{
    int64_t rank = gt_facts_number(&input->facts, "rank", -1);
    int64_t start_ns = gt_facts_number(&input->facts, "start_ns", -1);
    int64_t end_ns = gt_facts_number(&input->facts, "end_ns", -1);
    if (start_ns < 0 || end_ns < start_ns || end_ns > GT_LATEST_IN_TRACE ||
        end_ns - start_ns > GT_LONGEST_RUN) {
        gt_push(&job->left_out,
                gt_format("%s is damaged: its start or end is missing or impossible", seen->path));
        return;
    }
    input->file = seen->file;
    input->bytes = seen->bytes;
    input->rank = (int)gt_max(rank, 0);
    gt_push(&job->inputs, *input);
    *input = (gt_input){0};
}

static void add_timeline(search *state, const char *path, const gt_facts *facts, bool is_named)
{
    const char *id = state->selection->id;
    timelines *kind = is_named ? &state->named : &state->found;
    if (!id || gt_run_is_named(facts, id)) {
        if (!kind->count++)
            kind->first = gt_strdup(path);
    } else if (!state->other_timeline) {
        const char *run = gt_facts_text(facts, "run");
        state->other_timeline = gt_format("%s is the timeline of job '%s', not of '%s'", path,
                                          *run ? run : gt_facts_text(facts, "job"), id);
    }
}

static bool has_trace_name(const char *path)
{
    const char *extension = strrchr(path, '.');
    return extension && strcmp(extension, ".h5") == 0;
}

/* An .h5 file that is not even HDF5 may be what a crashed host has left of a trace. */
static bool add_refused(search *state, const sighting *seen, gt_refusal refusal)
{
    bool is_foreign = refusal.kind == GT_FOREIGN_HDF5 ||
                      (refusal.kind == GT_NOT_HDF5 && !has_trace_name(seen->path));
    struct stat status;
    if (gt_file_identity(seen->path) != seen->file ||
        (!seen->is_named && lstat(seen->path, &status) != 0 && errno == ENOENT))
        state->has_changed = true;
    bool fine = state->has_changed || gt_workers_reach(seen->path, refusal.text);
    if ((is_foreign && !seen->is_named) || (seen->file && !is_new(state, seen->file)))
        free(refusal.text);
    else if (is_foreign)
        gt_job_pass_over(state->job, refusal.text);
    else
        gt_push(&state->job->left_out, refusal.text);
    return fine;
}

static bool add_file(search *state, const sighting *seen, gt_probed probed)
{
    const gt_facts *facts = &probed.input.facts;
    if (probed.refusal.text)
        return add_refused(state, seen, probed.refusal);
    if (probed.format == GT_FORMAT_TRACE) {
        /* Sealing frees a file's number, which the next trace to be sealed may get. */
        uint64_t key = gt_mix(gt_mix(seen->file, (uint64_t)gt_facts_number(facts, "start_ns", 0)),
                              (uint64_t)gt_facts_number(facts, "pid", 0));
        if (is_new(state, key))
            add_trace(state->job, seen, &probed.input);
    } else if (is_new(state, gt_mix(seen->file, seen->is_named))) {
        add_timeline(state, seen->path, facts, seen->is_named);
    }
    gt_input_free(&probed.input);
    return true;
}

static bool add_sightings(search *state)
{
    GT_VECTOR(char *) paths = {0};
    for (size_t i = 0; i < state->sightings.count; i++)
        if (!state->sightings.items[i].folder_error)
            gt_push(&paths, state->sightings.items[i].path);
    gt_parcel found = {0};
    bool fine = gt_probe(paths.items, paths.count, &found);
    for (size_t i = 0; i < state->sightings.count && fine; i++) {
        const sighting *seen = &state->sightings.items[i];
        if (seen->folder_error)
            gt_push(&state->job->left_out,
                    gt_format("cannot read %s: %s", seen->path, strerror(seen->folder_error)));
        else
            fine = add_file(state, seen, gt_probed_take(&found));
    }
    gt_parcel_clear(&found);
    free(paths.items);
    return fine;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Within a folder, only visible .h5 files count: logs and drafts lie there too. */
static bool visit(search *state, FTS *walk, FTSENT *entry)
{
    bool is_named = entry->fts_level == FTS_ROOTLEVEL;
    int info = entry->fts_info;
    bool has_failed = info == FTS_DNR || info == FTS_NS || info == FTS_ERR;
    if (!is_named && entry->fts_name[0] == '.')
        return fts_set(walk, entry, FTS_SKIP) == 0;
    if (is_named && has_failed && !state->is_again)
        return gt_fail("cannot read %s: %s", entry->fts_path, strerror(entry->fts_errno));
    if (info == FTS_D || info == FTS_DP || info == FTS_DC ||
        (info != FTS_DNR && !is_named && !has_trace_name(entry->fts_name)))
        return true;
    sighting seen = {gt_strdup(entry->fts_path), .is_named = is_named,
                     .folder_error = info == FTS_DNR ? entry->fts_errno : 0};
    seen.file = info == FTS_F ? identity_of(entry->fts_statp) : gt_file_identity(seen.path);
    seen.bytes = info == FTS_F ? entry->fts_statp->st_size : 0;
    gt_push(&state->sightings, seen);
    return true;
}

static bool add_path(search *state, char *path)
{
    FTS *walk = fts_open((char *[]){path, NULL}, FTS_LOGICAL | FTS_NOCHDIR, by_name);
    if (!walk)
        return gt_fail("cannot read '%s': %s", path, strerror(errno));
    bool fine = true;
    for (FTSENT *entry; fine && (entry = fts_read(walk));)
        fine = visit(state, walk, entry);
    fts_close(walk);
    return fine;
}

bool gt_job_refuse_empty(const gt_job *job, const gt_selection *selection)
{
    if (job->left_out.count > 1)
        return gt_fail("none of %zu files can be used; %s", job->left_out.count,
                       job->left_out.items[0]);
    if (job->left_out.count || job->passed_over)
        return gt_fail("%s", job->left_out.count ? job->left_out.items[0] : job->passed_over);
    return gt_fail("%s holds no gtwrap trace (*.h5)", gt_selection_name(selection));
}

/* Traces come first, since a wildcard also names the timeline of an earlier merge. */
static bool settle(const search *state)
{
    gt_job *job = state->job;
    const timelines *given = state->named.count ? &state->named : &state->found;
    if (job->inputs.count) {
        if (state->named.count)
            gt_job_pass_over(
                job, gt_format("%s is a timeline, and traces were given too", given->first));
        return true;
    }
    if (!given->count)
        return state->other_timeline ? gt_fail("%s", state->other_timeline)
                                     : gt_job_refuse_empty(job, state->selection);
    /* It may be that of an earlier run than the traces which cannot be read. */
    if (!state->named.count && job->left_out.count)
        return gt_fail("%s; to read the timeline %s, name it", job->left_out.items[0],
                       given->first);
    if (given->count > 1)
        return gt_fail("there are several timelines, %s among them; name one", given->first);
    job->timeline = gt_strdup(given->first);
    return true;
}

bool gt_job_find(gt_job *job, const gt_selection *selection, bool is_again)
{
    for (int looks = 1;; looks++) {
        search state = {.job = job,
                        .selection = selection,
                        .is_again = is_again || looks > 1,
                        .seen = GT_MAP_OF(bool)};
        bool fine = true;
        for (size_t i = 0; i < selection->count && fine; i++)
            fine = add_path(&state, selection->paths[i]);
        fine = fine && add_sightings(&state);
        bool is_last = !fine || !state.has_changed || looks == GT_MOST_LOOKS;
        fine = fine && is_last && settle(&state);
        for (size_t i = 0; i < state.sightings.count; i++)
            free(state.sightings.items[i].path);
        free(state.sightings.items);
        gt_map_clear(&state.seen);
        free(state.named.first);
        free(state.found.first);
        free(state.other_timeline);
        if (is_last)
            return fine;
        gt_job_free(job);
    }
}
