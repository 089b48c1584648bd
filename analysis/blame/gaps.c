#include "analysis/blame/gaps.h"

#include "analysis/each_rank.h"

enum { SORTER_MEMORY = 4 << 20, KEY_WORDS = 5 };

/* The gaps in a wait, and the roots of the waits, meet by this key. */
typedef struct {
    int64_t arrival_ns;
    gt_placed_gap placed;
} keyed_gap;

typedef struct {
    const gt_query *query;
    gt_interval outer;
    int64_t min_ns, wanted;
    gt_gap_order order;
    gt_blame *blame; /* NULL without GPU data */
    gt_gap_list list;
} listing;

/* Of one rank. */
typedef struct {
    const listing *all;
    gt_gap_list list;
    gt_sorter *in_wait;
    int32_t rank, ordinal;
} collection;

static void collect(void *context, const gt_gap *gap)
{
    collection *gaps = context;
    if (gap->idle_ns < gaps->all->min_ns)
        return;
    gaps->list.count++;
    gaps->list.idle_ns += gap->idle_ns;
    bool by_length = gaps->all->order == GT_LONGEST_FIRST;
    gt_placed_gap placed = {{by_length ? -gap->idle_ns : gaps->rank, by_length ? 0 : gap->start_ns},
                            gaps->rank,
                            gaps->ordinal,
                            *gap,
                            {.rank = -1}};
    if (gap->late_rank < 0)
        gt_sorter_add(gaps->list.rows, &placed);
    else
        gt_sorter_add(gaps->in_wait, &(keyed_gap){gap->arrival_ns, placed});
}

/* Both come in order of arrival. Of several waits that end at once, the first counts. */
static void place_until(const collection *gaps, int64_t arrival_ns, const gt_root *root)
{
    for (const keyed_gap *gap = gt_sorter_peek(gaps->in_wait); gap && gap->arrival_ns <= arrival_ns;
         gap = gt_sorter_next(gaps->in_wait)) {
        gt_placed_gap placed = gap->placed;
        if (root && gap->arrival_ns == arrival_ns)
            placed.root = *root;
        gt_sorter_add(gaps->list.rows, &placed);
    }
}

static void take_wait(void *gaps, const gt_traced_wait *wait)
{
    if (wait->idles_gpu)
        place_until(gaps, wait->arrival_ns, &wait->root);
}

static void collect_rank(void *context, const gt_rank_row *rank, void *result)
{
    const listing *all = context;
    collection gaps = {all,
                       {gt_sorter_create(sizeof(gt_placed_gap), KEY_WORDS, SORTER_MEMORY), 0, 0},
                       gt_sorter_create(sizeof(keyed_gap), 1, SORTER_MEMORY),
                       .rank = rank->rank};
    gt_window window = gt_rank_window(all->query, rank, all->outer);
    gt_gpus gpus = gt_rank_gpus(all->query, rank);
    for (size_t i = 0; i < gpus.count; i++) {
        gaps.ordinal = gpus.items[i].ordinal;
        gt_gpu_visitor visitor = {.gap = collect, .context = &gaps, .leads = GT_LEADS_OF_ALL};
        gt_visit_gpu(all->query, rank, &gpus.items[i], &window, &visitor);
    }
    free(gpus.items);
    free(window.items);
    if (gt_sorter_first(gaps.in_wait))
        gt_blame_visit_waits(all->blame, all->outer, rank, take_wait, &gaps);
    place_until(&gaps, INT64_MAX, NULL);
    gt_sorter_free(gaps.in_wait);
    gt_sorter_rewind(gaps.list.rows);
    *(gt_gap_list *)result = gaps.list;
}

static void take_rank(void *context, const gt_rank_row *rank, void *result)
{
    (void)rank;
    listing *all = context;
    const gt_gap_list *own = result;
    all->list.count += own->count;
    all->list.idle_ns += own->idle_ns;
    int64_t left = all->wanted;
    for (const gt_placed_gap *gap = gt_sorter_peek(own->rows); gap && left--;
         gap = gt_sorter_next(own->rows))
        gt_sorter_add(all->list.rows, gap);
    gt_sorter_free(own->rows);
}

gt_gap_list gt_list_gaps(const gt_query *query, gt_interval outer, int64_t min_ns,
                         gt_gap_order order, int64_t wanted)
{
    listing all = {query,
                   outer,
                   min_ns,
                   wanted,
                   order,
                   gt_job_has_gpu_data(query) ? gt_blame_open(query, &outer, 1, false) : NULL,
                   .list.rows =
                       gt_sorter_create(sizeof(gt_placed_gap), KEY_WORDS, GT_SORTER_MEMORY)};
    if (all.blame)
        gt_each_rank(query, &(gt_rank_job){"listing gaps", collect_rank, take_rank, &all,
                                           .result_size = sizeof(gt_gap_list)});
    gt_blame_close(all.blame);
    return all.list;
}
