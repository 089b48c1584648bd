/* The names of the ranges that began while the capture waited for that of -p, in case it was
 * mistyped. The writer's main thread only. */
#ifndef GT_WRITER_OTHER_RANGES_H
#define GT_WRITER_OTHER_RANGES_H

#include "trace/ring.h"
#include "util/map.h"
#include "util/suggest.h"

/* All zero is empty. */
typedef struct {
    gt_map names;
} gt_other_ranges;

/* `parts` has the domain and then the name. Only the first thousand names are kept. */
void gt_other_ranges_add(gt_other_ranges *others, const char *parts, gt_nvtx_lengths lengths);

/* As it would be written after -p. */
gt_suggestion gt_other_ranges_nearest(const gt_other_ranges *others);

void gt_other_ranges_free(gt_other_ranges *others);

#endif
