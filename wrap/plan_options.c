#include "wrap/plan_options.h"

const gt_option gt_plan_options[] = {{0}};

void gt_plan_check(unsigned collectors)
{
    (void)collectors;
}

void gt_plan_export(void)
{
}

bool gt_plan_has_stats(void)
{
    return false;
}
