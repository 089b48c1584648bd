#include "util/rank_words.h"

#include "util/memory.h"
#include "util/ranks.h"

char *gt_name_ranks(const char *list, size_t width)
{
    long long count = 0;
    int shown = 0; /* up to a comma, since part of a number would read as another rank */
    gt_rank_span span;
    for (const char *rest = list; gt_ranks_next(&rest, &span);) {
        count += (long long)span.last - span.first + 1;
        if (!shown || (size_t)(rest - list) + strlen("...") <= width)
            shown = (int)(rest - list);
    }
    if (strlen(list) > width && list[shown])
        return gt_format("ranks %.*s... (%lld in all)", shown, list, count);
    return gt_format("rank%s %s", count == 1 ? "" : "s", list);
}

char *gt_rank_list_name(gt_rank_list *list, size_t width)
{
    char *all = gt_rank_list_take(list), *text = *all ? gt_name_ranks(all, width) : NULL;
    free(all);
    return text;
}
