/* The reports of gtgaps, a file each. */
#ifndef GT_GTGAPS_REPORTS_H
#define GT_GTGAPS_REPORTS_H

#include "analysis/time/deeds.h"
#include "analysis/time/summary.h"

typedef struct {
    gt_query query;
    gt_interval window;
    int64_t min_ns, top; /* for --by gap */
} gt_request;

void gt_by_rank(const gt_request *request);
void gt_by_cause(const gt_request *request);
void gt_by_gap(const gt_request *request);
void gt_by_device(const gt_request *request);
void gt_by_blame(const gt_request *request);

/* --by rank for people. */
void gt_overview(const gt_request *request);

/* Why a report on GPUs has no rows: for people on stdout, otherwise as a message. */
void gt_explain_no_gpu(const gt_query *query);

#endif
