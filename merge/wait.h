/* How long a call or kernel waited for its partner. Plain arithmetic. */
#ifndef GT_MERGE_WAIT_H
#define GT_MERGE_WAIT_H

#include "trace/timeline.h"
#include "util/number.h"

typedef struct {
    int64_t ns, error_ns;
} gt_waited;

/* The partner came at `until_ns`, or really at any time in `bounds`. */
static inline gt_waited gt_waited_in(gt_span own, int64_t until_ns, gt_interval bounds,
                                     bool error_is_unknown)
{
    int64_t ns = gt_clamp(until_ns - own.start_ns, 0, own.duration_ns);
    int64_t least_ns = gt_clamp(bounds.from_ns - own.start_ns, 0, own.duration_ns);
    int64_t most_ns = gt_clamp(bounds.to_ns - own.start_ns, 0, own.duration_ns);
    return (gt_waited){ns, error_is_unknown ? GT_UNKNOWN : gt_max(most_ns - ns, ns - least_ns)};
}

#endif
