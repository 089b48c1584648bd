/* Offers each rank's time to the chosen rules, in their order. */
#ifndef GT_GTANALYZE_DIAGNOSIS_CLAIMS_H
#define GT_GTANALYZE_DIAGNOSIS_CLAIMS_H

#include "analysis/gtanalyze/diagnosis/delays.h"
#include "analysis/gtanalyze/diagnosis/ledger.h"

/* `delays` are those that a chosen rule reports; NULL if no such rule was chosen. */
gt_ledger gt_gather_claims(const gt_query *query, gt_interval stretch, const gt_choice *choice,
                           const gt_delays *delays);

#endif
