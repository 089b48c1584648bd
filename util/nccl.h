/* What the NVTX range of an NCCL call says, in any version of NCCL. For the writer, the merge and
 * the reports alike. Any thread. */
#ifndef GT_UTIL_NCCL_H
#define GT_UTIL_NCCL_H

#include <stdbool.h>
#include <stdint.h>

#define GT_NCCL_DOMAIN "NCCL"

typedef enum {
    GT_NCCL_IS_OTHER,
    GT_NCCL_IS_GROUP_START,
    GT_NCCL_IS_GROUP_END,
    GT_NCCL_IS_INIT,
    GT_NCCL_IS_SPLIT, /* or shrink: it names the new communicator, but describes the old one */
    GT_NCCL_IS_DESTROY,
    GT_NCCL_IS_UNORDERED, /* this and the rest move data; this has no place in any order */
    GT_NCCL_IS_SEND,
    GT_NCCL_IS_RECV,
    GT_NCCL_IS_TO_ALL, /* this and the rest are collectives */
    GT_NCCL_IS_FROM_ROOT,
    GT_NCCL_IS_TO_ROOT
} gt_nccl_role;

typedef struct {
    const char *name;
    gt_nccl_role role;
} gt_nccl_function;

/* Another process knows a function by its place in here. */
extern const gt_nccl_function gt_nccl_functions[];

/* Never NULL, and the same pointer for the same operation. */
const gt_nccl_function *gt_nccl_function_of(const char *name);

/* What it does not say is 0 for a communicator or key, and else -1. A communicator that is not yet
 * complete when its call returns, as within a group, has no id there. */
typedef struct {
    uint64_t comm, parent;
    int64_t bytes;
    int32_t rank, size, key;
    int32_t peer; /* or root */
} gt_nccl_payload;

#define GT_NCCL_NO_PAYLOAD ((gt_nccl_payload){.bytes = -1, .rank = -1, .size = -1, .peer = -1})

/* 0 for a field that is of no use. */
int gt_nccl_field_of(const char *name);
void gt_nccl_set_field(gt_nccl_payload *payload, int field, int64_t value);

/* The communicator whose `rank` and `size` the payload gives. */
static inline uint64_t gt_nccl_described(gt_nccl_role role, const gt_nccl_payload *payload)
{
    return role == GT_NCCL_IS_INIT || role == GT_NCCL_IS_DESTROY ? payload->comm : payload->parent;
}

/* Whether the call takes a place in an order that its partners share. NCCL discards an empty
 * collective, but not an empty message. */
static inline bool gt_nccl_is_counted(gt_nccl_role role, const gt_nccl_payload *payload)
{
    return role >= GT_NCCL_IS_TO_ALL ? payload->bytes != 0 : role >= GT_NCCL_IS_SEND;
}

/* The name from `nccl` on, if a kernel that communicates is one of NCCL's; else NULL. */
const char *gt_nccl_kernel(const char *name);

#endif
