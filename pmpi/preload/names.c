#include "pmpi/preload/names.h"

#include <string.h>

/* Arrays and not pointers, which every process would have to relocate. */
static const char names[GT_ID_COUNT][40] = {
#define GT_CALL(name, ...) "P" GT_QUOTE(name),
#define GT_BY_HAND GT_CALL
#include "pmpi/calls.def"
};

const char *gt_stub_name(gt_door door, gt_call_id id)
{
    return names[id] + (door == GT_BY_MPI);
}

bool gt_stub_named(const char *name, gt_door *door, gt_call_id *id)
{
    if (!gt_may_name_stub(name))
        return false;
    *door = name[0] == 'P' ? GT_BY_PMPI : GT_BY_MPI;
    for (*id = 0; *id < GT_ID_COUNT; ++*id)
        if (strcmp(name, gt_stub_name(*door, *id)) == 0)
            return true;
    return false;
}
