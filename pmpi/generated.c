/* The wrappers that follow from calls.def alone. */
#include "pmpi/await.h"
#include "pmpi/file.h"
#include "pmpi/message.h"
#include "pmpi/neighbours.h"
#include "pmpi/partition.h"
#include "pmpi/window.h"

/* NOLINTBEGIN(bugprone-macro-parentheses): these are lists and statements */
#define GT_CALL(name, kind, parameters, before, ...)                                               \
    int GT_WRAPPER(name)(GT_PARAMETERS parameters)                                                 \
    {                                                                                              \
        __auto_type next = GT_NEXT(name);                                                          \
        GT_UNWOUND gt_call state;                                                                  \
        gt_call *call = &state;                                                                    \
        if (!gt_call_begin(call, GT_ID(name)))                                                     \
            return next(GT_ARGUMENTS parameters);                                                  \
        before;                                                                                    \
        int result = next(GT_ARGUMENTS parameters);                                                \
        if (gt_call_end(call, kind, 3)) {                                                          \
            __VA_ARGS__;                                                                           \
        }                                                                                          \
        return result;                                                                             \
    }
/* NOLINTEND(bugprone-macro-parentheses) */

#define GT_BY_HAND(name, parameters)
#include "pmpi/calls.def"
