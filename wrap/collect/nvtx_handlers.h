/* The functions that NVTX calls, by module and slot. A domain or registered string is simply a
 * pointer to our copy of its text. Any thread may call them. */
#ifndef GT_COLLECT_NVTX_HANDLERS_H
#define GT_COLLECT_NVTX_HANDLERS_H

#include "wrap/collect/nvtx_abi.h"

enum { GT_NVTX_SLOTS = 16 };

/* NULL where it has none. */
typedef struct {
    gt_nvtx_function core[GT_NVTX_SLOTS], core2[GT_NVTX_SLOTS], payloads[GT_NVTX_SLOTS];
} gt_nvtx_handlers;

#define GT_NVTX_HANDLER(slot, function) [GT_NVTX_##slot] = (gt_nvtx_function)(function)

/* For marks and ranges; and for what is named or registered. */
extern const gt_nvtx_handlers gt_nvtx_events, gt_nvtx_names;

/* Once, before any event. */
void gt_nvtx_events_start(void);

#endif
