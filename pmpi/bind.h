/* Where the stubs send each call. Any thread may call. */
#ifndef GT_PMPI_BIND_H
#define GT_PMPI_BIND_H

#include "pmpi/backend.h"

#include <stdatomic.h>

/* NULL until the target is known to be the same for every caller. */
extern _Atomic(gt_function) gt_bound[GT_ID_COUNT];

/* The target of a call that returns to `site`; never NULL. */
gt_function gt_resolve(gt_call_id id, const void *site);

#endif
