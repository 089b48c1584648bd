/* Which inputs belong to which of NCCL's communicators, and as what rank. */
#ifndef GT_MERGE_NCCL_MEMBERS_H
#define GT_MERGE_NCCL_MEMBERS_H

#include "merge/nccl/events.h"

/* The first collective to have no kernel, of those after the last that has one. */
typedef struct {
    int64_t position, called_ns;
    uint32_t thread;
} gt_nccl_pending;

typedef struct {
    uint64_t comm; /* 0 is the only one of a program whose NCCL gives no ids */
    uint64_t parent;
    uint32_t input;
    int32_t rank, size; /* -1 if unknown */
    int32_t key;        /* of the split that made it */
    uint32_t splits;    /* that it was the parent in */
    bool is_split;
    bool is_counted; /* its making was seen, so its calls can be counted from the first */
    bool is_shared;  /* the input may hold several ranks of it, and a call does not say which */
    bool has_lost, has_ended; /* these two are of the input's trace */
    /* Found as its calls are placed. */
    int64_t collectives; /* how many it called; to the trace's end if `is_complete` */
    gt_nccl_pending pending;
    bool is_complete, is_pending;
} gt_nccl_member;

/* All zero is empty. The owner frees `items`. */
typedef GT_VECTOR(gt_nccl_member) gt_nccl_members;

/* Adds what one input's events say. Inputs come in ascending order. */
void gt_nccl_members_learn(gt_nccl_members *members, const gt_job *job, size_t input,
                           gt_sorter *events, bool has_lost);

/* After the last input: works out the ranks and sizes that a split does not give. */
void gt_nccl_members_settle(gt_nccl_members *members);

/* NULL if the input never named it. It lasts until the members change. */
gt_nccl_member *gt_nccl_member_of(const gt_nccl_members *members, size_t input, uint64_t comm);

#endif
