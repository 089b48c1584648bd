/* The traces of one job, as the passes of a merge see them. */
#ifndef GT_MERGE_JOB_H
#define GT_MERGE_JOB_H

#include "merge/clocks.h"
#include "trace/source.h"
#include "util/number.h"

/* A wildcard receive that never said what it took. */
typedef struct {
    int64_t comm, posted_ns;
    int32_t sender, tag;
} gt_open_wildcard;

typedef struct {
    char *path;
    int rank;
    gt_facts facts;
    bool is_running;
    uint64_t *rows; /* per table, for an unfinished trace: how far it had got when first opened */
    size_t clock;
    GT_VECTOR(gt_open_wildcard) wildcards;
    GT_VECTOR(int32_t) neighbours; /* world ranks, communicator by communicator */
    bool has_mpi_threads;
    bool met_partner, missed_partner;
} gt_input;

/* All zero is empty. */
typedef struct {
    GT_VECTOR(gt_input) inputs; /* in order of rank */
    char *timeline;             /* instead of inputs, if the paths named a timeline */
    gt_clocks clocks;
    int64_t start_ns; /* on the common clock; set once the clocks are solved */
} gt_job;

/* Finds the traces, or the one timeline, among files and folders. False after one line. */
bool gt_job_find(gt_job *job, char *const *paths, size_t count);

/* Checks that the traces are of one job, orders them and gives each its clock. */
bool gt_job_identify(gt_job *job);

/* Says which ranks are not among `count` rising ones that lie `stride` bytes apart. */
void gt_name_missing_ranks(const int *first, size_t stride, size_t count, const gt_facts *facts);

void gt_job_free(gt_job *job);

/* Only one trace need be open at a time. Ends the command on failure. */
gt_source *gt_input_open(const gt_input *input);

/* From the first start of capture to its last end, in the input's own time. */
gt_interval gt_input_captured(const gt_input *input);

/* From an input's own time to the timeline's. */
static inline int64_t gt_job_time(const gt_job *job, size_t input, int64_t local_ns)
{
    const gt_clock *clock = &job->clocks.items[job->inputs.items[input].clock];
    return gt_curve_apply(&clock->curve, local_ns) - job->start_ns;
}

/* How far two inputs' times may be off against each other; GT_UNKNOWN if that is not known. */
static inline int64_t gt_job_error(const gt_job *job, size_t a, size_t b)
{
    return gt_clocks_error(&job->clocks, job->inputs.items[a].clock, job->inputs.items[b].clock);
}

#endif
