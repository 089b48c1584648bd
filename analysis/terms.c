#include "analysis/terms.h"

const char *const gt_pattern_names[GT_PATTERN_COUNT] = {"", "late_sender", "late_receiver",
                                                        "collective", "late_progress"};

const char *const gt_space_names[GT_SPACE_COUNT] = {
    "", "pageable", "pinned", "device", "array", "managed", "device_static", "managed_static"};
