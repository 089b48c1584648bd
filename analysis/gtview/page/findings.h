/* The top findings, each with the place on the timeline that shows it best. */
#ifndef GT_GTVIEW_PAGE_FINDINGS_H
#define GT_GTVIEW_PAGE_FINDINGS_H

#include "analysis/gtanalyze/diagnosis/diagnosis.h"

enum { GT_MOST_FINDINGS = 5 };

typedef struct {
    const gt_verdict *verdict;
    int32_t rank;      /* whose time was lost there */
    int32_t late_rank; /* that it waited for, or -1 */
    gt_interval when;
    int64_t lost_ns;
    bool has_same_deed; /* as the finding names */
} gt_placed_finding;

typedef struct {
    gt_diagnosis diagnosis;
    gt_placed_finding top[GT_MOST_FINDINGS];
    size_t count;
} gt_findings;

void gt_findings_make(gt_findings *findings, const gt_request *request);
void gt_findings_free(gt_findings *findings);

/* As members of a JSON object that has others before them. */
void gt_put_findings(FILE *out, const gt_request *request, const gt_findings *findings);

#endif
