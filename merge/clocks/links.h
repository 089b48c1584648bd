/* The few precedences between each two clocks that matter: the tightest in each stretch of time.
 *
 * The chief has all links, and each other worker those of its own precedences. */
#ifndef GT_MERGE_CLOCKS_LINKS_H
#define GT_MERGE_CLOCKS_LINKS_H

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
} gt_links;

/* All workers call it. */
void gt_links_find(gt_links *links, const gt_clocks *clocks, gt_sorter *precedences, gt_team *team);
void gt_links_free(gt_links *links);

/* NULL if this worker has none. */
gt_link *gt_link_of(const gt_links *links, uint32_t one, uint32_t other);

static inline int64_t gt_time_on_high(const gt_precedence *precedence)
{
    return precedence->before < precedence->after ? precedence->after_ns : precedence->before_ns;
}

static inline size_t gt_link_other(const gt_link *link, size_t clock)
{
    return link->low == clock ? link->high : link->low;
}

typedef enum { GT_WITH_TRAFFIC, GT_AGAINST_TRAFFIC } gt_way;

/* The clocks that sound links lead to from `start`: itself, then the nearest first. If `barred` is
 * given, the clocks marked in it are not entered. The caller frees the items. */
gt_indices gt_links_reach(const gt_links *links, size_t start, gt_way way, const bool *barred);

/* By how much the curves satisfy a precedence; negative if they break it. */
static inline int64_t gt_slack(const gt_clocks *clocks, const gt_precedence *precedence)
{
    return gt_clocks_apply(clocks, precedence->after, precedence->after_ns) -
           gt_clocks_apply(clocks, precedence->before, precedence->before_ns);
}

#endif
