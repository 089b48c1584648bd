/* The part of NVTX's injection interface that we implement, declared here so that NVTX is recorded
 * by builds without the CUDA toolkit. The unit tests compare it with NVIDIA's header. */
#ifndef GT_COLLECT_NVTX_ABI_H
#define GT_COLLECT_NVTX_ABI_H

#include <stddef.h>
#include <stdint.h>

enum { GT_NVTX_CALLBACKS = 1 };               /* an export table */
enum { GT_NVTX_CORE = 1, GT_NVTX_CORE2 = 5 }; /* modules */
enum { GT_NVTX_ASCII = 1, GT_NVTX_WIDE = 2, GT_NVTX_REGISTERED = 3 };

/* Slots of the CORE module. */
enum {
    GT_NVTX_MARK_EX = 1,
    GT_NVTX_MARK_A,
    GT_NVTX_MARK_W,
    GT_NVTX_START_EX,
    GT_NVTX_START_A,
    GT_NVTX_START_W,
    GT_NVTX_RANGE_END,
    GT_NVTX_PUSH_EX,
    GT_NVTX_PUSH_A,
    GT_NVTX_PUSH_W,
    GT_NVTX_RANGE_POP,
    GT_NVTX_NAME_THREAD_A = 14,
    GT_NVTX_NAME_THREAD_W
};

/* Slots of the CORE2 module. */
enum {
    GT_NVTX_DOMAIN_MARK = 1,
    GT_NVTX_DOMAIN_START,
    GT_NVTX_DOMAIN_END,
    GT_NVTX_DOMAIN_PUSH,
    GT_NVTX_DOMAIN_POP,
    GT_NVTX_REGISTER_A = 10,
    GT_NVTX_REGISTER_W,
    GT_NVTX_CREATE_DOMAIN_A,
    GT_NVTX_CREATE_DOMAIN_W
};

typedef void (*gt_nvtx_function)(void);

typedef struct {
    size_t size;
    /* slots[i] points to the place from which NVTX calls function i. */
    int (*get_module)(int module, gt_nvtx_function ***slots, unsigned *count);
} gt_nvtx_callbacks;

typedef struct {
    uint16_t version, size;
    uint32_t category;
    int32_t colour_type;
    uint32_t colour;
    int32_t payload_type, reserved;
    uint64_t payload;
    int32_t message_type;
    const void *message;
} gt_nvtx_attributes;

#endif
