#include "wrap/collect/cuda_calls.h"

#include <stdio.h>
#include <string.h>

/* How a name goes on after "cuda" or "cu". The first match counts. */
static const struct {
    const char *prefix;
    gt_cuda_class class;
} families[] = {
    {"LaunchHostFunc", {GT_CUDA_LAUNCH, GT_CUDA_PLAIN}},
    {"Launch", {GT_CUDA_LAUNCH, GT_CUDA_SUBMITS}},
    {"GraphLaunch", {GT_CUDA_LAUNCH, GT_CUDA_SUBMITS}},
    {"Memcpy", {GT_CUDA_COPY, GT_CUDA_SUBMITS}},
    {"Memset", {GT_CUDA_COPY, GT_CUDA_SUBMITS}},
    {"MemPrefetch", {GT_CUDA_COPY, GT_CUDA_PLAIN}},
    {"MemDiscardAndPrefetch", {GT_CUDA_COPY, GT_CUDA_PLAIN}},
    {"MemBatchDecompress", {GT_CUDA_COPY, GT_CUDA_PLAIN}},
    {"DeviceSynchronize", {GT_CUDA_SYNC, GT_CUDA_PLAIN}},
    {"ThreadSynchronize", {GT_CUDA_SYNC, GT_CUDA_PLAIN}},
    {"CtxSynchronize", {GT_CUDA_SYNC, GT_CUDA_PLAIN}},
    {"ExecutionCtxSynchronize", {GT_CUDA_SYNC, GT_CUDA_PLAIN}},
    {"StreamSynchronize", {GT_CUDA_SYNC, GT_CUDA_PLAIN}},
    {"EventSynchronize", {GT_CUDA_SYNC, GT_CUDA_PLAIN}},
    {"StreamQuery", {GT_CUDA_SYNC, GT_CUDA_POLLS}},
    {"EventQuery", {GT_CUDA_SYNC, GT_CUDA_POLLS}},
    {"StreamWait", {GT_CUDA_SYNC, GT_CUDA_PLAIN}},
    {"EventRecord", {GT_CUDA_SYNC, GT_CUDA_PLAIN}},
    {"CtxRecordEvent", {GT_CUDA_SYNC, GT_CUDA_PLAIN}},
    {"CtxWaitEvent", {GT_CUDA_SYNC, GT_CUDA_PLAIN}},
    {"GreenCtxRecordEvent", {GT_CUDA_SYNC, GT_CUDA_PLAIN}},
    {"GreenCtxWaitEvent", {GT_CUDA_SYNC, GT_CUDA_PLAIN}},
    {"ExecutionCtxRecordEvent", {GT_CUDA_SYNC, GT_CUDA_PLAIN}},
    {"ExecutionCtxWaitEvent", {GT_CUDA_SYNC, GT_CUDA_PLAIN}},
    {"WaitExternalSemaphores", {GT_CUDA_SYNC, GT_CUDA_PLAIN}},
    {"SignalExternalSemaphores", {GT_CUDA_SYNC, GT_CUDA_PLAIN}},
    {"Malloc", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"Free", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"HostAlloc", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"HostRegister", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"HostUnregister", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"MemAlloc", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"MemFree", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"MemHostAlloc", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"MemHostRegister", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"MemHostUnregister", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"MemCreate", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"MemRelease", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"MemMap", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"MemUnmap", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"MemSetAccess", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"MemAddress", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"MemPoolCreate", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"MemPoolDestroy", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"MemPoolTrimTo", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"MemImport", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"MulticastCreate", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"MulticastBind", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"MulticastUnbind", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"DeviceGraphMemTrim", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"IpcOpenMemHandle", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"IpcCloseMemHandle", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"ArrayCreate", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"Array3DCreate", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"MipmappedArrayCreate", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"ArrayDestroy", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"MipmappedArrayDestroy", {GT_CUDA_ALLOC, GT_CUDA_PLAIN}},
    {"StreamBeginCapture", {GT_CUDA_OTHER, GT_CUDA_BEGINS_CAPTURE}},
    {"StreamEndCapture", {GT_CUDA_OTHER, GT_CUDA_ENDS_CAPTURE}},
    {"StreamCreate", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"StreamDestroy", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"ModuleLoad", {GT_CUDA_MODULE, GT_CUDA_PLAIN}},
    {"ModuleUnload", {GT_CUDA_MODULE, GT_CUDA_PLAIN}},
    {"LibraryLoad", {GT_CUDA_MODULE, GT_CUDA_PLAIN}},
    {"LibraryUnload", {GT_CUDA_MODULE, GT_CUDA_PLAIN}},
    {"FuncLoad", {GT_CUDA_MODULE, GT_CUDA_PLAIN}},
    {"LinkAdd", {GT_CUDA_MODULE, GT_CUDA_PLAIN}},
    {"LinkComplete", {GT_CUDA_MODULE, GT_CUDA_PLAIN}},
    {"StreamAddCallback", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"StreamWriteValue", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"StreamBatchMemOp", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"EventCreate", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"EventDestroy", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"GraphInstantiate", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"GraphUpload", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"GraphExecUpdate", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"GraphExecDestroy", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"GraphDestroy", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"MemAdvise", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"MemDiscard", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"StreamAttachMem", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"CtxCreate", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"CtxDestroy", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"GreenCtxCreate", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"GreenCtxDestroy", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"GreenCtxStreamCreate", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"ExecutionCtxDestroy", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"ExecutionCtxStreamCreate", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"Init", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"DevicePrimaryCtxReset", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"DeviceEnablePeerAccess", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"CtxEnablePeerAccess", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"DeviceReset", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"ProfilerStart", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
    {"ProfilerStop", {GT_CUDA_OTHER, GT_CUDA_PLAIN}},
};

/* CUPTI adds the CUDA version that introduced a runtime call; a driver call's _v2 is its own. Like
 * Nsight Systems we keep versions from 10 on, since scripts look for cudaGraphLaunch_v10000. */
static void drop_version(char *name, bool is_internal)
{
    char *suffix = strrchr(name, '_');
    if (suffix && suffix[1] == 'v' && (is_internal || strspn(suffix + 2, "0123456789") == 4))
        *suffix = '\0';
}

gt_cuda_class gt_cuda_classify(const char *cupti_name, char *name, size_t size)
{
    snprintf(name, size, "%s", cupti_name + strspn(cupti_name, "_"));
    drop_version(name, *cupti_name == '_');
    const char *rest = name + (strncmp(name, "cuda", 4) == 0 ? 4
                               : strncmp(name, "cu", 2) == 0 ? 2
                                                             : 0);
    for (size_t i = 0; i < sizeof families / sizeof *families && rest > name; i++)
        if (strncmp(rest, families[i].prefix, strlen(families[i].prefix)) == 0)
            return families[i].class;
    return (gt_cuda_class){GT_CUDA_OTHER, GT_CUDA_UNTRACED};
}
