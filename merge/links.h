/* The few precedences between each two clocks that matter: the tightest in each stretch of time. */
#ifndef GT_MERGE_LINKS_H
#define GT_MERGE_LINKS_H

#include "merge/clocks.h"

typedef struct {
    gt_precedence precedence;
    int64_t slack_ns; /* GT_NEVER in an empty bin */
} gt_bin;

typedef struct {
    uint32_t low, high;        /* the two clocks */
    int64_t first_ns, last_ns; /* of their traffic, on clock `high` */
    size_t bin_count;
    gt_bin *bins; /* bin_count from low to high, then as many the other way */
    bool is_contradictory;
} gt_link;

typedef struct {
    GT_VECTOR(gt_link) list;
    gt_map by_pair;
} gt_links;

void gt_links_find(gt_links *links, gt_sorter *precedences);

/* Fills the bins, judging tightness by the clocks' present curves. */
void gt_links_select(gt_links *links, const gt_clocks *clocks, gt_sorter *precedences);

void gt_links_free(gt_links *links);

/* By how much the curves satisfy a precedence; negative if they break it. */
int64_t gt_slack(const gt_clocks *clocks, const gt_precedence *precedence);

#endif
