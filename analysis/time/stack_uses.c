#include "analysis/time/stack_uses.h"

#include "analysis/libraries.h"

gt_stack_uses gt_stack_uses_create(gt_stacks *stacks)
{
    gt_stack_uses uses = {stacks, gt_alloc(stacks->rows.count + 1, sizeof *uses.found)};
    uses.found[0].is_known = true;
    return uses;
}

static bool is_idling(const char *function)
{
    return strstr(function, "yield") || strstr(function, "futex") || strstr(function, "syscall") ||
           strstr(function, "pthread_");
}

const gt_stack_use *gt_find_use(gt_stack_uses *uses, uint32_t stack)
{
    const gt_query *query = uses->stacks->query;
    const gt_stack_row *own = gt_own_frame(uses->stacks, stack);
    gt_stack_use *use = &uses->found[stack];
    *use = (gt_stack_use){gt_site_of(query, own), true,
                          .is_in_program = gt_is_program_frame(query, own)};
    /* A region that ends in a call to memcpy, say, may have left no frame of its own. */
    const gt_stack_row *innermost = gt_frame_at(uses->stacks, stack);
    bool idles = is_idling(gt_query_string(query, innermost->function));
    for (const gt_stack_row *frame = innermost;
         frame && !use->is_in_poll && !(frame == own && use->is_in_program);
         frame = gt_frame_at(uses->stacks, frame->caller)) {
        gt_library library = gt_library_of(gt_query_string(query, frame->module));
        use->is_in_poll = library == GT_LIBRARY_POLLED;
        use->is_in_openmp |= library == GT_LIBRARY_OPENMP && (idles || frame == innermost);
    }
    use->is_in_openmp &= !use->is_in_poll;
    return use;
}
