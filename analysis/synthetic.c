#include "analysis/synthetic.h"

#include "analysis/html.h"

void gt_tell_if_synthetic(const gt_query *query, gt_style style, const char *about)
{
    const char *label = gt_synthetic_label(query->timeline);
    if (!label)
        return;
    char *words = gt_format("%s" GT_SYNTHETIC_WORDS, about, label);
    if (style == GT_AS_COLUMN) {
        printf("Note: %s.\n\n", words);
    } else {
        gt_say("%s", words);
        gt_html_add_note(words);
    }
    free(words);
}
