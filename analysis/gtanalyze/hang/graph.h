/* The ranks where their traces end, as a graph of who waits for whom. See docs/hangs.md.
 *
 * Calls that wait for the same ranks share one node for them, so 4,095 ranks in a barrier make
 * 4,095 edges however many are absent. */
#ifndef GT_GTANALYZE_HANG_GRAPH_H
#define GT_GTANALYZE_HANG_GRAPH_H

#include "analysis/time/sites.h"

/* A shorter wait may be a moment in a healthy job. It is twice the time between commits. */
#define GT_HANG_NS GT_SECOND

typedef struct gt_wait gt_wait;
typedef struct gt_waiter gt_waiter;
typedef GT_VECTOR(gt_waiter *) gt_waiters;

/* The ranks of one `waits_for`. */
typedef struct {
    gt_waiters members; /* those that were recorded */
    bool has_unrecorded;
    GT_VECTOR(gt_wait *) waits;
    const gt_wait *longest;
    size_t free_members;
    unsigned visit;
} gt_party;

/* An open call. */
struct gt_wait {
    gt_blocked_row row;
    uint32_t range;
    gt_site site; /* from where it was made */
    gt_waiter *waiter;
    gt_party *party; /* NULL if it names nobody */
};

typedef enum {
    GT_CHAIN_NONE,
    GT_CHAIN_ROOT,     /* the rank waits for nobody that we know of */
    GT_CHAIN_MISMATCH, /* it is in a collective where others made another call */
    GT_CHAIN_DEADLOCK, /* it stands for a cycle that is certain */
    GT_CHAIN_CIRCLE    /* or for one that is not */
} gt_chain_end;

/* A rank. */
struct gt_waiter {
    const gt_rank_row *rank;
    gt_wait *waits;
    size_t wait_count;
    bool is_in_mpi; /* else its waits are those of queued kernels, which do not stop the host */
    /* If it has none: since when, or GT_UNKNOWN; where; and on which thread. */
    int64_t outside_ns;
    uint32_t range, thread;
    /* Also where that thread was last sampled since then, and for how long it had not run at the
     * end, or GT_UNKNOWN. That is measured by context switches, or else told by its samples. */
    gt_site site;
    int64_t blocked_ns;
    bool is_block_measured;

    GT_VECTOR(gt_party *) parties;
    bool is_stuck;
    gt_waiter *end; /* of its chain of waits */
    gt_chain_end kind;
    int64_t longest_ns; /* of the waits that end here */
    /* The wait that counts: on the way to a cycle, that for `next`. */
    const gt_wait *wait;
    gt_waiter *next;
    unsigned visit;
};

typedef struct {
    const gt_query *query;
    gt_waiter *waiters; /* as the query's ranks */
    GT_VECTOR(gt_wait) waits;
    GT_VECTOR(gt_party) parties;
    unsigned visits; /* a walk marks what it has seen with the next number */
} gt_wait_graph;

gt_wait_graph gt_wait_graph_read(const gt_query *query);
void gt_wait_graph_free(gt_wait_graph *graph);

/* Gives the rank and its waits their sites. */
void gt_find_whereabouts(const gt_query *query, gt_waiter *waiter);

/* Gives every rank its `end`. */
void gt_follow_waits(gt_wait_graph *graph);

/* Whether to go on from that wait to the ranks that it names. */
bool gt_wait_leads_on(const gt_wait_graph *graph, const gt_wait *wait);

/* For how long the calls of the cycle through `first` were all open at once; below 0 if never. */
int64_t gt_cycle_overlap(const gt_waiter *first);

/* Prints what people should read first. */
void gt_print_hang_findings(gt_wait_graph *graph);

static inline bool gt_has_recorded_mpi(const gt_waiter *waiter)
{
    return waiter->rank->mpi_state != GT_MPI_NOT_RECORDED;
}

#endif
