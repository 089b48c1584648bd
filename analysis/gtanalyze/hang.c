#include "analysis/gtanalyze/hang.h"

void gt_print_hang(const gt_query *query)
{
    (void)query;
    gt_die("--hang is not implemented yet");
}
