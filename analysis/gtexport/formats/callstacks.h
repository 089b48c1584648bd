/* Stacks as Perfetto interns them: callstacks, their frames, and the modules of those. */
#ifndef GT_GTEXPORT_FORMATS_CALLSTACKS_H
#define GT_GTEXPORT_FORMATS_CALLSTACKS_H

#include "analysis/bytes.h"
#include "analysis/gtexport/code.h"

/* All zero is empty. */
typedef struct {
    gt_map ids;     /* of frames, names and modules */
    gt_map of_rank; /* the ids of its stacks; clear it for each rank */
    uint64_t last_id;
} gt_callstacks;

/* Returns its id, and adds what is new of it as fields of an InternedData. */
uint64_t gt_intern_callstack(gt_callstacks *known, gt_code *code, uint32_t stack, gt_bytes *to);

void gt_callstacks_free(gt_callstacks *known);

#endif
