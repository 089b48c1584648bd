/* The messages on a page: all of them in the matrix, and as many as fit as arrows. */
#ifndef GT_GTVIEW_PAGE_TRAFFIC_H
#define GT_GTVIEW_PAGE_TRAFFIC_H

#include "analysis/gtview/page/focus.h"
#include "analysis/gtview/page/packet.h"

/* Writes the packets `matrix` and `arrows`. Returns whether arrows were left out. */
bool gt_put_traffic(gt_page *page, const gt_query *query, const gt_foci *foci);

#endif
