/* The few precedences between each two clocks that matter: the tightest in each stretch of time.
 *
 * The chief has all links. Each worker goes through its own precedences whenever it is asked. */
#ifndef GT_MERGE_LINKS_H
#define GT_MERGE_LINKS_H

#include "merge/clocks.h"

typedef struct {
    gt_precedence precedence;
    int64_t slack_ns; /* GT_NEVER in an empty bin */
} gt_bin;

typedef struct {
    uint32_t low, high;        /* the two clocks */
    bool flows[2];             /* from low to high, and the other way */
    int64_t first_ns, last_ns; /* of their traffic while clock `high` captured, on that clock */
    size_t bin_count;
    gt_bin *bins; /* bin_count from low to high, then as many the other way */
    bool is_contradictory;
    int64_t origin; /* of its first precedence */
} gt_link;

typedef GT_VECTOR(size_t) gt_indices;

typedef struct {
    GT_VECTOR(gt_link) list;
    gt_map by_pair;
    size_t clock_count;
    gt_indices *of_clock; /* each clock's places in `list` */
    gt_sorter *precedences;
    gt_team *team;
} gt_links;

/* All workers call these two. In between, the chief selects as often as it likes, and the others
 * help it from within the second, which gives them its clocks and frees the links. */
void gt_links_find(gt_links *links, const gt_clocks *clocks, gt_sorter *precedences, gt_team *team);
void gt_links_finish(gt_links *links, gt_clocks *clocks);

static inline size_t gt_link_other(const gt_link *link, size_t clock)
{
    return link->low == clock ? link->high : link->low;
}

typedef enum { GT_WITH_TRAFFIC, GT_AGAINST_TRAFFIC } gt_way;

/* The clocks that sound links lead to from `start`: itself, then the nearest first. If `barred` is
 * given, the clocks marked in it are not entered. The caller frees the items. */
gt_indices gt_links_reach(const gt_links *links, size_t start, gt_way way, const bool *barred);

/* Fills the bins, judging tightness by the clocks' present curves. */
void gt_links_select(gt_links *links, const gt_clocks *clocks);

/* By how much the curves satisfy a precedence; negative if they break it. */
static inline int64_t gt_slack(const gt_clocks *clocks, const gt_precedence *precedence)
{
    return gt_clocks_apply(clocks, precedence->after, precedence->after_ns) -
           gt_clocks_apply(clocks, precedence->before, precedence->before_ns);
}

#endif
