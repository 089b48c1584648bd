/* What gtview can draw, a file or a folder each. */
#ifndef GT_GTVIEW_OUTPUTS_H
#define GT_GTVIEW_OUTPUTS_H

#include "analysis/gtanalyze/request.h"

#include <stdio.h>

void gt_print_text_map(const gt_request *request);
void gt_write_figure(FILE *out, const gt_request *request);

typedef struct {
    char *inputs; /* as a shell takes them, without --ranks, --from and --to */
    int64_t most_size;
} gt_page_wishes;

/* Returns whether any detail was reduced. */
bool gt_write_page(FILE *out, const gt_request *request, const gt_page_wishes *wishes);

#endif
