/* --efficiency: the POP metrics, for the hosts and for the GPUs. See docs/method.md. */
#ifndef GT_GTANALYZE_EFFICIENCY_H
#define GT_GTANALYZE_EFFICIENCY_H

#include "analysis/gtanalyze/request.h"

typedef enum {
    GT_PARALLEL,
    GT_LOAD_BALANCE,
    GT_COMMUNICATION,
    GT_SERIALISATION,
    GT_TRANSFER,
    GT_GPU_PARALLEL,
    GT_GPU_LOAD_BALANCE,
    GT_GPU_COMMUNICATION,
    GT_GPU_ORCHESTRATION,
    GT_METRIC_COUNT
} gt_metric;

extern const char *const gt_metric_names[GT_METRIC_COUNT];

/* A value is known unless it has a reason why not. */
typedef struct {
    double values[GT_METRIC_COUNT];
    const char *why_unknown[GT_METRIC_COUNT];
} gt_efficiency;

gt_efficiency gt_measure_efficiency(const gt_request *request);
void gt_print_efficiency(const gt_request *request, const gt_efficiency *efficiency);

#endif
