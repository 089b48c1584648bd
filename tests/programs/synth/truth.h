/* What was planted in a job, as the file truth.json that docs/synthetic.md describes. */
#ifndef GT_SYNTH_TRUTH_H
#define GT_SYNTH_TRUTH_H

#include "tests/programs/synth/record.h"

/* `totals` has an item for each rank. If it fails, it has said why. */
bool gt_synth_write_truth(const gt_synth_job *job, const gt_synth_totals *totals,
                          const char *folder);

#endif
