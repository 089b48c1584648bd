/* Pairs sends with receives: on each channel, the nth posted with the nth posted. */
#ifndef GT_MERGE_MATCH_H
#define GT_MERGE_MATCH_H

#include "merge/traffic.h"

/* When an end's true partner was posted, on that partner's clock. -GT_NEVER and GT_NEVER stand for
 * no bound. */
typedef struct {
    int64_t earliest_ns, latest_ns;
} gt_doubt;

/* One of the two is NULL for an end that cannot be paired for certain. `receive` may be a probe,
 * whose send then comes again with the receive that takes it. Where threads leave the order open,
 * this is the likeliest pair. */
typedef struct {
    const gt_end *send, *receive;
    gt_doubt sent, awaited; /* the receive's true send, and the send's true receive */
} gt_pair;

typedef struct {
    gt_job *job;
    gt_traffic *traffic;
    void (*visit)(gt_job *job, gt_traffic *traffic, const gt_pair *pair);
} gt_matcher;

void gt_match(const gt_matcher *matcher);

#endif
