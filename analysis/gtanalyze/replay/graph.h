/* The job's dependencies as nodes in order of time. Each rank has a tape of those that its own rows
 * give, and a hand of cards for what links it to others. Ranks are places in the query's list. */
#ifndef GT_GTANALYZE_REPLAY_GRAPH_H
#define GT_GTANALYZE_REPLAY_GRAPH_H

#include "analysis/deal.h"
#include "analysis/gtanalyze/replay/replay.h"
#include "util/race.h"

/* Nodes of the same instant come in this order. Sinks, exits, sources and entries are cards. */
typedef enum {
    GT_NODE_SINK, /* the call or kernel that ends now depends on some sources */
    GT_NODE_EXIT, /* the same, on the entries of a group */
    GT_NODE_WORK_END,
    GT_NODE_CALL_END,
    GT_NODE_CHANGE, /* change number `key` begins or ends */
    GT_NODE_CALL_START,
    GT_NODE_LAUNCH,
    GT_NODE_WORK_START,
    GT_NODE_SOURCE, /* a sink depends on the rank as it is now */
    GT_NODE_ENTRY,
    GT_NODE_FINISH
} gt_node_kind;

/* A card's kind is twice the node's, plus 1 if it is a kernel's. These are its values. Of sources
 * that are alike in all else, that with the least precedence counts. */
enum { GT_SINK_RANK, GT_SINK_AFTER_NS, GT_SOURCE_PRECEDENCE };
enum { GT_GROUP_NUMBER, GT_GROUP_NODES, GT_GROUP_IS_APART /* all entries precede all exits */ };

enum {
    GT_NODE_TRANSFERS = 1,  /* what follows the wait is the network's time */
    GT_NODE_AWAITS_GPU = 2, /* a call */
    GT_NODE_IF_FULL = 4,    /* the same, but only while the GPU's queue is long */
    GT_NODE_IS_ORDERED = 8, /* work follows that of other streams */
    GT_NODE_IS_COMM = 16
};

/* On a tape, `key`, `stream` and `gpu` are small numbers: those of work are used again once it has
 * ended. */
typedef struct {
    int64_t time_ns, kind;
    uint64_t key; /* for work, its row */
    uint32_t thread, flags;
    union {
        /* Of an end: the part that is the program's own; and the wait, if the span cuts it off. */
        struct {
            int64_t own_ns, cut_wait_ns;
        };
        struct {
            uint64_t stream;
            int64_t launch_ns;
            double factor;
            uint32_t gpu, name;
        };
    };
} gt_node;

typedef struct {
    gt_tape nodes;
    uint32_t lead;                    /* the thread whose waits set its pace */
    size_t operations, streams, gpus; /* how many of those numbers there are */
} gt_rank_graph;

typedef struct {
    const gt_query *query;
    const gt_scenario *scenario;
    gt_interval span;
    gt_shelf *shelf;
    gt_rank_graph *ranks;
    gt_tape *hands;
} gt_graph;

gt_graph gt_graph_read(const gt_query *query, gt_interval span, const gt_scenario *scenario);
void gt_graph_free(gt_graph *graph);

/* Those legs that may lie on the critical path. */
typedef struct {
    gt_tape tape;
    uint64_t last; /* of the path */
} gt_legs;

/* Returns a number for it that is never 0. */
uint64_t gt_write_leg(gt_legs *legs, const gt_leg *leg);

/* Returns how long the span would take. `legs` may be NULL. */
int64_t gt_graph_sweep(const gt_graph *graph, gt_legs *legs, bool shows_progress);

enum { GT_KIND_BITS = 4, GT_FLAG_BITS = 5 };

/* A factor of 1 takes no room. */
#define GT_BITS_OF_ONE UINT64_C(0x3ff0000000000000)

typedef union {
    double factor;
    uint64_t bits;
} gt_factor_bits;

/* Moves on from `node`, which begins as all zero. After the last, its time is GT_RACE_OVER. */
static inline void gt_next_node(gt_reel *reel, gt_node *node)
{
    if (!gt_reel_has_more(reel)) {
        node->time_ns = GT_RACE_OVER;
        return;
    }
    gt_pair head = gt_reel_get(reel);
    node->time_ns += (int64_t)(head.a >> 1);
    node->kind = (int64_t)(head.b % (1U << GT_KIND_BITS));
    node->flags = (head.b >> GT_KIND_BITS) % (1U << GT_FLAG_BITS);
    node->key = node->thread = (uint32_t)(head.b >> (GT_KIND_BITS + GT_FLAG_BITS));
    gt_pair more = head.a & 1 ? gt_reel_get(reel) : (gt_pair){0};
    node->own_ns = (int64_t)more.a;
    node->cut_wait_ns = (int64_t)more.b;
    if (node->kind == GT_NODE_LAUNCH) {
        gt_pair where = gt_reel_get(reel), what = gt_reel_get(reel);
        node->launch_ns = gt_step_from(node->time_ns, more.a);
        node->factor = (gt_factor_bits){.bits = more.b ^ GT_BITS_OF_ONE}.factor;
        node->stream = where.a;
        node->gpu = (uint32_t)where.b;
        node->thread = (uint32_t)what.a - 1;
        node->name = (uint32_t)what.b;
    }
}

/* The rest is for gt_graph_read: what one thread adds to the graph. */
typedef struct {
    const gt_graph *graph;
    gt_dealer *dealer;
    gt_sorter *nodes;     /* of the rank at hand */
    uint64_t sinks[8192]; /* some that have been dealt */
} gt_builder;

static inline uint64_t gt_sink_key(int64_t rank, int64_t end_ns, bool on_gpu)
{
    return gt_mix((uint64_t)end_ns, 2 * (uint64_t)rank + on_gpu);
}

/* Each change's times on a rank; empty for a change of kernels. */
typedef struct {
    gt_window of[GT_MOST_CHANGES];
} gt_changed_times;

/* Returns whether the rank orders its streams by events. */
bool gt_graph_add_calls(gt_builder *to, const gt_rank_row *rank, gt_changed_times *changed);
void gt_graph_add_work(gt_builder *to, const gt_rank_row *rank, const gt_changed_times *changed,
                       bool is_ordered);

/* A part of each table. */
void gt_graph_add_messages(gt_builder *to, size_t part);
void gt_graph_add_collectives(gt_builder *to, size_t part);

/* What ends at `time.to_ns` on world rank `to` depends on `from` as it was at `time.from_ns`. */
typedef struct {
    int32_t from, to;
    gt_interval time;
    bool on_gpu;
    int64_t precedence;
} gt_link;

void gt_graph_link(gt_builder *to, gt_link link);

#endif
