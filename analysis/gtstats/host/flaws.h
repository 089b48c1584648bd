/* Says what a report's stacks lack, and how to get it. */
#ifndef GT_GTSTATS_HOST_FLAWS_H
#define GT_GTSTATS_HOST_FLAWS_H

#include "analysis/gtstats/report.h"
#include "analysis/stacks.h"
#include "analysis/time/leaders.h"

typedef enum {
    GT_NO_STACK,
    GT_NO_SYMBOL,
    GT_NO_LINE,
    GT_TRUNCATED,
    GT_NO_OWN_SITE,
    GT_FLAW_COUNT
} gt_flaw;

/* All zero is empty. */
typedef struct {
    int64_t total, counts[GT_FLAW_COUNT];
    gt_leaders modules; /* by flaw */
} gt_flaws;

/* `count` is a weight. A call site is one frame, and so lacks no callers. */
void gt_flaws_add(gt_flaws *flaws, gt_stacks *stacks, uint32_t stack, int64_t count,
                  bool is_call_site);

/* Adds the caveats, and frees the rest. `things` are "samples" or the like. */
void gt_flaws_tell(gt_flaws *flaws, const gt_request *request, const char *things);

#endif
