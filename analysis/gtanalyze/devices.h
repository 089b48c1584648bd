/* How each physical GPU's time divides, over all the ranks that use it. */
#ifndef GT_GTANALYZE_DEVICES_H
#define GT_GTANALYZE_DEVICES_H

#include "analysis/window.h"

typedef struct {
    uint32_t device; /* its row in the timeline */
    int64_t known_ns;
    int64_t compute_ns, transfer_ns; /* the second while no kernel computes */
    int64_t contention_ns;           /* that a GPU for each rank could save */
} gt_device_use;

/* Those of the chosen ranks. The caller frees `items`. */
typedef GT_VECTOR(gt_device_use) gt_device_uses;
gt_device_uses gt_measure_device_use(const gt_query *query, gt_interval outer);

#endif
