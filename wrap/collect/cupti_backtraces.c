#include "wrap/collect/cupti_backtraces.h"

#include "wrap/collect/capture.h"
#include "wrap/collect/cupti_api.h"
#include "wrap/collect/kernel_plan.h"
#include "wrap/collect/loaded.h"
#include "wrap/collect/sites.h"

#include <execinfo.h>
#include <inttypes.h>
#include <stdio.h>

enum { MOST_FRAMES = 64, SLOTS = 1024, MOST_NAPS = 100 };

/* The loaded segment that holds `within`. */
typedef struct {
    uintptr_t within, start, size;
} code_range;

static int64_t thresholds_ns[GT_CALL_CLASSES] = {-1, -1, -1, -1};
static code_range ours, cuptis;

/* The correlations of the calls in progress: CUPTI has a call's record before its last callback. */
static _Atomic uint32_t unsent[SLOTS];

/* The driver's calls within one of the runtime have no records of their own. */
static __thread unsigned depth;

static int find_code(struct dl_phdr_info *file, size_t size, void *context)
{
    (void)size;
    code_range *code = context;
    const ElfW(Phdr) *part = gt_loaded_part(file, PT_LOAD, code->within);
    if (part)
        *code = (code_range){code->within, file->dlpi_addr + part->p_vaddr, part->p_memsz};
    return part != NULL;
}

bool gt_backtraces_start(void)
{
    char *text = getenv(GT_ENV_BACKTRACES);
    if (!text)
        return false;
    for (size_t i = 0; i < GT_CALL_CLASSES; i++)
        thresholds_ns[i] = strtoll(text, &text, 10);
    ours.within = (uintptr_t)gt_backtraces_start;
    cuptis.within = (uintptr_t)gt_cupti.cuptiSubscribe;
    dl_iterate_phdr(find_code, &ours);
    dl_iterate_phdr(find_code, &cuptis);
    /* The first one loads the unwinder. */
    backtrace((void *[1]){0}, 1);
    return true;
}

static int64_t threshold_of(gt_cuda_class class)
{
    return thresholds_ns[class.kind == GT_CUDA_LAUNCH ? GT_CALLS_KERNEL
                         : class.kind == GT_CUDA_SYNC ? GT_CALLS_SYNC
                         : class.kind == GT_CUDA_COPY || class.kind == GT_CUDA_ALLOC
                             ? GT_CALLS_MEMORY
                             : GT_CALLS_OTHER];
}

bool gt_backtraces_want(gt_cuda_class class)
{
    return class.role != GT_CUDA_UNTRACED && threshold_of(class) >= 0;
}

static void send_backtrace(uint32_t correlation)
{
    void *frames[MOST_FRAMES];
    char text[MOST_FRAMES * sizeof "0123456789abcdef " + 1] = "";
    int count = backtrace(frames, MOST_FRAMES), used = 0;
    for (int i = 0; i < count; i++) {
        uintptr_t address = (uintptr_t)frames[i];
        if (address - ours.start < ours.size || address - cuptis.start < cuptis.size)
            continue;
        used += snprintf(text + used, sizeof text - (size_t)used, "%" PRIx64 " ",
                         gt_site_announce(address));
    }
    if (used)
        gt_define(GT_RECORD_BACKTRACE, correlation, (int64_t[3]){0}, text);
}

void gt_backtraces_follow(gt_cuda_class class, const CUpti_CallbackData *call)
{
    static __thread int64_t entered_ns;
    _Atomic uint32_t *slot = &unsent[call->correlationId % SLOTS];
    if (call->callbackSite == CUPTI_API_ENTER) {
        if (depth++)
            return;
        *slot = call->correlationId;
        entered_ns = gt_now(CLOCK_MONOTONIC_RAW);
        return;
    }
    if (!depth || --depth)
        return;
    /* Failed queries are folded, and a fold has no one place. */
    bool is_folded = class.role == GT_CUDA_POLLS &&
                     *(const CUresult *)call->functionReturnValue == CUDA_ERROR_NOT_READY;
    if (!is_folded && gt_now(CLOCK_MONOTONIC_RAW) - entered_ns >= threshold_of(class) &&
        gt_is_captured(gt_clock()))
        send_backtrace(call->correlationId);
    atomic_compare_exchange_strong(slot, &(uint32_t){call->correlationId}, 0);
}

void gt_backtraces_await(uint32_t correlation)
{
    for (int naps = 0;
         correlation && unsent[correlation % SLOTS] == correlation && naps < MOST_NAPS; naps++)
        nanosleep(&(struct timespec){.tv_nsec = 50 * GT_US}, NULL);
}
