/* The moments at which ranks begin and end their parts in messages and collectives. A timeline has
 * these for the job; here they are sorted by rank and time, to be met with each rank's calls. */
#ifndef GT_GTEXPORT_TRACKS_STEPS_H
#define GT_GTEXPORT_TRACKS_STEPS_H

#include "analysis/query.h"
#include "util/sorter.h"

/* The even ones happen as a call starts, and the next of each as that call or a later one ends. */
typedef enum {
    GT_STEP_SENDS,
    GT_STEP_HAS_SENT,
    GT_STEP_POSTS_RECEIVE,
    GT_STEP_HAS_RECEIVED,
    GT_STEP_JOINS,
    GT_STEP_LEAVES
} gt_step_kind;

typedef struct {
    int64_t rank, time_ns;
    int64_t other_ns; /* of the other step of the pair, or GT_NEVER if there is none */
    uint64_t id;      /* of the message or the part in a collective, from 1 */
    uint64_t comm;
    int64_t bytes;
    int32_t peer, tag;
    uint8_t kind, state; /* the latter of the message */
    bool has_arrow;      /* the other rank has its step too, at another time */
} gt_step;

/* Communicators, by their ids, with the ranks that have been seen to belong to each. */
typedef struct {
    uint32_t number; /* 0, 1, 2... */
    uint32_t member_count;
    GT_VECTOR(uint64_t) members; /* a bit for each world rank */
} gt_comm;

typedef struct {
    gt_sorter *starts, *ends; /* rewound */
    gt_map comms;
    bool lacks_requests; /* the timeline is older than its record of them */
} gt_steps;

/* Messages have only GT_STEP_SENDS and GT_STEP_HAS_RECEIVED, and there are no collectives or
 * communicators, unless `has_all`. */
gt_steps gt_steps_find(const gt_query *query, bool has_all);
void gt_steps_free(gt_steps *steps);

/* The number of world ranks, recorded or not. */
int32_t gt_world_size(const gt_query *query);

#endif
