/* The whole job as blame sees it: for each rank, some tapes in order of time. Ranks are places in
 * the query's list, and a rank's lanes are its threads and then its GPUs. */
#ifndef GT_ANALYSIS_BLAME_EVENTS_H
#define GT_ANALYSIS_BLAME_EVENTS_H

#include "analysis/blame/waits.h"

/* Deeds that every job has. The last two are none: the lane begins a call or kernel that others may
 * be waiting for, or it was seen at a spot. */
enum { GT_DEED_WAITS, GT_DEED_UNKNOWN, GT_DEED_ARRIVES, GT_DEED_SIGHTED, GT_FIXED_DEEDS };

/* A line at which a deed was seen. The first of a job's is none. In a history, the time at a spot
 * and its variance have the ids 2 * spot and 2 * spot + 1. */
typedef struct {
    uint32_t deed;
    gt_site site;
    int64_t period_ns;
} gt_spot;

/* Numbers deeds and spots as they first come. */
typedef struct {
    GT_VECTOR(gt_deed) deeds;
    GT_VECTOR(gt_spot) spots;
    gt_map deed_numbers, spot_numbers;
} gt_catalogue;

uint32_t gt_number_of_deed(gt_catalogue *catalogue, gt_deed deed);
uint32_t gt_number_of_spot(gt_catalogue *catalogue, gt_spot spot);

/* A track has turns: from now on, a lane is at this deed. Each is a pair of the step in time, and
 * the rank's own number of the deed above `lane_bits` of the lane. GT_DEED_SIGHTED is followed by
 * the time spent, its variance in us^2, the rank's own number of the spot, and 0. */
typedef struct {
    GT_VECTOR(gt_tape) tracks; /* of turns in the same instant, the earlier track's come first */
    unsigned lane_bits;
    uint32_t *deeds, *spots; /* the job's numbers, by the rank's own */
    gt_wait_tapes waits;
} gt_rank_events;

/* The values of a card that says: all members of a collective are in it. */
enum { GT_MEETING_GROUP, GT_MEETING_COMM, GT_MEETING_IS_OF_ALL };

typedef struct {
    gt_blame_scope scope;
    gt_catalogue all;
    int64_t start_ns; /* of the earliest turn */
    uint64_t wait_count;
    gt_rank_events *ranks;
    gt_tape *meetings; /* a hand for each rank; NULL if nobody waits */
    gt_shelf *for_sweep;
} gt_events;

gt_events gt_events_read(const gt_query *query, const gt_interval *stretches, size_t count,
                         bool wants_sites);

/* The first leaves only the waits and the catalogue, for the second. */
void gt_events_drop_turns(gt_events *events);
void gt_events_free(gt_events *events);

typedef struct {
    bool on_host, on_gpu;
} gt_wait_places;

/* Ranks leave MPI_Init together, whatever they did before. */
static inline int64_t gt_first_time(const gt_rank_row *rank)
{
    return gt_max(rank->start_ns, rank->init_ns);
}

/* The part of gt_events_read that reads one rank. `any` is where the job has waits. */
gt_rank_events gt_read_turns(const gt_events *events, const gt_rank_row *rank, gt_wait_places any,
                             gt_catalogue *own);

#endif
