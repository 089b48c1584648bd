/* What a page opens on: the job, its findings, and exact totals with their maps. */
#ifndef GT_GTVIEW_PAGE_OVERVIEW_H
#define GT_GTVIEW_PAGE_OVERVIEW_H

#include "analysis/gtview/page/findings.h"
#include "analysis/gtview/page/packet.h"

/* Writes the packets `overview` and `map-N`. */
void gt_put_overview(gt_page *page, const gt_request *request, const gt_findings *findings,
                     const char *inputs);

#endif
