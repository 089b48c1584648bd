/* Puts all of a job's clocks on one, from the order of events that its traffic proves.
 * Clock 0 is the common one. See docs/clocks.md. */
#ifndef GT_MERGE_CLOCKS_H
#define GT_MERGE_CLOCKS_H

#include "merge/clocks/curve.h"
#include "merge/team/team.h"
#include "trace/timeline.h"
#include "util/sorter.h"

typedef struct {
    /* Given: the recorded time, and what CLOCK_REALTIME says of it. */
    int64_t first_ns, last_ns;
    int64_t captured_from_ns, captured_to_ns; /* the part of that time which reports can show */
    gt_track realtime; /* its lead over this clock, had it always been set as it was at the end */
    int64_t realtime_step_ns; /* by how much it was set forward in all */
    /* Found. Clocks of one group are tied together by bounds, and `error_ns` is against the first
     * of the group. Group 0 is that of clock 0. */
    gt_curve curve;
    size_t near; /* for gt_curve_apply */
    size_t group;
    int64_t error_ns;  /* holds from `quoted_ns` to `captured_to_ns` */
    int64_t quoted_ns; /* the moment for which the offset is reported */
    bool is_upstream;  /* traffic leads from it to clock 0 */
} gt_clock;

typedef GT_VECTOR(gt_clock) gt_clocks;

/* Something at `before_ns` on one clock came no later than something at `after_ns` on another. */
typedef struct {
    int64_t before_ns, after_ns;
    uint32_t before, after;
    /* A message's communicator, or one of the below. By this and then by worker, links have one
     * order however many workers found them. */
    int64_t origin;
} gt_precedence;

#define GT_FROM_COLLECTIVES (INT64_MAX - 1)
#define GT_FROM_NCCL INT64_MAX

/* Sets a clock's `realtime` and `realtime_step_ns` from readings in order of time. */
void gt_clock_set_realtime(gt_clock *clock, const gt_clock_row *readings, size_t count);

/* Replaces `curve` by the one that CLOCK_REALTIME gives for a clock. */
void gt_clocks_place_by_realtime(const gt_clocks *clocks, size_t index, gt_curve *curve);

/* All workers call it, each with a spool of gt_precedence in order of origin, and all get the
 * result. Only the chief needs `realtime`. False if precedences contradict each other. */
bool gt_clocks_solve(gt_clocks *clocks, gt_sorter *precedences, gt_team *team);

static inline int64_t gt_clocks_apply(const gt_clocks *clocks, size_t index, int64_t local_ns)
{
    gt_clock *clock = &clocks->items[index];
    return gt_curve_apply(&clock->curve, &clock->near, local_ns);
}

/* How far two clocks may be off against each other, or GT_UNKNOWN. */
static inline int64_t gt_clocks_error(const gt_clocks *clocks, size_t a, size_t b)
{
    const gt_clock *one = &clocks->items[a], *other = &clocks->items[b];
    if (a == b)
        return 0;
    if (one->group != other->group || one->error_ns < 0 || other->error_ns < 0)
        return GT_UNKNOWN;
    return one->error_ns + other->error_ns;
}

void gt_clocks_free(gt_clocks *clocks);

#endif
