/* A rank's threads as last seen, and which of them is at work while another waits. Rows and
 * questions come in order of time. See docs/method.md. */
#ifndef GT_ANALYSIS_TIME_ROSTER_H
#define GT_ANALYSIS_TIME_ROSTER_H

#include "analysis/time/sites.h"
#include "analysis/time/threads.h"

typedef struct {
    int64_t end_ns;
    gt_site site; /* of a wait; none for any other construct */
} gt_open_construct;

typedef struct {
    gt_descheduled_row absence; /* the latest */
    GT_VECTOR(gt_open_construct) constructs;
    bool was_in_openmp; /* at its last sample */
    /* Its latest run of samples in the program's own code, and the last of them. */
    gt_interval work;
    gt_site site;
    int64_t sampled_ns, period_ns;
} gt_member;

typedef struct {
    gt_threads threads;
    gt_member *members;
    GT_VECTOR(uint32_t) workers; /* those that may be at work, the last sampled last */
} gt_roster;

gt_roster gt_roster_create(const gt_query *query, const gt_rank_row *rank);
void gt_roster_free(gt_roster *roster);

static inline gt_member *gt_member_of(const gt_roster *roster, uint32_t thread)
{
    return &roster->members[thread];
}

static inline int64_t gt_sample_period(const gt_sample_row *sample)
{
    return gt_clamp(sample->period_ns, 0, 10 * GT_SECOND);
}

/* Up to when a thread is taken to go on with what it was sampled in. */
static inline int64_t gt_sample_reach(const gt_sample_row *sample)
{
    return sample->time_ns + 2 * gt_sample_period(sample);
}

/* `work` is none unless the sample is in the program's own code. */
void gt_roster_add_sample(gt_roster *roster, const gt_sample_row *sample, gt_site work,
                          bool in_openmp);
void gt_roster_add_absence(gt_roster *roster, const gt_descheduled_row *absence);
void gt_roster_add_construct(gt_roster *roster, const gt_host_call_row *row, gt_site wait);

/* These lower `*change_ns` to a later time up to which the answer holds, if no row comes. */

/* Preempted, blocked or none. */
gt_site gt_absence_at(const gt_member *member, int64_t now_ns, int64_t *change_ns);

/* The OpenMP wait that it is in, and in no task of; or none. */
gt_site gt_openmp_wait_at(gt_member *member, int64_t now_ns, int64_t *change_ns);

/* Another thread of its process that is at work, and began no earlier than `since_ns`: if possible
 * one that is running, else one that is preempted. NULL if there is none. */
const gt_member *gt_find_worker(gt_roster *roster, uint32_t thread, int64_t since_ns,
                                int64_t now_ns, int64_t *change_ns);

#endif
