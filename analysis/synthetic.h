/* Labels the report on a synthetic job, before anything else is printed. */
#ifndef GT_ANALYSIS_SYNTHETIC_H
#define GT_ANALYSIS_SYNTHETIC_H

#include "analysis/query.h"
#include "trace/synthetic.h"

/* For people on stdout, and otherwise as a message. An HTML document gets it too. `about` is "",
 * or leads the sentence, as "in A, " does. */
void gt_tell_if_synthetic(const gt_query *query, gt_style style, const char *about);

#endif
