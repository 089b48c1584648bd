/* The traces of one job, as the passes of a merge see them. */
#ifndef GT_MERGE_JOB_H
#define GT_MERGE_JOB_H

#include "merge/clocks.h"
#include "merge/team/post.h"
#include "trace/source.h"
#include "util/number.h"

/* A wildcard receive that never said what it took. */
typedef struct {
    int64_t comm, posted_ns;
    int32_t sender, tag;
} gt_open_wildcard;

typedef struct {
    char *path;
    uint64_t file; /* as gt_file_identity was when the trace was found */
    int64_t bytes; /* of the file then */
    int rank;
    gt_facts facts;
    bool is_running;
    uint64_t *rows; /* per table, for an unfinished trace: how far it had got when first opened */
    size_t clock;
    GT_VECTOR(gt_open_wildcard) wildcards;
    GT_VECTOR(int32_t) neighbours; /* world ranks, communicator by communicator */
    uint64_t visits;               /* its records in gt_traffic's */
    bool has_mpi_threads;
    bool met_partner, missed_partner;
} gt_input;

/* What the user asked for: files and folders, and --job or NULL. */
typedef struct {
    char *const *paths;
    size_t count;
    const char *id;
} gt_selection;

static inline const char *gt_selection_name(const gt_selection *selection)
{
    return selection->count == 1 ? selection->paths[0] : "the input";
}

/* All zero is empty. */
typedef struct {
    GT_VECTOR(gt_input) inputs; /* in order of rank, once a run is chosen */
    char *timeline;             /* instead of inputs, if the paths named a timeline */
    char *id;                   /* of the chosen run, as --job takes it */
    GT_VECTOR(char *) left_out; /* for each file that may be a trace but is of no use, why */
    size_t dropped_count;       /* the last of those, which were inputs, are sorted */
    char *passed_over;          /* the same for the first that is no trace, or a copy */
    size_t passed_over_count;
    gt_clocks clocks;
    int64_t start_ns; /* on the common clock; set once the clocks are solved */
    /* The rest is set in a worker; see assign.h. */
    gt_team *team;
    int64_t *first_inputs;     /* of each worker, and then their number */
    int64_t *first_senders;    /* the same as the least `ranks` of a gt_end */
    size_t first_own, end_own; /* this worker's */
} gt_job;

/* How often a folder that keeps changing is looked through. */
enum { GT_MOST_LOOKS = 4 };

/* Finds the traces, or the one timeline, among files and folders. False after one line.
 * When looking again, a path that no longer exists is no mistake. */
bool gt_job_find(gt_job *job, const gt_selection *selection, bool is_again);

/* Always false, after a line on why no trace is left. */
bool gt_job_refuse_empty(const gt_job *job, const gt_selection *selection);

/* Changes when another file takes the name, and is 0 if none has it. */
uint64_t gt_file_identity(const char *path);

/* Given why a worker could not use a file: false, after a line, if the file is fine but out of that
 * worker's reach, as on another node's disk. Leaving it out would give part of the job. */
bool gt_workers_reach(const char *path, const char *reason);

/* Counts a file that adds nothing to the job. Takes over `line`, which says why. */
void gt_job_pass_over(gt_job *job, char *line);

/* Drops an input, and keeps a copy of `line` as the reason. */
void gt_job_leave_out(gt_job *job, size_t input, const char *line);

/* Gives each input its clock. */
void gt_job_assign_clocks(gt_job *job);

/* Leaves the job empty. */
void gt_job_free(gt_job *job);
void gt_input_free(gt_input *input);

/* What is known of an input before its traffic is read. */
void gt_input_put(gt_parcel *parcel, const gt_input *input);
gt_input gt_input_take(gt_parcel *parcel);

/* For records that begin with an input, to the worker that has it. */
static inline gt_post *gt_post_to_inputs(const gt_job *job, size_t record_size, size_t key_words)
{
    return gt_post_by_word(job->team, record_size, key_words, 0, job->first_inputs);
}

/* Only one trace need be open at a time. Fails by gt_source_give_up. */
gt_source *gt_input_open(const gt_input *input);

/* The same for traces that share a clock. The caller frees it. */
char *gt_input_clock_name(const gt_input *input);

/* From the first start of capture to its last end, in the input's own time. */
gt_interval gt_input_captured(const gt_input *input);

/* From an input's own time to the timeline's. */
static inline int64_t gt_job_time(const gt_job *job, size_t input, int64_t local_ns)
{
    return gt_clocks_apply(&job->clocks, job->inputs.items[input].clock, local_ns) - job->start_ns;
}

/* How far two inputs' times may be off against each other; GT_UNKNOWN if that is not known. */
static inline int64_t gt_job_error(const gt_job *job, size_t a, size_t b)
{
    return gt_clocks_error(&job->clocks, job->inputs.items[a].clock, job->inputs.items[b].clock);
}

#endif
