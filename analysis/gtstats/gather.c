#include "analysis/gtstats/gather.h"

#include "analysis/each_rank.h"
#include "analysis/gtstats/branch.h"
#include "util/parallel.h"
#include "util/progress.h"

/* Each may hold a tally's full share of values, and the sorters of a projection. */
enum { MOST_WORKERS_ON_WHOLE_RANKS = 12 };

typedef enum { CALLS, WORK, RANGES, WHOLE_RANK, STAGES } stage;

static const gt_table tables[] = {GT_TIMELINE_CALLS, GT_TIMELINE_WORK, GT_TIMELINE_RANGES};

/* Rows of one rank in one block, or a whole rank. */
typedef struct {
    const gt_rank_row *rank;
    const gt_window *window;
    gt_extent rows;
} piece;

typedef struct {
    const gt_query *query;
    gt_ranks ranks;
    gt_windows windows;
    bool shows_progress; /* not for one rank of several, which has its part in theirs */
    /* Of the stage at hand: */
    stage stage;
    GT_VECTOR(gt_order) orders;
    GT_VECTOR(piece) pieces;
    GT_VECTOR(gt_extent) items; /* of `pieces`: those that share a block */
} gathering;

/* An item's result is one of these for each order. */
typedef struct {
    gt_request request;
    gt_batch batch;
    gt_operation_walk walk;
} share;

static bool takes_operations_by_row(const gt_order *order)
{
    return order->gatherer->operation && !(order->request->arguments & GT_ARG_NVTX_NAME);
}

static bool has_stage(const gt_order *order, stage at, bool has_paging)
{
    const gt_gatherer *of = order->gatherer;
    return at == CALLS  ? of->call != NULL
           : at == WORK ? of->work || takes_operations_by_row(order)
           : at == RANGES
               ? of->range != NULL
               : of->rank || (of->operation && (has_paging || !takes_operations_by_row(order)));
}

static gt_extent rows_of(const gt_rank_row *rank, stage at)
{
    return at == CALLS ? rank->calls : at == WORK ? rank->work : rank->ranges;
}

static void add_piece(gathering *all, piece next, bool shares_block)
{
    if (!shares_block)
        gt_push(&all->items, (gt_extent){all->pieces.count, 0});
    all->items.items[all->items.count - 1].count++;
    gt_push(&all->pieces, next);
}

static void cut_into_pieces(gathering *all)
{
    uint64_t last_block = UINT64_MAX;
    for (size_t r = 0; r < all->ranks.count; r++) {
        /* Opening a cursor checks that the rows exist. */
        gt_cursor rows = gt_cursor_over(all->query->timeline, tables[all->stage],
                                        rows_of(all->ranks.items[r], all->stage));
        for (uint64_t first = rows.next, end; first < rows.end; first = end) {
            uint64_t block = first / GT_BLOCK_ROWS;
            end = (block + 1) * GT_BLOCK_ROWS < rows.end ? (block + 1) * GT_BLOCK_ROWS : rows.end;
            add_piece(all,
                      (piece){all->ranks.items[r], &all->windows.items[r], {first, end - first}},
                      block == last_block);
            last_block = block;
        }
    }
}

static inline void offer_row(stage at, const gt_order *order, share *to, const void *row)
{
    const gt_gatherer *of = order->gatherer;
    if (at == CALLS)
        of->call(&to->batch, row);
    else if (at == RANGES)
        of->range(&to->batch, row);
    else if (of->work)
        of->work(&to->batch, row);
    if (at == WORK && takes_operations_by_row(order))
        gt_walk_work_row(&to->walk, row);
}

static void offer_rows(const gathering *all, piece of, share *shares)
{
    const gt_query *query = all->query;
    bool reads_all = !query->is_narrowed;
    for (size_t i = 0; i < all->orders.count; i++)
        reads_all = reads_all || all->orders.items[i].gatherer->ignores_window;
    gt_cursor rows = reads_all ? gt_cursor_over(query->timeline, tables[all->stage], of.rows)
                               : gt_window_cursor(query, of.window, tables[all->stage], of.rows);
    for (const gt_span *row; (row = gt_cursor_next(&rows));) {
        bool counts = gt_event_counts(query, of.window, row->start_ns, row->duration_ns);
        for (size_t i = 0; i < all->orders.count; i++)
            if (counts || all->orders.items[i].gatherer->ignores_window)
                offer_row(all->stage, &all->orders.items[i], &shares[i], row);
    }
}

static void offer_rank(const gt_order *order, share *to)
{
    if (order->gatherer->rank)
        order->gatherer->rank(&to->batch);
    if (order->gatherer->operation)
        gt_walk_rest_of_rank(&to->walk);
}

static void gather_piece(const gathering *all, piece of, share *shares)
{
    const gt_rank_row *rank = of.rank;
    gt_rank_parts parts = gt_rank_parts_load(all->query, rank);
    for (size_t i = 0; i < all->orders.count; i++) {
        shares[i].batch.rank = shares[i].walk.rank = rank;
        shares[i].batch.parts = shares[i].walk.parts = &parts;
        shares[i].batch.window = of.window;
        if (all->stage == WHOLE_RANK)
            offer_rank(&all->orders.items[i], &shares[i]);
    }
    if (all->stage != WHOLE_RANK)
        offer_rows(all, of, shares);
    gt_rank_parts_free(&parts);
}

static void gather_pieces(const gathering *all, const piece *pieces, size_t count, share *shares)
{
    for (size_t i = 0; i < all->orders.count; i++) {
        const gt_order *order = &all->orders.items[i];
        share *own = &shares[i];
        own->request = gt_branch_off(order->request);
        own->batch = (gt_batch){&own->request, all->query, .kernels = {.request = &own->request},
                                .ranges = {.request = &own->request}};
        own->walk =
            (gt_operation_walk){&own->request, order->gatherer->kinds, order->gatherer->operation,
                                &own->batch, .namer = &own->batch.kernels};
    }
    for (size_t p = 0; p < count; p++)
        gather_piece(all, pieces[p], shares);
    for (size_t i = 0; i < all->orders.count; i++) {
        gt_tell_of_whole_graphs(&shares[i].walk);
        gt_namer_free(&shares[i].batch.kernels);
        gt_range_namer_free(&shares[i].batch.ranges);
    }
}

static void join_shares(const gathering *all, share *shares)
{
    for (size_t i = 0; i < all->orders.count; i++) {
        gt_branch_join(all->orders.items[i].request, &shares[i].request);
        gt_tally_join(all->orders.items[i].tally, &shares[i].batch.tally);
    }
}

static void gather_block(void *context, size_t item, void *shares)
{
    const gathering *all = context;
    gt_extent own = all->items.items[item];
    gather_pieces(all, all->pieces.items + own.first, own.count, shares);
}

static void take_block(void *context, size_t item, void *shares)
{
    (void)item;
    const gathering *all = context;
    join_shares(all, shares);
    if (all->shows_progress)
        gt_progress_add(1);
}

static void gather_blocks(gathering *all)
{
    static const char *const doings[] = {"adding up calls", "adding up GPU work",
                                         "adding up ranges"};
    all->pieces.count = all->items.count = 0;
    cut_into_pieces(all);
    if (all->shows_progress)
        gt_progress_begin(doings[all->stage], all->items.count);
    gt_parallel_run(&(gt_parallel){all->items.count, gather_block, take_block, all,
                                   .result_size = all->orders.count * sizeof(share)});
    if (all->shows_progress)
        gt_progress_end();
}

static void gather_rank(void *context, const gt_rank_row *rank, void *shares)
{
    const gathering *all = context;
    gt_window window = gt_rank_window(all->query, rank, GT_WHOLE_RUN);
    gather_pieces(all, &(piece){rank, .window = &window}, 1, shares);
    free(window.items);
}

static void take_rank(void *context, const gt_rank_row *rank, void *shares)
{
    (void)rank;
    join_shares(context, shares);
}

void gt_gather(const gt_query *query, const gt_order *orders, size_t count)
{
    if (!count)
        return;
    gathering all = {query, gt_chosen_ranks(query), gt_rank_windows(query),
                     .shows_progress = !query->only};
    bool has_paging = gt_source_rows(query->timeline, GT_PAGING) > 0;
    for (; all.stage < STAGES; all.stage++) {
        all.orders.count = 0;
        for (size_t i = 0; i < count; i++)
            if (has_stage(&orders[i], all.stage, has_paging))
                gt_push(&all.orders, orders[i]);
        if (all.orders.count && all.stage != WHOLE_RANK)
            gather_blocks(&all);
        else if (all.orders.count)
            gt_each_rank(query, &(gt_rank_job){"adding up ranks", gather_rank, take_rank, &all,
                                               all.orders.count * sizeof(share),
                                               .most_workers = MOST_WORKERS_ON_WHOLE_RANKS});
    }
    gt_windows_free(&all.windows);
    free(all.ranks.items);
    free(all.orders.items);
    free(all.pieces.items);
    free(all.items.items);
}
