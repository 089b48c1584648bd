/* Replays the job's dependencies with some times changed. See docs/method.md.
 *
 * The ranks are read on all cores, each into a stream of nodes. One sweep lets each run on by
 * itself up to where it depends on another, and takes those points in the order in which they
 * really happened. Only what is in flight is held. */
#ifndef GT_GTANALYZE_REPLAY_REPLAY_H
#define GT_GTANALYZE_REPLAY_REPLAY_H

#include "analysis/window.h"
#include "util/sorter.h"
#include "util/tape.h"

#include <stdatomic.h>

enum { GT_MOST_CHANGES = 32 };

/* All time in a range, with the GPU work launched in it; or else the kernels of one name. */
typedef struct {
    uint32_t range;
    gt_map kernels;    /* a set of string numbers */
    const char *ranks; /* a list, or NULL for all */
    double factor;
    atomic_bool is_felt;   /* a replay has found the range on a thread which the job depends on */
    atomic_bool is_on_gpu; /* it has found GPU work that the change scales */
} gt_change;

typedef struct {
    GT_VECTOR(gt_change) changes;
    double mpi_factor, nccl_factor; /* for their transfers */
} gt_scenario;

#define GT_AS_MEASURED ((gt_scenario){.mpi_factor = 1, .nccl_factor = 1})

typedef enum { GT_LEG_ON_HOST, GT_LEG_ON_GPU, GT_LEG_IN_COMM_KERNEL } gt_leg_place;

/* A part of a path. An operation was ready from `from_ns`, and ran from `start_ns`. These times
 * count from the start of the span; `launch_ns` is the timeline's. */
typedef struct {
    int64_t rank, from_ns; /* a place in the query's list; the two are a sorter's key */
    int64_t start_ns, to_ns, launch_ns;
    uint64_t before; /* the leg before it, by its number */
    uint32_t thread, name;
    uint8_t place;
} gt_leg;

/* The one stretch of time that stands for the query's window. */
gt_interval gt_replay_span(const gt_query *query, gt_interval window);

/* False for a timeline that does not have them. */
bool gt_has_dependencies(const gt_query *query);

/* How long `span` would take. */
int64_t gt_replay(const gt_query *query, gt_interval span, const gt_scenario *scenario);

typedef struct {
    int64_t start_ns;
    gt_shelf *shelf;
    gt_tape *ranks; /* each one's legs, in order of time; NULL if there is no path */
} gt_path;

gt_path gt_critical_path(const gt_query *query, gt_interval span);

/* The same for a caller that has other work meanwhile: the sweep gets a core of its own, if any is
 * to be had. */
typedef struct gt_path_search gt_path_search;
gt_path_search *gt_path_search_begin(const gt_query *query, gt_interval span);
gt_path gt_path_search_end(gt_path_search *search);

void gt_path_free(gt_path *path, const gt_query *query);

/* False after the last. */
bool gt_next_leg(gt_reel *legs, gt_leg *leg);

/* What limits a replay of this job in particular. */
void gt_tell_replay_caveats(const gt_query *query, gt_interval span);

#endif
