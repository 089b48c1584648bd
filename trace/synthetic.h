/* The label of a job that a generator made up, which all output must carry. */
#ifndef GT_TRACE_SYNTHETIC_H
#define GT_TRACE_SYNTHETIC_H

#include "trace/source.h"

/* The attribute: 1 in such a trace, and in a timeline the number of them. */
#define GT_SYNTHETIC "synthetic"

/* A format for the label. */
#define GT_SYNTHETIC_WORDS "the job is %s: simulated, not measured"

/* "synthetic" or "partly synthetic"; NULL if all ranks are real. */
static inline const char *gt_synthetic_label(gt_source *timeline)
{
    int64_t count = gt_facts_number(gt_source_facts(timeline), GT_SYNTHETIC, 0);
    if (count <= 0)
        return NULL;
    return (uint64_t)count < gt_source_rows(timeline, GT_TIMELINE_RANKS) ? "partly synthetic"
                                                                         : "synthetic";
}

static inline void gt_say_if_synthetic(gt_source *timeline)
{
    if (gt_synthetic_label(timeline))
        gt_say(GT_SYNTHETIC_WORDS, gt_synthetic_label(timeline));
}

#endif
