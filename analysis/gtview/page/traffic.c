#include "analysis/gtview/page/traffic.h"

#include "analysis/deal.h"
#include "analysis/messages.h"
#include "util/parallel.h"
#include "util/progress.h"

enum { MOST_GROUPS = 128, LENGTHS = 65 };

typedef struct {
    int64_t messages, bytes;
} cell;

typedef struct {
    int64_t messages, unmatched, unplaced;
    int64_t drawable, by_length[LENGTHS]; /* by the bits of their duration */
    cell cells[MOST_GROUPS * MOST_GROUPS];
} counts;

typedef struct {
    const gt_query *query;
    const gt_foci *foci;
    gt_messages messages;
    int64_t size, group; /* of the job, and of the ranks that share a cell */
    counts *sums;

    int fewest_bits;
    int64_t most_for_focus, left_for_focus, arrows, last_ns;
    gt_bytes packed;
} traffic;

/* What a thread makes of a part of the messages. */
typedef struct {
    const traffic *all;
    counts sums;
} counted_part;

typedef struct {
    const traffic *all;
    int64_t left_for_focus;
    GT_VECTOR(gt_message_row) arrows;
} drawn_part;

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

static void add_to_cell(cell *sum, cell more)
{
    *sum = (cell){sum->messages + more.messages, gt_add_bytes(sum->bytes, more.bytes)};
}

static void count(void *context, const gt_message_row *message)
{
    const traffic *all = ((counted_part *)context)->all;
    counts *sums = &((counted_part *)context)->sums;
    sums->messages++;
    sums->unmatched += message->state != GT_MESSAGE_MATCHED;
    if (gt_min(message->sender, message->receiver) < 0 ||
        gt_max(message->sender, message->receiver) >= all->size) {
        sums->unplaced++;
        return;
    }
    add_to_cell(
        &sums->cells[message->sender / all->group * MOST_GROUPS + message->receiver / all->group],
        (cell){1, message->bytes});
    if (is_drawable(all->query, message)) {
        sums->drawable++;
        sums->by_length[bits_of(message)]++;
    }
}

static void visit_part(const traffic *all, size_t part,
                       void (*visit)(void *, const gt_message_row *), void *result)
{
    gt_visit_some_messages(&all->messages, gt_table_part(all->query, GT_TIMELINE_MESSAGES, part),
                           visit, result);
    gt_progress_add(1);
}

static void count_part(void *all, size_t part, void *result)
{
    ((counted_part *)result)->all = all;
    visit_part(all, part, count, result);
}

static void add_counts(void *all, size_t part, void *result)
{
    (void)part;
    counts *sums = ((traffic *)all)->sums;
    const counts *more = &((counted_part *)result)->sums;
    sums->messages += more->messages;
    sums->unmatched += more->unmatched;
    sums->unplaced += more->unplaced;
    sums->drawable += more->drawable;
    for (size_t i = 0; i < LENGTHS; i++)
        sums->by_length[i] += more->by_length[i];
    for (size_t i = 0; i < GT_COUNT(sums->cells); i++)
        add_to_cell(&sums->cells[i], more->cells[i]);
}

static bool has_room(const traffic *all, const gt_message_row *message, int64_t *left_for_focus)
{
    return bits_of(message) >= all->fewest_bits || (*left_for_focus)-- > 0;
}

static void choose_arrow(void *context, const gt_message_row *message)
{
    drawn_part *own = context;
    const traffic *all = own->all;
    gt_interval when = {message->start_ns, message->start_ns + message->duration_ns};
    if ((bits_of(message) >= all->fewest_bits ||
         gt_foci_join(all->foci, message->sender, message->receiver, when)) &&
        is_drawable(all->query, message) && has_room(all, message, &own->left_for_focus))
        gt_push(&own->arrows, *message);
}

static void draw_part(void *context, size_t part, void *result)
{
    const traffic *all = context;
    *(drawn_part *)result = (drawn_part){all, .left_for_focus = all->most_for_focus};
    visit_part(all, part, choose_arrow, result);
}

static void add_arrow(traffic *all, const gt_message_row *message)
{
    gt_interval when = {message->start_ns, message->start_ns + message->duration_ns};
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

static void add_arrows(void *context, size_t part, void *result)
{
    (void)part;
    traffic *all = context;
    const drawn_part *own = result;
    for (size_t i = 0; i < own->arrows.count; i++)
        if (has_room(all, &own->arrows.items[i], &all->left_for_focus))
            add_arrow(all, &own->arrows.items[i]);
    free(own->arrows.items);
}

static void put_matrix(gt_page *page, const traffic *all)
{
    const counts *sums = all->sums;
    gt_json json;
    FILE *out = gt_json_begin(&json);
    fputs("{\"cells\":[", out);
    const char *comma = "";
    for (size_t i = 0; i < (size_t)MOST_GROUPS * MOST_GROUPS; i++)
        if (sums->cells[i].messages) {
            fprintf(out, "%s[%zu,%zu,%lld,%lld]", comma, i / MOST_GROUPS, i % MOST_GROUPS,
                    (long long)sums->cells[i].messages, (long long)sums->cells[i].bytes);
            comma = ",";
        }
    fputc(']', out);
    gt_json_number(out, "size", all->size);
    gt_json_number(out, "group", all->group);
    gt_json_number(out, "messages", sums->messages);
    gt_json_number(out, "unmatched", sums->unmatched);
    gt_json_number(out, "unplaced", sums->unplaced);
    gt_json_number(out, "arrows", all->arrows);
    gt_json_number(out, "drawable", sums->drawable);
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
                   gt_messages_open(query),
                   size,
                   (size + MOST_GROUPS - 1) / MOST_GROUPS,
                   gt_alloc(1, sizeof *all.sums),
                   .most_for_focus = page->budget.focus_arrows,
                   page->budget.focus_arrows};
    size_t parts = gt_table_parts(query, GT_TIMELINE_MESSAGES);
    gt_progress_begin("drawing messages", 2 * parts);
    gt_parallel_run(
        &(gt_parallel){parts, count_part, add_counts, &all, .result_size = sizeof(counted_part)});
    int64_t drawable = all.sums->drawable;
    for (int64_t kept = drawable; kept > page->budget.arrows;)
        kept -= all.sums->by_length[all.fewest_bits++];
    gt_parallel_run(
        &(gt_parallel){parts, draw_part, add_arrows, &all, .result_size = sizeof(drawn_part)});
    gt_progress_end();
    gt_windows_free(&all.messages.windows);
    put_matrix(page, &all);
    gt_put_packet(page, "arrows", all.packed.items, all.packed.count);
    free(all.packed.items);
    free(all.sums);
    return all.arrows < drawable;
}
