/* A point in the replay: when it really was, when it would be, and the way that leads there. */
#ifndef GT_GTANALYZE_REPLAY_MOMENT_H
#define GT_GTANALYZE_REPLAY_MOMENT_H

#include "analysis/gtanalyze/replay/replay.h"

/* Times count from the start of the span, so all zero is a moment that holds nothing up. */
typedef struct {
    int64_t measured_ns;
    double replayed_ns;
    gt_leg leg; /* the last of that way; it is written once something follows it */
} gt_moment;

/* Makes `moment` the later of the two, in both times. */
static inline void gt_moment_join(gt_moment *moment, const gt_moment *other)
{
    int64_t measured_ns = gt_max(moment->measured_ns, other->measured_ns);
    if (other->replayed_ns > moment->replayed_ns)
        *moment = *other;
    moment->measured_ns = measured_ns;
}

/* Joins moments that come in no set order. Of equally late ones the first counts, by these two. */
typedef struct {
    gt_moment moment;
    int64_t time_ns, precedence;
} gt_latest;

static inline void gt_latest_join(gt_latest *latest, const gt_moment *other, int64_t time_ns,
                                  int64_t precedence)
{
    int64_t measured_ns = gt_max(latest->moment.measured_ns, other->measured_ns);
    bool is_first =
        time_ns != latest->time_ns ? time_ns < latest->time_ns : precedence < latest->precedence;
    if (other->replayed_ns > latest->moment.replayed_ns ||
        (other->replayed_ns >= latest->moment.replayed_ns && is_first))
        *latest = (gt_latest){*other, time_ns, precedence};
    latest->moment.measured_ns = measured_ns;
}

#endif
