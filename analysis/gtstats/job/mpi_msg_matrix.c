#include "analysis/each_rank.h"
#include "analysis/gtstats/report.h"
#include "analysis/messages.h"
#include "util/parallel.h"
#include "util/progress.h"
#include "util/sorter.h"
#include "util/text.h"

static const gt_heading headings[] = {{"sender", GT_NUMBER, false},
                                      {"receiver", GT_NUMBER, false},
                                      {"messages", GT_NUMBER, false},
                                      {"bytes", GT_BYTES, true},
                                      {"unmatched", GT_NUMBER, false}};

/* Messages lie in order of time, so in a large job it takes many for a pair to come again. */
enum { ROWS_IN_SHARE = 8 * GT_BLOCK_ROWS, MOST_WORKERS = 8, MOST_PAIRS_HELD = 1 << 18 };

/* A rank is negative if it is not known. `messages` includes the `unmatched`. */
typedef struct {
    int64_t sender, receiver;
    int64_t messages, unmatched;
    uint64_t bytes;
    bool lacks_bytes;
} pair;

/* A pair may be in `sorted` several times, if there are very many. */
typedef struct {
    gt_messages messages;
    gt_map held;
    gt_sorter *sorted;
} matrix;

static inline void add_to(pair *sum, const pair *more)
{
    sum->sender = more->sender;
    sum->receiver = more->receiver;
    sum->messages += more->messages;
    sum->unmatched += more->unmatched;
    sum->bytes += more->bytes;
    sum->lacks_bytes |= more->lacks_bytes;
}

static inline void add_pair(gt_map *pairs, const pair *more)
{
    add_to(gt_map_put(pairs, (uint64_t)more->sender << 32 | (uint32_t)more->receiver), more);
}

static void count(void *pairs, const gt_message_row *row)
{
    add_pair(pairs, &(pair){row->sender, row->receiver, 1, row->state != GT_MESSAGE_MATCHED,
                            (uint64_t)gt_max(row->bytes, 0), row->bytes < 0});
}

static void count_share(void *context, size_t share, void *pairs)
{
    const gt_messages *all = &((const matrix *)context)->messages;
    uint64_t first = share * ROWS_IN_SHARE, rest = all->rows - first;
    *(gt_map *)pairs = (gt_map)GT_MAP_OF(pair);
    gt_visit_some_messages(all, (gt_extent){first, rest < ROWS_IN_SHARE ? rest : ROWS_IN_SHARE},
                           count, pairs);
}

static void sort_held(matrix *all)
{
    size_t position = 0;
    for (const pair *sum; (sum = gt_map_next(&all->held, &position));)
        gt_sorter_add(all->sorted, sum);
    gt_map_clear(&all->held);
}

static void take_share(void *context, size_t share, void *pairs)
{
    (void)share;
    matrix *all = context;
    size_t position = 0;
    for (const pair *sum; (sum = gt_map_next(pairs, &position));)
        add_pair(&all->held, sum);
    gt_map_clear(pairs);
    if (all->held.count > MOST_PAIRS_HELD)
        sort_held(all);
    gt_progress_add(1);
}

static gt_sorter *count_messages(const gt_query *query)
{
    gt_end_reading(); /* messages are no rank's rows */
    matrix all = {gt_messages_open(query), GT_MAP_OF(pair),
                  gt_sorter_create(sizeof(pair), 2, GT_SORTER_MEMORY)};
    size_t shares = (all.messages.rows + ROWS_IN_SHARE - 1) / ROWS_IN_SHARE;
    gt_progress_begin("adding up messages", shares);
    gt_parallel_run(
        &(gt_parallel){shares, count_share, take_share, &all, sizeof(gt_map), MOST_WORKERS});
    sort_held(&all);
    gt_windows_free(&all.messages.windows);
    return all.sorted;
}

static void run(const gt_request *request)
{
    gt_sorter *pairs = count_messages(request->query);
    pair total = {0};
    for (const pair *next = gt_sorter_first(pairs); next;) {
        pair sum = *next;
        while ((next = gt_sorter_next(pairs)) && next->sender == sum.sender &&
               next->receiver == sum.receiver)
            add_to(&sum, next);
        add_to(&total, &sum);
        gt_add_row(request, (gt_cell[]){gt_number_if(sum.sender >= 0, sum.sender),
                                        gt_number_if(sum.receiver >= 0, sum.receiver),
                                        gt_number(sum.messages),
                                        gt_number_if(!sum.lacks_bytes, (int64_t)sum.bytes),
                                        gt_number(sum.unmatched)});
    }
    gt_add_finding(request, "Point-to-point messages: %lld, of %s; unmatched: %lld.",
                   (long long)total.messages, gt_label_bytes((int64_t)total.bytes).text,
                   (long long)total.unmatched);
    gt_sorter_free(pairs);
}

const gt_report gt_mpi_msg_matrix = {
    .name = "mpi_msg_matrix",
    .title = "point-to-point messages between ranks",
    .help = "By world rank. `messages` includes the `unmatched`, whose two ends could not be "
            "paired for\n"
            "certain. A message is in the window if it was sent in it.\n",
    .is_default = true,
    .ranks = GT_PER_RANK,
    .subject = "point-to-point message",
    .collectors = GT_COLLECT_MPI,
    GT_HEADINGS(headings),
    .run = run};
