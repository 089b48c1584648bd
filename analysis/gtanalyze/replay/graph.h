/* The job's dependencies as nodes in order of time. Ranks are places in the query's list. */
#ifndef GT_GTANALYZE_REPLAY_GRAPH_H
#define GT_GTANALYZE_REPLAY_GRAPH_H

#include "analysis/gtanalyze/replay/replay.h"

/* Nodes of the same instant come in this order. */
typedef enum {
    GT_NODE_EXIT, /* the call or kernel that ends now depends on the entries of group `key` */
    GT_NODE_WORK_END,
    GT_NODE_CALL_END,
    GT_NODE_CHANGE, /* change number `key` begins or ends */
    GT_NODE_CALL_START,
    GT_NODE_LAUNCH,
    GT_NODE_WORK_START,
    GT_NODE_SOURCE, /* what ends at gt_sink_key `key` depends on the rank as it is now */
    GT_NODE_ENTRY,
    GT_NODE_FINISH
} gt_node_kind;

enum {
    GT_NODE_ON_GPU = 1,      /* an exit, source or entry is a kernel's */
    GT_NODE_TRANSFERS = 2,   /* what follows the wait is the network's time */
    GT_NODE_AWAITS_GPU = 4,  /* a call */
    GT_NODE_IF_FULL = 8,     /* the same, but only while the GPU's queue is long */
    GT_NODE_IS_ORDERED = 16, /* work follows that of other streams */
    GT_NODE_IS_COMM = 32
};

typedef struct {
    int64_t time_ns, kind;
    uint64_t key; /* for work, its row */
    uint32_t rank, thread, flags;
    union {
        /* Of an end: the part that is the program's own; and the wait, if the span cuts it off. */
        struct {
            int64_t own_ns, cut_wait_ns;
        };
        uint64_t nodes; /* that a group has */
        struct {
            uint64_t stream;
            int64_t launch_ns;
            double factor;
            uint32_t gpu, name;
        };
    };
} gt_node;

typedef struct {
    const gt_query *query;
    const gt_scenario *scenario;
    gt_interval span;
    gt_sorter *nodes;
    uint32_t *leads; /* for each rank, the thread whose waits set its pace */
} gt_graph;

static inline uint64_t gt_sink_key(uint32_t rank, int64_t end_ns, unsigned flags)
{
    return gt_mix((uint64_t)end_ns, 2ULL * rank + (flags & GT_NODE_ON_GPU));
}

static inline uint32_t gt_rank_place(const gt_graph *graph, const gt_rank_row *rank)
{
    return (uint32_t)(rank - graph->query->ranks);
}

/* Each change's times on a rank; empty for a change of kernels. */
typedef struct {
    gt_window of[GT_MOST_CHANGES];
} gt_changed_times;

/* Returns whether the rank orders its streams by events. */
bool gt_graph_add_calls(gt_graph *graph, const gt_rank_row *rank, gt_changed_times *changed);
void gt_graph_add_work(gt_graph *graph, const gt_rank_row *rank, const gt_changed_times *changed,
                       bool is_ordered);

/* Messages and collectives. */
void gt_graph_add_traffic(gt_graph *graph);

/* What ends at `end_ns` on world rank `to` depends on `from` as it was at `start_ns`. */
void gt_graph_link(gt_graph *graph, int32_t from, int64_t start_ns, int32_t to, int64_t end_ns,
                   unsigned flags);

#endif
