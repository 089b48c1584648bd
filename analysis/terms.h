/* The words that stand for a timeline's numbers in columns. What has none is "". */
#ifndef GT_ANALYSIS_TERMS_H
#define GT_ANALYSIS_TERMS_H

#include "trace/timeline.h"

extern const char *const gt_pattern_names[GT_PATTERN_COUNT];
extern const char *const gt_space_names[GT_SPACE_COUNT];

/* In the order of gt_paging_kind. */
#define GT_MIGRATION_NAMES                                                                         \
    "[CUDA memcpy Unified Host-to-Device]", "[CUDA memcpy Unified Device-to-Host]",                \
        "[CUDA memcpy Unified Device-to-Device]"

#endif
