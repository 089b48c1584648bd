/* The timeline on a page: shares the room out among the ranks, and writes their lanes. */
#ifndef GT_GTVIEW_PAGE_DETAIL_H
#define GT_GTVIEW_PAGE_DETAIL_H

#include "analysis/gtanalyze/replay/replay.h"
#include "analysis/gtview/page/focus.h"
#include "analysis/gtview/page/packet.h"

/* Writes the packets `lanes-N`, `frames`, `names` and `ranks`, which leave the page within its
 * budget. Returns whether any detail was reduced. */
bool gt_put_detail(gt_page *page, const gt_request *request, const gt_findings *findings,
                   const gt_foci *foci, const gt_path *path);

#endif
