/* Finds the repeating phase of a job, so that start-up and shutdown do not drown it. */
#ifndef GT_ANALYSIS_TIME_PHASE_H
#define GT_ANALYSIS_TIME_PHASE_H

#include "analysis/window.h"

/* From a fifth of the window on, start-up and shutdown distort any total. */
enum { GT_LARGE_SHARE = 5 };

/* What a report is about: that phase, in whole microseconds so that it can be typed back. It is
 * `window` itself if the query is narrowed, the captures differ, nothing repeats, what does is not
 * the bulk of the job, or the rest is less than one in `share` of the window. */
gt_interval gt_main_stretch(const gt_query *query, gt_interval window, int share);

/* Whether some ranks were being captured for well under the time that any was. One rank's late
 * capture would then pass for start-up. */
bool gt_captures_differ(const gt_query *query, gt_interval stretch);

/* The flags that choose a stretch. The caller frees it. */
char *gt_stretch_flags(gt_interval stretch);

#endif
