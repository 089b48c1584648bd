/* Adds one process's NVTX and CUDA events to its trace, if they bear on the capture: those that
 * reach into it, and the launch or the work that goes with one of those. The rest wait here until
 * that is clear, and of NCCL's calls a count is kept. The writer's main thread only. */
#ifndef GT_WRITER_SIEVE_H
#define GT_WRITER_SIEVE_H

#include "wrap/writer/capture.h"

typedef struct gt_sieve gt_sieve;

/* Both must outlive the sieve; `*sink` is NULL once writing has failed. */
gt_sieve *gt_sieve_create(const gt_capture *capture, gt_sink *const *sink);
void gt_sieve_free(gt_sieve *sieve);

/* `row` lacks its strings, which are in `parts` with the fields. */
void gt_sieve_nvtx(gt_sieve *sieve, gt_nvtx_row row, const char *parts, gt_nvtx_lengths lengths);

/* Whether an NVTX event of this time would simply be added. */
bool gt_sieve_is_open(const gt_sieve *sieve, int64_t time_ns);

void gt_sieve_name_category(gt_sieve *sieve, gt_category_row row);

void gt_sieve_call(gt_sieve *sieve, const gt_cuda_call_row *row);
void gt_sieve_work(gt_sieve *sieve, const gt_gpu_row *row);

/* Before a commit: adds the open ranges that the capture has reached by now. */
void gt_sieve_release(gt_sieve *sieve, int64_t now_ns);

#endif
