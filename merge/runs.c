#include "merge/runs.h"

#include "merge/copies.h"
#include "trace/synthetic.h"
#include "util/intern.h"
#include "util/text.h"

#include <stdio.h>
#include <string.h>

/* Programs without MPI need not overlap, but one launcher starts a host's within this time. */
#define STARTED_WITHIN (5 * GT_SECOND)

enum { MOST_RUNS_DESCRIBED = 6, COMMAND_WIDTH = 48 };

typedef struct {
    gt_input *input;
    gt_interval lived; /* by CLOCK_REALTIME */
    int64_t key;       /* by which its group is being split */
} member;

typedef struct {
    member *members;
    size_t count;
    int64_t started_ns;
    char *stem, *id; /* `id` has a number too if `stem` also fits other runs */
} run;

typedef GT_VECTOR(run) run_list;

static const char *text_of(const member *one, const char *name)
{
    return gt_facts_text(&one->input->facts, name);
}

static int64_t number_of(const member *one, const char *name)
{
    return gt_facts_number(&one->input->facts, name, -1);
}

static member member_of(gt_input *input)
{
    member one = {.input = input};
    one.lived.to_ns = gt_clamp(number_of(&one, "end_realtime_ns"), 0, GT_NEVER);
    one.lived.from_ns = one.lived.to_ns - (number_of(&one, "end_ns") - number_of(&one, "start_ns"));
    return one;
}

static int by_rank(const void *left, const void *right)
{
    const gt_input *a = ((const member *)left)->input, *b = ((const member *)right)->input;
    return a->rank != b->rank ? GT_ORDER(a->rank, b->rank) : strcmp(a->path, b->path);
}

static int by_key(const void *left, const void *right)
{
    const member *a = left, *b = right;
    return a->key != b->key ? GT_ORDER(a->key, b->key) : by_rank(a, b);
}

/* Of members in order of rank, the first whose rank comes again; NULL if there is none. */
static const member *find_twin(const member *members, size_t count)
{
    for (size_t i = 1; i < count; i++)
        if (members[i - 1].input->rank == members[i].input->rank)
            return &members[i - 1];
    return NULL;
}

static bool has_two_sizes(const member *members, size_t count)
{
    int64_t known = -1;
    for (size_t i = 0; i < count; i++) {
        int64_t size = number_of(&members[i], "size");
        if (size > 0 && known > 0 && size != known)
            return true;
        known = gt_max(known, size);
    }
    return false;
}

static int64_t take_key(gt_pool *keys, char *text)
{
    int64_t key = gt_pool_intern(keys, text, strlen(text));
    free(text);
    return key;
}

/* By when every rank of its run must have begun. MPI_Init waits for them all. Short of that proof,
 * a launcher's id is believed. */
static int64_t last_start(const member *one)
{
    bool has_mpi = strstr(text_of(one, "collectors"), "mpi") != NULL;
    const char *ended = text_of(one, "ended");
    bool has_ended = strncmp(ended, "exit", 4) == 0 || strncmp(ended, "signal", 6) == 0;
    if (one->input->is_running || (*text_of(one, "launch") && !(has_mpi && has_ended)))
        return GT_NEVER;
    return number_of(one, "end_ns") + (has_mpi ? 0 : STARTED_WITHIN);
}

/* Whether one rank ended before another began, as when -f has replaced only some traces. Only a
 * shared clock can show it: a host's date may be hours off. */
static bool has_gap(const member *members, size_t count)
{
    gt_pool clocks = {0};
    GT_VECTOR(gt_interval) common = {0};
    bool found = false;
    for (size_t i = 0; i < count && !found; i++) {
        const member *one = &members[i];
        size_t clock = (size_t)take_key(&clocks, gt_input_clock_name(one->input));
        if (clock >= common.count)
            gt_push(&common, (gt_interval){0, GT_NEVER});
        gt_interval *all = &common.items[clock];
        all->from_ns = gt_max(all->from_ns, number_of(one, "start_ns"));
        all->to_ns = gt_min(all->to_ns, last_start(one));
        found = all->from_ns > all->to_ns;
    }
    gt_pool_clear(&clocks);
    free(common.items);
    return found;
}

static bool may_be_one_run(const member *members, size_t count)
{
    return !find_twin(members, count) && !has_two_sizes(members, count) && !has_gap(members, count);
}

/* The parts of one heterogeneous launch can have different job ids. */
static char *launch_of(const member *one)
{
    const char *launch = text_of(one, "launch");
    return gt_format("%s\n%s", launch, *launch ? "" : text_of(one, "job"));
}

static char *job_of(const member *one)
{
    return gt_strdup(text_of(one, "job"));
}

static char *size_of(const member *one)
{
    return gt_format("%lld", (long long)number_of(one, "size"));
}

static char *folder_of(const member *one)
{
    const char *path = one->input->path, *slash = strrchr(path, '/');
    return gt_format("%.*s", slash ? (int)(slash - path) : 0, path);
}

static char *command_of(const member *one)
{
    return gt_strdup(text_of(one, "command"));
}

/* A program with no rank, or the only one, is a run by itself. */
static char *loner_of(const member *one)
{
    if (number_of(one, "rank") >= 0 && number_of(one, "size") != 1)
        return gt_strdup("");
    return gt_format("%s\n%lld\n%lld", text_of(one, "host"), (long long)number_of(one, "pid"),
                     (long long)number_of(one, "start_ns"));
}

/* After the first, each is tried only on traces that cannot be one run. NULL stands for time. */
static char *(*const criteria[])(const member *) = {launch_of, NULL,      size_of,   job_of,
                                                    loner_of,  folder_of, command_of};

/* Traces that overlap in time, directly or through others, get the same key. */
static void key_by_time(member *members, size_t count)
{
    for (size_t i = 0; i < count; i++)
        members[i].key = members[i].lived.from_ns;
    qsort(members, count, sizeof *members, by_key);
    int64_t until_ns = -GT_NEVER;
    for (size_t i = 0; i < count; i++) {
        member *one = &members[i];
        if (i && one->lived.from_ns <= until_ns)
            one->key = one[-1].key;
        until_ns = gt_max(until_ns, one->input->is_running ? GT_NEVER : one->lived.to_ns);
    }
}

static void split(const run *group, char *(*criterion)(const member *), run_list *parts)
{
    member *members = group->members;
    gt_pool keys = {0};
    if (!criterion)
        key_by_time(members, group->count);
    for (size_t i = 0; criterion && i < group->count; i++)
        members[i].key = take_key(&keys, criterion(&members[i]));
    gt_pool_clear(&keys);
    qsort(members, group->count, sizeof *members, by_key);
    for (size_t first = 0, end = 0; first < group->count; first = end) {
        int64_t started_ns = GT_NEVER;
        for (; end < group->count && members[end].key == members[first].key; end++)
            started_ns = gt_min(started_ns, members[end].lived.from_ns);
        gt_push(parts, (run){&members[first], end - first, started_ns, NULL, NULL});
    }
}

static int by_start(const void *left, const void *right)
{
    const run *a = left, *b = right;
    return a->started_ns != b->started_ns
               ? GT_ORDER(a->started_ns, b->started_ns)
               : strcmp(a->members->input->path, b->members->input->path);
}

/* In order of start, each with its members in order of rank. */
static run_list find_runs(member *members, size_t count)
{
    run_list runs = {0};
    split(&(run){.members = members, .count = count}, criteria[0], &runs);
    for (size_t c = 1; c < GT_COUNT(criteria); c++) {
        run_list parts = {0};
        for (size_t i = 0; i < runs.count; i++)
            if (may_be_one_run(runs.items[i].members, runs.items[i].count))
                gt_push(&parts, runs.items[i]);
            else
                split(&runs.items[i], criteria[c], &parts);
        free(runs.items);
        runs = parts;
    }
    gt_sort(&runs, by_start);
    return runs;
}

/* JOB.LAUNCH without repeating itself, in letters that a shell leaves alone. */
static char *stem_of(const gt_facts *facts)
{
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789+-.@_";
    const char *job = gt_facts_text(facts, "job"), *launch = gt_facts_text(facts, "launch");
    size_t length = strlen(job);
    bool has_job = !length || (strncmp(launch, job, length) == 0 &&
                               (!launch[length] || launch[length] == '.'));
    char *stem = !*launch  ? gt_strdup(length ? job : "run")
                 : has_job ? gt_strdup(launch)
                           : gt_format("%s.%s", job, launch);
    for (char *c = stem; *(c += strspn(c, plain));)
        *c = '_';
    return stem;
}

bool gt_run_is_named(const gt_facts *facts, const char *id)
{
    char *stem = stem_of(facts);
    bool fits = strcmp(stem, id) == 0 || strcmp(gt_facts_text(facts, "job"), id) == 0 ||
                strcmp(gt_facts_text(facts, "launch"), id) == 0 ||
                strcmp(gt_facts_text(facts, "run"), id) == 0;
    free(stem);
    return *id && fits;
}

typedef struct {
    size_t fitting, named; /* runs that an id fits, and those so far whose stem it is */
} id_use;

static id_use *use_of(gt_map *uses, const char *id)
{
    return gt_map_put(uses, gt_hash_text(id, strlen(id)));
}

static void name_runs(const run_list *runs)
{
    gt_map uses = GT_MAP_OF(id_use);
    for (size_t i = 0; i < runs->count; i++) {
        run *one = &runs->items[i];
        const char *job = text_of(one->members, "job"), *launch = text_of(one->members, "launch");
        one->stem = stem_of(&one->members->input->facts);
        use_of(&uses, one->stem)->fitting++;
        use_of(&uses, job)->fitting += strcmp(job, one->stem) != 0;
        use_of(&uses, launch)->fitting +=
            strcmp(launch, one->stem) != 0 && strcmp(launch, job) != 0;
    }
    for (size_t i = 0; i < runs->count; i++) {
        run *one = &runs->items[i];
        id_use *use = use_of(&uses, one->stem);
        use->named++;
        one->id =
            use->fitting > 1 ? gt_format("%s:%zu", one->stem, use->named) : gt_strdup(one->stem);
    }
    gt_map_clear(&uses);
}

static bool fits(const run *one, const char *id)
{
    if (!id || strcmp(one->id, id) == 0)
        return true;
    for (size_t i = 0; i < one->count; i++)
        if (gt_run_is_named(&one->members[i].input->facts, id))
            return true;
    return false;
}

static void describe(FILE *out, const run *one)
{
    char date[32] = "an unknown time";
    time_t seconds = (time_t)(one->started_ns / GT_SECOND);
    struct tm parts;
    if (seconds > 0 && localtime_r(&seconds, &parts))
        strftime(date, sizeof date, "%Y-%m-%d %H:%M:%S", &parts);
    char *command = gt_printable(text_of(one->members, "command"), COMMAND_WIDTH);
    int64_t size = number_of(one->members, "size");
    fprintf(out, " (%s; %zu", command, one->count);
    if (size > (int64_t)one->count)
        fprintf(out, " of %lld", (long long)size);
    fprintf(out, " rank%s; %s)", one->count > 1 || size > 1 ? "s" : "", date);
    free(command);
}

/* Those that fit `id`, the latest first. The caller frees it. */
static char *list_runs(const run_list *runs, const char *id)
{
    char *text = NULL;
    size_t size = 0, listed = 0;
    FILE *out = gt_text_stream(&text, &size);
    for (size_t i = runs->count; i-- > 0;) {
        if (!fits(&runs->items[i], id))
            continue;
        fprintf(out, "%s%s", listed ? ", " : "", runs->items[i].id);
        if (listed++ < MOST_RUNS_DESCRIBED)
            describe(out, &runs->items[i]);
    }
    fclose(out);
    return text;
}

static const run *pick(const run_list *runs, const gt_selection *selection)
{
    const char *id = selection->id, *place = gt_selection_name(selection);
    const run *picked = NULL;
    size_t count = 0;
    for (size_t i = 0; i < runs->count; i++)
        if (fits(&runs->items[i], id)) {
            picked = &runs->items[i];
            count++;
        }
    if (count == 1)
        return picked;
    char *list = list_runs(runs, count ? id : NULL);
    if (!id)
        gt_say("%s holds traces of %zu different jobs or steps; choose one with --job: %s", place,
               count, list);
    else if (count)
        gt_say("%s holds %zu steps of job %s; choose one with --job: %s", place, count, id, list);
    else
        gt_say("%s holds no trace of job '%s'; --job takes: %s", place, id, list);
    free(list);
    return NULL;
}

static void keep_only(gt_job *job, const run *chosen)
{
    gt_input *kept = gt_alloc(chosen->count, sizeof *kept);
    for (size_t i = 0; i < chosen->count; i++) {
        kept[i] = *chosen->members[i].input;
        *chosen->members[i].input = (gt_input){0};
    }
    for (size_t i = 0; i < job->inputs.count; i++)
        gt_input_free(&job->inputs.items[i]);
    free(job->inputs.items);
    job->inputs.items = kept;
    job->inputs.count = job->inputs.capacity = chosen->count;
    job->id = gt_strdup(chosen->id);
}

static bool is_one_run(const run *chosen)
{
    const member *twin = find_twin(chosen->members, chosen->count);
    if (twin)
        return gt_fail("%s and %s are both rank %d, and nothing tells their runs apart; name the "
                       "files of one",
                       twin[0].input->path, twin[1].input->path, twin->input->rank);
    if (!may_be_one_run(chosen->members, chosen->count))
        return gt_fail("%s and the other traces of %s are not of one run, since some ended before "
                       "others began; name the files of one",
                       chosen->members->input->path, chosen->id);
    return true;
}

bool gt_run_choose(gt_job *job, const gt_selection *selection)
{
    gt_job_drop_copies(job);
    member *members = gt_alloc(job->inputs.count, sizeof *members);
    for (size_t i = 0; i < job->inputs.count; i++)
        members[i] = member_of(&job->inputs.items[i]);
    run_list runs = find_runs(members, job->inputs.count);
    name_runs(&runs);
    const run *chosen = pick(&runs, selection);
    bool fine = chosen && is_one_run(chosen);
    if (fine)
        keep_only(job, chosen);
    for (size_t i = 0; i < runs.count; i++) {
        free(runs.items[i].stem);
        free(runs.items[i].id);
    }
    free(runs.items);
    free(members);
    return fine;
}

void gt_run_describe(const gt_job *job, gt_sink *sink)
{
    const gt_facts *facts = &job->inputs.items[0].facts;
    gt_sink_set_text(sink, "job", gt_facts_text(facts, "job"));
    gt_sink_set_text(sink, "launch", gt_facts_text(facts, "launch"));
    gt_sink_set_text(sink, "run", job->id);
    int64_t synthetic = 0;
    for (size_t i = 0; i < job->inputs.count; i++)
        synthetic += gt_facts_number(&job->inputs.items[i].facts, GT_SYNTHETIC, 0) != 0;
    if (synthetic)
        gt_sink_set_number(sink, GT_SYNTHETIC, synthetic);
}
