#include "analysis/gtview/page/traffic.h"

#include "analysis/messages.h"

enum { MOST_GROUPS = 128, LENGTHS = 65 };

typedef struct {
    int64_t messages, bytes;
} cell;

typedef struct {
    const gt_query *query;
    const gt_foci *foci;
    int64_t size, group; /* of the job, and of the ranks that share a cell */
    cell *cells;
    int64_t messages, unmatched, unplaced;
    int64_t drawable, by_length[LENGTHS]; /* by the bits of their duration */

    int fewest_bits;
    int64_t left_for_focus, arrows, last_ns;
    gt_bytes packed;
} traffic;

static bool is_on_page(const gt_query *query, int32_t rank)
{
    return gt_query_has_rank(query, rank) && gt_query_find_rank(query, rank);
}

static bool is_drawable(const gt_query *query, const gt_message_row *message)
{
    return message->state == GT_MESSAGE_MATCHED && is_on_page(query, message->sender) &&
           is_on_page(query, message->receiver);
}

static int bits_of(const gt_message_row *message)
{
    return message->duration_ns > 0 ? 64 - __builtin_clzll((uint64_t)message->duration_ns) : 0;
}

static void count(void *context, const gt_message_row *message)
{
    traffic *all = context;
    all->messages++;
    all->unmatched += message->state != GT_MESSAGE_MATCHED;
    if (gt_min(message->sender, message->receiver) < 0 ||
        gt_max(message->sender, message->receiver) >= all->size) {
        all->unplaced++;
        return;
    }
    cell *sum =
        &all->cells[message->sender / all->group * MOST_GROUPS + message->receiver / all->group];
    *sum = (cell){sum->messages + 1, gt_add_bytes(sum->bytes, message->bytes)};
    if (is_drawable(all->query, message)) {
        all->drawable++;
        all->by_length[bits_of(message)]++;
    }
}

static void add_arrow(void *context, const gt_message_row *message)
{
    traffic *all = context;
    gt_interval when = {message->start_ns, message->start_ns + message->duration_ns};
    bool is_long = bits_of(message) >= all->fewest_bits;
    if (!is_long && !gt_foci_join(all->foci, message->sender, message->receiver, when))
        return;
    if (!is_drawable(all->query, message) || (!is_long && all->left_for_focus-- <= 0))
        return;
    const uint64_t fields[] = {gt_zigzag(when.from_ns - all->last_ns),
                               gt_zigzag(gt_length(when)),
                               (uint64_t)message->sender,
                               (uint64_t)message->receiver,
                               gt_zigzag(message->bytes),
                               gt_zigzag(message->tag)};
    for (size_t i = 0; i < GT_COUNT(fields); i++)
        gt_bytes_add_varint(&all->packed, fields[i]);
    all->last_ns = when.from_ns;
    all->arrows++;
}

static void put_matrix(gt_page *page, const traffic *all)
{
    gt_json json;
    FILE *out = gt_json_begin(&json);
    fputs("{\"cells\":[", out);
    const char *comma = "";
    for (size_t i = 0; i < (size_t)MOST_GROUPS * MOST_GROUPS; i++)
        if (all->cells[i].messages) {
            fprintf(out, "%s[%zu,%zu,%lld,%lld]", comma, i / MOST_GROUPS, i % MOST_GROUPS,
                    (long long)all->cells[i].messages, (long long)all->cells[i].bytes);
            comma = ",";
        }
    fputc(']', out);
    gt_json_number(out, "size", all->size);
    gt_json_number(out, "group", all->group);
    gt_json_number(out, "messages", all->messages);
    gt_json_number(out, "unmatched", all->unmatched);
    gt_json_number(out, "unplaced", all->unplaced);
    gt_json_number(out, "arrows", all->arrows);
    gt_json_number(out, "drawable", all->drawable);
    fputc('}', out);
    gt_json_end(&json, page, "matrix");
}

bool gt_put_traffic(gt_page *page, const gt_query *query, const gt_foci *foci)
{
    int64_t size =
        gt_clamp(gt_facts_number(gt_source_facts(query->timeline), "size", 0),
                 gt_max(query->ranks[query->rank_count - 1].rank, 0) + INT64_C(1), INT32_MAX);
    traffic all = {query,
                   foci,
                   size,
                   (size + MOST_GROUPS - 1) / MOST_GROUPS,
                   .cells = gt_alloc((size_t)MOST_GROUPS * MOST_GROUPS, sizeof(cell)),
                   .left_for_focus = page->budget.focus_arrows};
    gt_visit_messages(query, count, &all);
    for (int64_t kept = all.drawable; kept > page->budget.arrows;)
        kept -= all.by_length[all.fewest_bits++];
    gt_visit_messages(query, add_arrow, &all);
    put_matrix(page, &all);
    gt_put_packet(page, "arrows", all.packed.items, all.packed.count);
    free(all.packed.items);
    free(all.cells);
    return all.arrows < all.drawable;
}
