/* Where the stubs send each call. Any thread may call. */
#ifndef GT_PRELOAD_BIND_H
#define GT_PRELOAD_BIND_H

#include "pmpi/backend.h"

#include <stdatomic.h>

/* NULL until the target is known to be the same for every caller. */
extern _Atomic(gt_function) gt_bound[GT_DOORS][GT_ID_COUNT];

/* The target of a call that returns to `site`; never NULL. */
gt_function gt_resolve(gt_door door, gt_call_id id, const void *site);

extern const gt_function gt_stubs_by_handle[GT_ID_COUNT];

/* What to hand out for a function that dlsym found in an MPI library: its stub, if that is still
 * free to stand for it. */
gt_function gt_bind_by_handle(gt_call_id id, gt_function found);

#endif
