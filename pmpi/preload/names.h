/* The names of the stubs. Any thread may call. */
#ifndef GT_PRELOAD_NAMES_H
#define GT_PRELOAD_NAMES_H

#include "pmpi/backend.h"

#include <stdbool.h>

/* Neither we nor other tools stand in for this one, so it shows where the real library is. */
#define GT_MPI_MARK "PMPI_Get_version"

const char *gt_stub_name(gt_door door, gt_call_id id);

/* A first sieve, which calls nothing. */
static inline bool gt_may_name_stub(const char *name)
{
    const char *rest = name + (name[0] == 'P');
    return rest[0] == 'M' && rest[1] == 'P' && rest[2] == 'I';
}

/* False if no stub has that name. */
bool gt_stub_named(const char *name, gt_door *door, gt_call_id *id);

#endif
