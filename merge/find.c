/* From the paths on a command line to the files that they mean. */
#include "merge/job.h"

#include "merge/runs.h"

#include <errno.h>
#include <fts.h>
#include <limits.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    char *first;
    size_t count;
} timelines;

typedef struct {
    gt_job *job;
    const gt_selection *selection;
    bool is_again, has_changed;
    gt_map seen;
    timelines named, found; /* of the job that is asked for */
    char *other_timeline;   /* why one is not */
} search;

uint64_t gt_file_identity(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 ? gt_mix(status.st_dev, status.st_ino) : 0;
}

/* A file may be named twice, or have two names. */
static bool is_new(search *state, uint64_t key)
{
    bool *seen = gt_map_put(&state->seen, key), was_seen = *seen;
    *seen = true;
    return !was_seen;
}

/* Takes over `line`. */
static void pass_over(gt_job *job, char *line)
{
    if (job->passed_over_count++)
        free(line);
    else
        job->passed_over = line;
}

/* A program that no launcher started is rank 0. */
static void add_trace(gt_job *job, const char *path, uint64_t file, gt_source *source)
{
    const gt_facts *facts = gt_source_facts(source);
    int64_t rank = gt_facts_number(facts, "rank", -1);
    int64_t start_ns = gt_facts_number(facts, "start_ns", -1);
    int64_t end_ns = gt_facts_number(facts, "end_ns", -1);
    if (rank > INT_MAX || start_ns < 0 || end_ns < start_ns || end_ns > GT_NEVER / 4) {
        gt_push(&job->left_out,
                gt_format("%s is damaged: its rank, start or end is missing or impossible", path));
        return;
    }
    gt_input input = {.path = gt_strdup(path),
                      .file = file,
                      .rank = (int)gt_max(rank, 0),
                      .is_running = gt_source_is_running(source)};
    for (size_t i = 0; i < facts->count; i++)
        gt_facts_set(&input.facts, facts->items[i].name, facts->items[i].text,
                     facts->items[i].number);
    if (gt_source_is_unfinished(source)) {
        input.rows = gt_alloc(GT_TABLE_COUNT, sizeof *input.rows);
        for (gt_table t = 0; t < GT_TABLE_COUNT; t++)
            input.rows[t] = gt_source_rows(source, t);
    }
    gt_push(&job->inputs, input);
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

static bool has_trace_name(const FTSENT *entry)
{
    const char *extension = strrchr(entry->fts_name, '.');
    return extension && strcmp(extension, ".h5") == 0;
}

/* An .h5 file that is not even HDF5 may be what a crashed host has left of a trace. */
static void add_refused(search *state, const FTSENT *entry, uint64_t file, gt_refusal refusal)
{
    bool is_foreign =
        refusal.kind == GT_FOREIGN_HDF5 || (refusal.kind == GT_NOT_HDF5 && !has_trace_name(entry));
    struct stat status;
    if (gt_file_identity(entry->fts_path) != file ||
        (entry->fts_level != FTS_ROOTLEVEL && lstat(entry->fts_path, &status) != 0 &&
         errno == ENOENT))
        state->has_changed = true;
    if ((is_foreign && entry->fts_level != FTS_ROOTLEVEL) || (file && !is_new(state, file)))
        free(refusal.text);
    else if (is_foreign)
        pass_over(state->job, refusal.text);
    else
        gt_push(&state->job->left_out, refusal.text);
}

static void add_file(search *state, const FTSENT *entry)
{
    const char *path = entry->fts_path;
    uint64_t file = gt_file_identity(path);
    gt_refusal refusal;
    gt_source *source = gt_source_try_open(path, &refusal);
    if (!source) {
        add_refused(state, entry, file, refusal);
        return;
    }
    const gt_facts *facts = gt_source_facts(source);
    bool is_named = entry->fts_level == FTS_ROOTLEVEL;
    if (gt_source_format(source) == GT_FORMAT_TRACE) {
        /* Sealing frees a file's number, which the next trace to be sealed may get. */
        uint64_t key = gt_mix(gt_mix(file, (uint64_t)gt_facts_number(facts, "start_ns", 0)),
                              (uint64_t)gt_facts_number(facts, "pid", 0));
        if (is_new(state, key))
            add_trace(state->job, path, file, source);
    } else if (is_new(state, gt_mix(file, is_named))) {
        add_timeline(state, path, facts, is_named);
    }
    gt_source_close(source);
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
    if (info == FTS_DNR)
        gt_push(&state->job->left_out,
                gt_format("cannot read %s: %s", entry->fts_path, strerror(entry->fts_errno)));
    else if (info != FTS_D && info != FTS_DP && info != FTS_DC &&
             (is_named || has_trace_name(entry)))
        add_file(state, entry);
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
            pass_over(job, gt_format("%s is a timeline, and traces were given too", given->first));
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
        bool is_last = !fine || !state.has_changed || looks == GT_MOST_LOOKS;
        fine = fine && is_last && settle(&state);
        gt_map_clear(&state.seen);
        free(state.named.first);
        free(state.found.first);
        free(state.other_timeline);
        if (is_last)
            return fine;
        gt_job_free(job);
    }
}
