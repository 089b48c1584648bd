/* The one rank and range that a job waited for most. */
#ifndef GT_ANALYSIS_BLAME_CULPRIT_H
#define GT_ANALYSIS_BLAME_CULPRIT_H

#include "analysis/blame/blame.h"
#include "analysis/blame/mix.h"

/* Summed over the waiting ranks. `gpu_ns` is idle time, and time in kernels that wait. */
typedef struct {
    int64_t wait_ns, gpu_ns;
} gt_loss_of_time;

typedef struct {
    int32_t rank; /* -1 if nothing was explained */
    uint32_t range;
    gt_main_deeds deeds; /* in that range */
    gt_loss_of_time own, all;
} gt_culprit;

gt_culprit gt_find_culprit(const gt_blame_sums *sums, const gt_query *query);

/* A sentence on it. The caller frees it. */
char *gt_describe_culprit(const gt_query *query, const gt_culprit *culprit);

/* Whether blame with this root says what somebody did. In an unmatched call, it may only have
 * waited for a rank that was not recorded. */
static inline bool gt_root_explains(const gt_root *root)
{
    return root->deed.state < GT_STATE_UNKNOWN && root->deed.state != GT_CAUSE_MPI_UNMATCHED;
}

#endif
