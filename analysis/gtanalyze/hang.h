/* --hang: who waits for whom at the end of the traces. See docs/hangs.md. */
#ifndef GT_GTANALYZE_HANG_H
#define GT_GTANALYZE_HANG_H

#include "analysis/query.h"

void gt_print_hang(const gt_query *query);

#endif
