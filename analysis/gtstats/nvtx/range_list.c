#include "analysis/gtstats/nvtx/range_list.h"

#include "analysis/gtstats/nvtx/range_words.h"
#include "util/sorter.h"

#include <inttypes.h>

/* A sorter's records are of one size, so a range with a deep stack takes several in a row. */
typedef struct {
    gt_listed_range range;
    int64_t ids[6]; /* from the inside out, and then 0 */
} piece;

/* Each row lists all the ranges around it, so the output grows as the square of the depth. */
enum { MOST_LEVELS = 4096 };

typedef struct {
    gt_range_choice choice;
    gt_sorter *pieces;
} collector;

static int64_t id_of(const gt_nested_range *range)
{
    return range ? (int64_t)range->number + 1 : 0;
}

static void take(void *context, const gt_nested_range *range, const char *name,
                 const gt_rank_thread_row *thread)
{
    const collector *to = context;
    if (range->level >= MOST_LEVELS)
        gt_die("range '%.100s' lies within %d or more others, which is more than this report "
               "lists; the summaries have no such limit",
               name, MOST_LEVELS);
    uint64_t children =
        to->choice == GT_THOSE_WITH_WORK ? range->launching_children : range->children;
    piece next = {.range = {range->row.start_ns, range->row.duration_ns, id_of(range),
                            id_of(range->parent), name, gt_style_name(range->row.style),
                            thread->pid, thread->tid, range->level, (int64_t)children,
                            range->children_ns, range->launched}};
    while (range) {
        for (size_t i = 0; i < GT_COUNT(next.ids); i++, range = range ? range->parent : NULL)
            next.ids[i] = id_of(range);
        gt_sorter_add(to->pieces, &next);
    }
}

void gt_list_ranges(const gt_request *request, gt_range_choice choice, gt_range_lister *list)
{
    enum { ID_SIZE = 22 };
    collector all = {choice, gt_sorter_create(sizeof(piece), 3, GT_SORTER_MEMORY)};
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(request->query, rank));)
        gt_take_ranges(request, rank, choice, take, &all);
    GT_VECTOR(int64_t) ids = {0};
    GT_VECTOR(char) stack = {0};
    for (const piece *at = gt_sorter_first(all.pieces); at; at = gt_sorter_next(all.pieces)) {
        for (size_t i = 0; i < GT_COUNT(at->ids) && at->ids[i]; i++)
            gt_push(&ids, at->ids[i]);
        if ((int64_t)ids.count <= at->range.level)
            continue;
        gt_reserve(&stack, ids.count * ID_SIZE);
        for (char *end = stack.items; ids.count;)
            end += snprintf(end, ID_SIZE, ":%" PRId64, ids.items[--ids.count]);
        list(request, &at->range, stack.items);
    }
    free(stack.items);
    free(ids.items);
    gt_sorter_free(all.pieces);
}
