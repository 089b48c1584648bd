/* Pairs sends with receives: on each channel, the nth posted with the nth posted. */
#ifndef GT_MERGE_MATCH_H
#define GT_MERGE_MATCH_H

#include "merge/traffic.h"

/* One of the two is NULL for an end that cannot be paired for certain. `receive` may be a probe,
 * whose send then comes again with the receive that takes it. */
typedef void gt_pair_visitor(gt_job *job, gt_traffic *traffic, const gt_end *send,
                             const gt_end *receive);

void gt_match(gt_job *job, gt_traffic *traffic, gt_pair_visitor *visit);

#endif
