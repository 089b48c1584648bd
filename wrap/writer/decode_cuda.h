/* Turns the ring records that come from CUPTI into rows. For decode.c. */
#ifndef GT_WRITER_DECODE_CUDA_H
#define GT_WRITER_DECODE_CUDA_H

#include "trace/ring_cuda.h"
#include "wrap/writer/decode_input.h"

gt_decoder gt_decode_cuda_call, gt_decode_cupti_stall, gt_decode_gpu, gt_decode_paging,
    gt_decode_allocation, gt_decode_device, gt_decode_cuda_extras, gt_decode_device_limits,
    gt_decode_kernel_metrics;

#endif
