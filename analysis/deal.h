/* Deals what lies in the job's tables out to the ranks, on all cores and in bounded memory. Each
 * rank gets a hand of cards in order of time. Ranks are places in the query's list. */
#ifndef GT_ANALYSIS_DEAL_H
#define GT_ANALYSIS_DEAL_H

#include "analysis/query.h"
#include "util/tape.h"

/* Values cost least if they are near those of the rank's card before. */
typedef struct {
    int64_t time_ns, kind; /* the order; equal ones come by part, and then as they were dealt */
    int64_t values[3];
    int64_t rank;
} gt_card;

typedef struct gt_dealer gt_dealer;

void gt_deal(gt_dealer *dealer, const gt_card *card);

typedef struct {
    const char *what; /* for the progress line */
    size_t parts;
    void (*deal_part)(void *context, size_t part, gt_dealer *dealer); /* on any thread */
    void *context;
} gt_dealing;

/* Returns a tape for each rank. */
gt_tape *gt_deal_out(const gt_query *query, gt_shelf *shelf, const gt_dealing *dealing);

/* Begins as {.reel = {tape}}, before the first card. */
typedef struct {
    gt_reel reel;
    gt_card card; /* its time is GT_RACE_OVER after the last */
} gt_hand;

void gt_hand_next(gt_hand *hand);

/* A table in parts of a size that is worth a thread's while. */
size_t gt_table_parts(const gt_query *query, gt_table table);
gt_extent gt_table_part(const gt_query *query, gt_table table, size_t part);

typedef struct {
    uint64_t number; /* of its first row */
    GT_VECTOR(gt_collective_row) members;
} gt_group;

/* The collectives that begin in a part of their table. */
void gt_visit_groups(const gt_query *query, size_t part,
                     void (*visit)(void *context, const gt_group *group), void *context);

#endif
