/* What a thread with some stack is up to: the program's own work, a poll, or idling in OpenMP.
 * One thread at a time. */
#ifndef GT_ANALYSIS_TIME_STACK_USES_H
#define GT_ANALYSIS_TIME_STACK_USES_H

#include "analysis/stacks.h"
#include "analysis/time/sites.h"

typedef struct {
    gt_site site; /* of gt_own_frame */
    bool is_known, is_in_program, is_in_poll, is_in_openmp;
} gt_stack_use;

/* The owner frees `found`. */
typedef struct {
    gt_stacks *stacks;
    gt_stack_use *found; /* by a stack's number */
} gt_stack_uses;

/* `stacks` must last. */
gt_stack_uses gt_stack_uses_create(gt_stacks *stacks);

/* For gt_use_of. */
const gt_stack_use *gt_find_use(gt_stack_uses *uses, uint32_t stack);

static inline const gt_stack_use *gt_use_of(gt_stack_uses *uses, uint32_t stack)
{
    bool is_known = stack <= uses->stacks->rows.count && uses->found[stack].is_known;
    return is_known ? &uses->found[stack] : gt_find_use(uses, stack);
}

static inline bool gt_is_at_work(const gt_stack_use *use)
{
    return use->is_in_program && !use->is_in_poll && !use->is_in_openmp;
}

#endif
