/* Each part fills a tape for each of a few bins of ranks, and then each bin is sorted. */
#include "analysis/deal.h"

#include "util/parallel.h"
#include "util/progress.h"
#include "util/race.h"
#include "util/sorter.h"

enum { MOST_BINS = 256, PART_ROWS = 1 << 15, SORTER_MEMORY = 8 << 20 };

typedef struct {
    gt_tape tape;
    gt_card last;
} pile;

struct gt_dealer {
    pile *bins;
    unsigned shift; /* from a rank to its bin */
};

typedef struct {
    const gt_dealing *dealing;
    size_t rank_count, bin_count;
    unsigned shift;
    gt_shelf *for_bins, *for_hands;
    gt_tape *bins; /* by part, and then by bin */
    gt_tape *hands;
} round_of_cards;

static void put_card(pile *on, const gt_card *card)
{
    const gt_card *last = &on->last;
    gt_tape_put(&on->tape, gt_step_to(card->time_ns, last->time_ns),
                gt_step_to(card->kind, last->kind));
    gt_tape_put(&on->tape, gt_step_to(card->values[0], last->values[0]),
                gt_step_to(card->values[1], last->values[1]));
    gt_tape_put(&on->tape, gt_step_to(card->values[2], last->values[2]),
                gt_step_to(card->rank, last->rank));
    on->last = *card;
}

void gt_hand_next(gt_hand *hand)
{
    gt_card *card = &hand->card;
    if (!gt_reel_has_more(&hand->reel)) {
        card->time_ns = GT_RACE_OVER;
        return;
    }
    gt_pair order = gt_reel_get(&hand->reel), values = gt_reel_get(&hand->reel);
    gt_pair rest = gt_reel_get(&hand->reel);
    *card =
        (gt_card){gt_step_from(card->time_ns, order.a),
                  gt_step_from(card->kind, order.b),
                  {gt_step_from(card->values[0], values.a), gt_step_from(card->values[1], values.b),
                   gt_step_from(card->values[2], rest.a)},
                  gt_step_from(card->rank, rest.b)};
}

void gt_deal(gt_dealer *dealer, const gt_card *card)
{
    put_card(&dealer->bins[card->rank >> dealer->shift], card);
}

static pile *begin_piles(gt_shelf *shelf, size_t count)
{
    pile *piles = gt_alloc(count, sizeof *piles);
    for (size_t i = 0; i < count; i++)
        piles[i].tape.shelf = shelf;
    return piles;
}

static void end_piles(pile *piles, size_t count, gt_tape *tapes)
{
    for (size_t i = 0; i < count; i++) {
        gt_tape_seal(&piles[i].tape);
        tapes[i] = piles[i].tape;
    }
    free(piles);
    gt_progress_add(1);
}

static void deal_part(void *context, size_t part, void *result)
{
    (void)result;
    const round_of_cards *all = context;
    gt_dealer dealer = {begin_piles(all->for_bins, all->bin_count), all->shift};
    all->dealing->deal_part(all->dealing->context, part, &dealer);
    end_piles(dealer.bins, all->bin_count, &all->bins[part * all->bin_count]);
}

static void sort_bin(void *context, size_t bin, void *result)
{
    (void)result;
    const round_of_cards *all = context;
    gt_sorter *cards = gt_sorter_create(sizeof(gt_card), 2, SORTER_MEMORY);
    for (size_t part = 0; part < all->dealing->parts; part++) {
        gt_tape *tape = &all->bins[part * all->bin_count + bin];
        for (gt_hand from = {.reel = {tape}}; gt_reel_has_more(&from.reel);) {
            gt_hand_next(&from);
            gt_sorter_add(cards, &from.card);
        }
        gt_tape_free(tape);
    }
    size_t first = bin << all->shift;
    size_t count = (size_t)gt_min(INT64_C(1) << all->shift, (int64_t)(all->rank_count - first));
    pile *hands = begin_piles(all->for_hands, count);
    for (const gt_card *card = gt_sorter_first(cards); card; card = gt_sorter_next(cards))
        put_card(&hands[(size_t)card->rank - first], card);
    gt_sorter_free(cards);
    end_piles(hands, count, &all->hands[first]);
}

gt_tape *gt_deal_out(const gt_query *query, gt_shelf *shelf, const gt_dealing *dealing)
{
    round_of_cards all = {dealing, query->rank_count, query->rank_count, .for_hands = shelf};
    for (; all.bin_count > MOST_BINS; all.shift++)
        all.bin_count = (all.bin_count + 1) / 2;
    all.for_bins = gt_shelf_create(all.bin_count * GT_MOST_THREADS);
    all.bins = gt_alloc(dealing->parts * all.bin_count, sizeof *all.bins);
    all.hands = gt_alloc(all.rank_count, sizeof *all.hands);
    gt_progress_begin(dealing->what, dealing->parts + all.bin_count);
    gt_parallel_run(&(gt_parallel){dealing->parts, deal_part, .context = &all});
    gt_parallel_run(&(gt_parallel){all.bin_count, sort_bin, .context = &all});
    gt_progress_end();
    free(all.bins);
    gt_shelf_free(all.for_bins);
    return all.hands;
}

/* Each part has a tape for each bin, so their number is bounded too. */
size_t gt_table_parts(const gt_query *query, gt_table table)
{
    uint64_t parts = (gt_source_rows(query->timeline, table) + PART_ROWS - 1) / PART_ROWS;
    return parts < MOST_BINS ? parts : MOST_BINS;
}

gt_extent gt_table_part(const gt_query *query, gt_table table, size_t part)
{
    int64_t rows = (int64_t)gt_source_rows(query->timeline, table);
    int64_t parts = (int64_t)gt_table_parts(query, table);
    int64_t first = gt_scale(rows, (int64_t)part, parts);
    return (gt_extent){(uint64_t)first,
                       (uint64_t)(gt_scale(rows, (int64_t)part + 1, parts) - first)};
}

void gt_visit_groups(const gt_query *query, size_t part,
                     void (*visit)(void *context, const gt_group *group), void *context)
{
    gt_extent own = gt_table_part(query, GT_TIMELINE_COLLECTIVES, part);
    uint64_t from = own.first - (own.first > 0);
    gt_cursor rows = gt_cursor_over(
        query->timeline, GT_TIMELINE_COLLECTIVES,
        (gt_extent){from, gt_source_rows(query->timeline, GT_TIMELINE_COLLECTIVES) - from});
    gt_group group = {0};
    for (const gt_collective_row *row = gt_cursor_next(&rows);
         row && rows.next <= own.first + own.count;) {
        group.number = rows.next - 1;
        group.members.count = 0;
        for (uint64_t key = row->group; row && row->group == key; row = gt_cursor_next(&rows))
            gt_push(&group.members, *row);
        if (group.number >= own.first)
            visit(context, &group);
    }
    gt_cursor_close(&rows);
    free(group.members.items);
}
