#include "analysis/gtstats/report.h"
#include "analysis/messages.h"
#include "util/text.h"

static const gt_heading headings[] = {{"sender", GT_NUMBER, false},
                                      {"receiver", GT_NUMBER, false},
                                      {"messages", GT_NUMBER, false},
                                      {"bytes", GT_BYTES, true},
                                      {"unmatched", GT_NUMBER, false}};

/* A rank is negative if it is not known. `messages` includes the `unmatched`. */
typedef struct {
    int32_t sender, receiver;
    int64_t messages, unmatched;
    uint64_t bytes;
    bool lacks_bytes;
} pair;

typedef GT_VECTOR(pair) pair_list;

static void count(void *pairs, const gt_message_row *row)
{
    pair *sum = gt_map_put(pairs, (uint64_t)(uint32_t)row->sender << 32 | (uint32_t)row->receiver);
    sum->sender = row->sender;
    sum->receiver = row->receiver;
    sum->messages++;
    sum->bytes += (uint64_t)gt_max(row->bytes, 0);
    sum->lacks_bytes = sum->lacks_bytes || row->bytes < 0;
    sum->unmatched += row->state != GT_MESSAGE_MATCHED;
}

static int by_ranks(const void *left, const void *right)
{
    const pair *a = left, *b = right;
    return a->sender != b->sender ? GT_ORDER(a->sender, b->sender)
                                  : GT_ORDER(a->receiver, b->receiver);
}

/* By sender, then receiver. The caller frees `items`. */
static pair_list count_messages(const gt_query *query)
{
    gt_map pairs = GT_MAP_OF(pair);
    gt_visit_messages(query, count, &pairs);
    pair_list list = {0};
    size_t position = 0;
    for (const pair *sum; (sum = gt_map_next(&pairs, &position));)
        gt_push(&list, *sum);
    gt_sort(&list, by_ranks);
    gt_map_clear(&pairs);
    return list;
}

static void run(const gt_request *request)
{
    const gt_query *query = request->query;
    pair_list pairs = count_messages(query);
    pair total = {0};
    for (size_t i = 0; i < pairs.count; i++) {
        const pair *sum = &pairs.items[i];
        total.messages += sum->messages;
        total.bytes += sum->bytes;
        total.unmatched += sum->unmatched;
        gt_add_row(request, (gt_cell[]){gt_number_if(sum->sender >= 0, sum->sender),
                                        gt_number_if(sum->receiver >= 0, sum->receiver),
                                        gt_number(sum->messages),
                                        gt_number_if(!sum->lacks_bytes, (int64_t)sum->bytes),
                                        gt_number(sum->unmatched)});
    }
    gt_add_finding(request, "Point-to-point messages: %lld, of %s; unmatched: %lld.",
                   (long long)total.messages, gt_label_bytes((int64_t)total.bytes).text,
                   (long long)total.unmatched);
    free(pairs.items);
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
