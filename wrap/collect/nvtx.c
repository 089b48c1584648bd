/* Hands NVTX our handlers. It finds us through NVTX_INJECTION64_PATH, so they need no GPU. */
#include "wrap/collect/collect.h"
#include "wrap/collect/nvtx_choice.h"
#include "wrap/collect/nvtx_handlers.h"
#include "wrap/collect/nvtx_registry.h"

#include <pthread.h>

/* NVTX turns the slots that we leave alone into no-ops. */
static void install(const gt_nvtx_callbacks *callbacks, int module,
                    const gt_nvtx_function *handlers)
{
    gt_nvtx_function **slots = NULL;
    unsigned slot_count = 0;
    if (!callbacks->get_module(module, &slots, &slot_count) || !slots)
        return;
    for (size_t i = 0; i < GT_NVTX_SLOTS && i < slot_count; i++)
        if (handlers[i] && slots[i])
            *slots[i] = handlers[i];
}

static void install_extension(const gt_nvtx_segment *segment, const gt_nvtx_function *handlers)
{
    for (size_t i = 0; i < GT_NVTX_SLOTS && i < segment->count; i++)
        if (handlers[i])
            segment->slots[i] = (intptr_t)handlers[i];
}

static void set_up(void)
{
    gt_nvtx_events_start();
    gt_nvtx_registry_start();
    gt_nvtx_choices_read();
    gt_collector_running(GT_COLLECT_NVTX);
}

static bool start_collector(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    return gt_collector_start(GT_COLLECT_NVTX) && pthread_once(&once, set_up) == 0;
}

/* Called once by each library or program that has NVTX compiled in. */
GT_EXPORT int InitializeInjectionNvtx2(const void *(*get_export_table)(uint32_t id))
{
    const gt_nvtx_callbacks *callbacks = get_export_table(GT_NVTX_CALLBACKS);
    if (!callbacks || callbacks->size < sizeof *callbacks || !start_collector())
        return 0;
    install(callbacks, GT_NVTX_CORE, gt_nvtx_events.core);
    install(callbacks, GT_NVTX_CORE, gt_nvtx_names.core);
    install(callbacks, GT_NVTX_CORE2, gt_nvtx_events.core2);
    install(callbacks, GT_NVTX_CORE2, gt_nvtx_names.core2);
    return 1;
}

/* The same for each extension that it uses. Those that we refuse do nothing. */
GT_EXPORT int InitializeInjectionNvtxExtension(const gt_nvtx_extension *extension)
{
    if (!extension || extension->size < sizeof *extension ||
        extension->module != GT_NVTX_PAYLOAD_MODULE ||
        extension->version < GT_NVTX_OLDEST_PAYLOADS ||
        extension->version > GT_NVTX_NEWEST_PAYLOADS || !extension->segment_count ||
        !start_collector())
        return 0;
    install_extension(extension->segments, gt_nvtx_events.payloads);
    install_extension(extension->segments, gt_nvtx_names.payloads);
    return 1;
}
