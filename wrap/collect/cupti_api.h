/* The CUPTI functions that we call, from whichever library was found at run time. */
#ifndef GT_COLLECT_CUPTI_API_H
#define GT_COLLECT_CUPTI_API_H

#include <cupti.h>

#define GT_CUPTI_FUNCTIONS(X)                                                                      \
    X(cuptiGetResultString)                                                                        \
    X(cuptiGetCallbackName)                                                                        \
    X(cuptiSetThreadIdType)                                                                        \
    X(cuptiSubscribe)                                                                              \
    X(cuptiUnsubscribe)                                                                            \
    X(cuptiEnableCallback)                                                                         \
    X(cuptiActivityRegisterTimestampCallback)                                                      \
    X(cuptiActivityRegisterCallbacks)                                                              \
    X(cuptiActivityEnable)                                                                         \
    X(cuptiActivityDisable)                                                                        \
    X(cuptiActivityGetNextRecord)                                                                  \
    X(cuptiActivityGetNumDroppedRecords)                                                           \
    X(cuptiActivityFlushAll)

typedef CUptiResult (*gt_enable_call_function)(CUpti_CallbackId id, uint8_t enable);

typedef struct {
#define GT_POINTER(name) __typeof__(name) *(name);
    GT_CUPTI_FUNCTIONS(GT_POINTER)
    gt_enable_call_function enable_call[2]; /* runtime, driver; NULL in an older CUPTI */
} gt_cupti_api;

extern gt_cupti_api gt_cupti;

#endif
