/* From the paths on a command line to the files that they mean. */
#include "merge/job.h"

#include "util/number.h"

#include <errno.h>
#include <fts.h>
#include <string.h>
#include <sys/stat.h>

typedef struct {
    gt_job *job;
    gt_map seen;
    size_t timelines_named, timelines_found;
} search;

static void add_trace(gt_job *job, const char *path, gt_source *source)
{
    gt_input input = {.path = gt_strdup(path), .is_running = gt_source_is_running(source)};
    const gt_facts *facts = gt_source_facts(source);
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

static bool add_file(search *state, const char *path, const struct stat *status, bool is_named)
{
    bool *seen = gt_map_put(&state->seen, gt_mix(status->st_dev, status->st_ino));
    if (*seen)
        return true;
    bool is_foreign = false;
    gt_source *source = gt_source_open_if_ours(path, is_named ? NULL : &is_foreign);
    if (!source)
        return is_foreign;
    *seen = true;
    if (gt_source_format(source) == GT_FORMAT_TRACE) {
        add_trace(state->job, path, source);
    } else {
        if (!state->timelines_named) {
            free(state->job->timeline);
            state->job->timeline = gt_strdup(path);
        }
        ++*(is_named ? &state->timelines_named : &state->timelines_found);
    }
    gt_source_close(source);
    return true;
}

static int by_name(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* Within a folder, only visible .h5 files count: logs and drafts lie there too. */
static bool visit(search *state, FTS *walk, FTSENT *entry)
{
    bool is_named = entry->fts_level == FTS_ROOTLEVEL;
    const char *extension = strrchr(entry->fts_name, '.');
    if (!is_named && entry->fts_name[0] == '.')
        return fts_set(walk, entry, FTS_SKIP) == 0;
    if (entry->fts_info == FTS_D || entry->fts_info == FTS_DP || entry->fts_info == FTS_DC)
        return true;
    if (!is_named && (!extension || strcmp(extension, ".h5") != 0))
        return true;
    if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_NS || entry->fts_info == FTS_ERR)
        return gt_fail("cannot read %s: %s", entry->fts_path, strerror(entry->fts_errno));
    return add_file(state, entry->fts_path, entry->fts_statp, is_named);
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

bool gt_job_find(gt_job *job, char *const *paths, size_t count)
{
    search state = {.job = job, .seen = GT_MAP_OF(bool)};
    bool fine = true;
    for (size_t i = 0; i < count && fine; i++)
        fine = add_path(&state, paths[i]);
    gt_map_clear(&state.seen);
    if (!fine)
        return false;
    /* A wildcard also names the timeline of an earlier merge. */
    if (job->inputs.count) {
        if (state.timelines_named)
            gt_say("passing over %s: it is a timeline, and traces were given too", job->timeline);
        free(job->timeline);
        job->timeline = NULL;
        return true;
    }
    if (!job->timeline)
        return gt_fail("%s holds no gtwrap trace (*.h5)", count == 1 ? paths[0] : "the input");
    if ((state.timelines_named ? state.timelines_named : state.timelines_found) > 1)
        return gt_fail("there are several timelines, %s among them; name one", job->timeline);
    return true;
}
