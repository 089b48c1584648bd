/* Opens the files that a search has come upon, on all cores if they are many, to see what they are.
 */
#ifndef GT_MERGE_PROBE_H
#define GT_MERGE_PROBE_H

#include "merge/job.h"
#include "merge/team/crew.h"

/* The caller frees `input` and the refusal's text. */
typedef struct {
    gt_refusal refusal; /* with no text if it opened */
    gt_file_format format;
    gt_input input; /* with its path, facts, `rows` and `is_running` */
} gt_probed;

/* Puts the findings in `answer`, for gt_probed_take to take in turn. False after one line. */
bool gt_probe(char *const *paths, size_t count, gt_parcel *answer);
gt_probed gt_probed_take(gt_parcel *answer);

gt_task gt_probe_task;

#endif
