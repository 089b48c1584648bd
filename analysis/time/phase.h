/* Finds the repeating phase of a job, so that start-up and shutdown do not drown it. */
#ifndef GT_ANALYSIS_TIME_PHASE_H
#define GT_ANALYSIS_TIME_PHASE_H

#include "analysis/window.h"

/* In whole microseconds, so that it can be typed back; `window` itself if nothing repeats, what
 * does is not the bulk of the job, or the rest is small. */
gt_interval gt_repeating_phase(const gt_query *query, gt_interval window);

#endif
