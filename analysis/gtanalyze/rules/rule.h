/* The rules of a diagnosis. To add one, write a file here with a gt_rule named gt_NAME_rule, and
 * add a line to rules.def.
 *
 * A rule either claims time in which a GPU does not compute, or judges the delays that blame has
 * found. Time that several could claim goes to the first in rules.def. */
#ifndef GT_GTANALYZE_RULES_RULE_H
#define GT_GTANALYZE_RULES_RULE_H

#include "analysis/blame/blame.h"
#include "analysis/blame/mix.h"

typedef struct gt_rule gt_rule;

/* A threshold, set as in -r gpu_gaps:gap=5ms. A time without a unit is in milliseconds. */
typedef struct {
    const char *name;
    gt_unit unit; /* GT_TIME or GT_NUMBER */
    int64_t value;
    const char *help;
} gt_setting;

enum { GT_MOST_SETTINGS = 2 };

/* One rank, as a rule sees it; other threads show it other ranks meanwhile. First come its
 * operations, then its calls, and then the pieces of each GPU. In a job without GPU data, the
 * pieces are its MPI transfers and stalls. */
typedef struct {
    const gt_query *query;
    const gt_rank_row *rank;
    const gt_window *window;
    gt_range_index *ranges;
    const gt_setting *settings;

    /* The rule's own. They begin as zeros for each rank, and `marked` is tidied after the calls. */
    gt_window marked;
    gt_map map;
    void *memo;

    /* For an idle piece: its gap, and the CUDA call that was waiting for the GPU as that began. */
    gt_interval gap;
    const gt_call_row *blocked; /* of no duration if there was none */
    int64_t computed_ns;        /* so far; without GPU data, the time outside MPI */
} gt_view;

/* What a rule takes of a piece. It is offered all that is left, as an event of the piece's own. */
typedef struct {
    int64_t ns;
    gt_deed deed;
    int64_t event_ns; /* the start of the copy, call or gap that it belongs to; those are counted */
    int64_t bytes;    /* of that event */
} gt_claim;

/* The claims in one range, on the rank where they are largest. */
typedef struct {
    int64_t ns, events, bytes;
    gt_deed deed; /* the largest, over all ranks */
    char *name;   /* its detail, for people */
} gt_evidence;

/* Waiting whose root lies in one range, or in all those that are too small alone. */
typedef struct {
    gt_main_deeds deeds;
    bool is_pooled;
    GT_VECTOR(int32_t) culprits;
    int32_t top;    /* the one with most blame */
    uint32_t host;  /* if several are on this one of many */
    bool is_moving; /* the culprits also wait for each other */
    bool is_chain;  /* they work one after another; `culprits` then has the last one too */
    size_t waiters;
    int64_t cost_ns, by_origin_ns[GT_ORIGIN_COUNT]; /* of the rank that waited longest */
    int64_t wait_ns;                                /* over all ranks */
} gt_delay;

/* The texts belong to the finding. */
typedef struct {
    const gt_rule *rule;
    int64_t cost_ns;
    char *ranks;
    uint32_t range;
    char *text;
} gt_finding;

struct gt_rule {
    const char *name, *summary;
    gt_setting settings[GT_MOST_SETTINGS];
    const char *advice;
    const char *command; /* that shows more; the inputs and window are added */

    /* All of these may be left out. */
    size_t memo_size, map_value_size;
    void (*begin)(gt_view *view);
    void (*see_work)(gt_view *view, const gt_work_row *work);
    void (*see_call)(gt_view *view, const gt_call_row *call);
    bool (*claims)(gt_view *view, const gt_piece *piece, gt_claim *claim);
    bool (*end)(gt_view *view, gt_claim *claim); /* may claim time of no piece in particular */
    /* What happened, to follow "Rank 3 lost 2 s in range 'x'". The caller frees it. */
    char *(*describe)(const gt_query *query, const gt_evidence *evidence);

    /* Instead of `describe`, for a rule that looks at all ranks together. False if there is none.
     */
    bool (*find)(const gt_query *query, gt_interval stretch, gt_finding *finding);
    /* Sentences on a fault whose cost is not known, or NULL. The caller frees them. */
    char *(*remark)(const gt_query *query);
    /* Why the rule cannot tell its cost in this job, or NULL. */
    const char *(*lacks)(const gt_query *query);

    /* How well a delay fits: 0 not at all, and of the chosen rules the highest takes it. */
    int (*fits)(const gt_delay *delay);
    /* Who did what, to follow "Other ranks waited 2 s". The caller frees it. */
    char *(*explain)(const gt_query *query, const gt_delay *delay);

    bool sees_mpi_alone; /* it claims time also in a job without GPU data */
};

static inline bool gt_rule_needs_gpu(const gt_rule *rule)
{
    return !rule->fits && !rule->sees_mpi_alone;
}

enum {
#define GT_RULE(name) GT_RULE_##name,
#include "analysis/gtanalyze/rules/rules.def"
    GT_RULE_COUNT
};

#define GT_RULE(name) extern const gt_rule gt_##name##_rule;
#include "analysis/gtanalyze/rules/rules.def"

#endif
