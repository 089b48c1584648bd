/* What the samples of a recording lack. */
#ifndef GT_WRITER_SAMPLES_FAULTS_H
#define GT_WRITER_SAMPLES_FAULTS_H

#include "trace/sink.h"

/* All zero is nothing. */
typedef struct {
    uint64_t lost, missed_threads;
    int64_t used_ns, sampled_ns; /* of CPU time outside the kernel, and of samples */
    bool is_throttled, lacks_python;
    const char *refusal; /* of a thread's event; lasts for good */
    const char *no_unwinder;
    char *sample_cause, *switch_cause; /* why that collector failed, in whole or in part */
} gt_sampling_faults;

/* Says why, the first time. */
void gt_sampling_refused(gt_sampling_faults *faults, const char *why);

/* The collector's note will begin with `why`. Other collectors than these two are ignored. */
void gt_sampling_keep_cause(gt_sampling_faults *faults, unsigned collector, const char *why);

/* Sets the notes of those collectors, before a commit. */
void gt_sampling_describe(const gt_sampling_faults *faults, unsigned collectors, gt_sink *sink);

void gt_sampling_free(gt_sampling_faults *faults);

#endif
