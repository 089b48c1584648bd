/* Counts the NCCL calls that lie outside the capture, so that the merge can give later ones their
 * places. Counts reach the trace only once capture is on again. The writer's main thread only. */
#ifndef GT_WRITER_NCCL_SKIPS_H
#define GT_WRITER_NCCL_SKIPS_H

#include "wrap/writer/capture.h"

/* The owner clears `counts`. */
typedef struct {
    const gt_capture *capture;
    gt_map counts; /* of gt_nccl_skip_row, by a hash of what they count */
} gt_nccl_skips;

/* One end of a push/pop range, as gt_sieve_nvtx takes it. */
typedef struct {
    const char *parts;
    gt_nvtx_lengths lengths;
} gt_range_end;

/* Takes any range that is left out. */
void gt_nccl_skips_count(gt_nccl_skips *skips, gt_sink *sink, int64_t start_ns, gt_range_end push,
                         gt_range_end pop);

/* Before a commit: adds the counts that the capture has followed by now. */
void gt_nccl_skips_release(gt_nccl_skips *skips, gt_sink *sink, int64_t now_ns);

#endif
