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
    if (!other)
        return;
    int64_t measured_ns = gt_max(moment->measured_ns, other->measured_ns);
    if (other->replayed_ns > moment->replayed_ns)
        *moment = *other;
    moment->measured_ns = measured_ns;
}

#endif
