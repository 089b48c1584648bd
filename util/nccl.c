#include "util/nccl.h"

#include "util/memory.h"
#include "util/text.h"

#include <string.h>

/* A call is the first of these that its name begins with. */
const gt_nccl_function gt_nccl_functions[] = {{"ncclGroupStart", GT_NCCL_IS_GROUP_START},
                                              {"ncclGroupEnd", GT_NCCL_IS_GROUP_END},
                                              {"ncclAllReduce", GT_NCCL_IS_TO_ALL},
                                              {"ncclAllGather", GT_NCCL_IS_TO_ALL},
                                              {"ncclAlltoAll", GT_NCCL_IS_TO_ALL},
                                              {"ncclReduceScatter", GT_NCCL_IS_TO_ALL},
                                              {"ncclBroadcast", GT_NCCL_IS_FROM_ROOT},
                                              {"ncclScatter", GT_NCCL_IS_FROM_ROOT},
                                              {"ncclReduce", GT_NCCL_IS_TO_ROOT},
                                              {"ncclGather", GT_NCCL_IS_TO_ROOT},
                                              {"ncclSend", GT_NCCL_IS_SEND},
                                              {"ncclRecv", GT_NCCL_IS_RECV},
                                              {"ncclAll", GT_NCCL_IS_UNORDERED},
                                              {"ncclPut", GT_NCCL_IS_UNORDERED},
                                              {"ncclSignal", GT_NCCL_IS_UNORDERED},
                                              {"ncclWaitSignal", GT_NCCL_IS_UNORDERED},
                                              {"ncclCommInit", GT_NCCL_IS_INIT},
                                              {"ncclCommSplit", GT_NCCL_IS_SPLIT},
                                              {"ncclCommShrink", GT_NCCL_IS_SPLIT},
                                              {"ncclCommGrow", GT_NCCL_IS_SPLIT},
                                              {"ncclCommDestroy", GT_NCCL_IS_DESTROY},
                                              {"ncclCommAbort", GT_NCCL_IS_DESTROY},
                                              {"", GT_NCCL_IS_OTHER}};

const gt_nccl_function *gt_nccl_function_of(const char *name)
{
    const gt_nccl_function *function = gt_nccl_functions;
    while (!gt_begins_with(name, function->name))
        function++;
    return function;
}

enum { COMM = 1, PARENT, BYTES, RANK, SIZE, KEY, PEER };

int gt_nccl_field_of(const char *name)
{
    static const struct {
        const char *name;
        int field;
    } fields[] = {{"NCCL communicator ID", COMM},
                  {"Parent NCCL communicator ID", PARENT},
                  {"Message size [bytes]", BYTES},
                  {"Bytes", BYTES},
                  {"Rank", RANK},
                  {"No. of ranks", SIZE},
                  {"No. of devices", SIZE},
                  {"Key", KEY},
                  {"Peer rank", PEER},
                  {"Root", PEER}};
    for (size_t i = 0; i < GT_COUNT(fields); i++)
        if (strcmp(name, fields[i].name) == 0)
            return fields[i].field;
    return 0;
}

void gt_nccl_set_field(gt_nccl_payload *payload, int field, int64_t value)
{
    int32_t small = value >= 0 && value <= INT32_MAX ? (int32_t)value : -1;
    if (field == COMM)
        payload->comm = (uint64_t)value;
    else if (field == PARENT)
        payload->parent = (uint64_t)value;
    else if (field == BYTES)
        payload->bytes = value < 0 ? -1 : value;
    else if (field == RANK)
        payload->rank = small;
    else if (field == SIZE)
        payload->size = small;
    else if (field == KEY)
        payload->key = (int32_t)value;
    else if (field == PEER)
        payload->peer = small;
}

const char *gt_nccl_kernel(const char *name)
{
    name += gt_begins_with(name, "void ") ? strlen("void ") : 0;
    return gt_begins_with(name, "nccl") ? name : NULL;
}
