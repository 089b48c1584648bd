/* The least that a tracer of CUDA can cost: for CUDA_INJECTION64_PATH, a client of CUPTI that asks
 * for the records of work and of calls that gtwrap asks for, and only counts them. */
#include "wrap/collect/cuda_calls.h"

#include <cupti.h>
#include <dlfcn.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

enum { BUFFER_SIZE = 512 << 10, CALL_IDS = 2048 };

static atomic_long kernels, others;

static void CUPTIAPI lend(uint8_t **buffer, size_t *size, size_t *max_records)
{
    *buffer = malloc(BUFFER_SIZE);
    *size = *buffer ? BUFFER_SIZE : 0;
    *max_records = 0;
}

static void CUPTIAPI take(CUcontext context, uint32_t stream, uint8_t *buffer, size_t size,
                          size_t used)
{
    (void)context, (void)stream, (void)size;
    long counts[2] = {0};
    for (CUpti_Activity *record = NULL;
         cuptiActivityGetNextRecord(buffer, used, &record) == CUPTI_SUCCESS;)
        counts[record->kind == CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL]++;
    others += counts[0];
    kernels += counts[1];
    free(buffer);
}

static void enable_calls(bool is_driver)
{
    CUptiResult (*enable)(CUpti_CallbackId, uint8_t) = dlsym(
        RTLD_DEFAULT, is_driver ? "cuptiActivityEnableDriverApi" : "cuptiActivityEnableRuntimeApi");
    if (!enable)
        cuptiActivityEnable(is_driver ? CUPTI_ACTIVITY_KIND_DRIVER : CUPTI_ACTIVITY_KIND_RUNTIME);
    for (uint32_t id = 1; enable && id < CALL_IDS; id++) {
        const char *name = NULL;
        char shown[128];
        cuptiGetCallbackName(is_driver ? CUPTI_CB_DOMAIN_DRIVER_API : CUPTI_CB_DOMAIN_RUNTIME_API,
                             id, &name);
        if (name && gt_cuda_classify(name, shown, sizeof shown).role != GT_CUDA_UNTRACED)
            enable(id, 1);
    }
}

static void report(void)
{
    cuptiActivityFlushAll(CUPTI_ACTIVITY_FLAG_FLUSH_FORCED);
    printf("kernels %ld\nothers %ld\n", kernels, others);
}

__attribute__((visibility("default"))) int InitializeInjection(void)
{
    static const CUpti_ActivityKind kinds[] = {
        CUPTI_ACTIVITY_KIND_CONCURRENT_KERNEL, CUPTI_ACTIVITY_KIND_MEMCPY,
        CUPTI_ACTIVITY_KIND_MEMCPY2, CUPTI_ACTIVITY_KIND_MEMSET, CUPTI_ACTIVITY_KIND_OVERHEAD};
    cuptiActivityRegisterCallbacks(lend, take);
    for (size_t i = 0; i < sizeof kinds / sizeof *kinds; i++)
        cuptiActivityEnable(kinds[i]);
    enable_calls(false);
    enable_calls(true);
    atexit(report);
    return 1;
}
