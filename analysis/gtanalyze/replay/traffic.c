/* The dependencies between ranks. */
#include "analysis/gtanalyze/replay/graph.h"

static bool lies_within(const gt_graph *graph, int64_t time_ns)
{
    return time_ns > graph->span.from_ns && time_ns <= graph->span.to_ns;
}

static int64_t place_of(const gt_graph *graph, int32_t number)
{
    const gt_rank_row *rank = gt_query_find_rank(graph->query, number);
    if (!rank)
        gt_source_reject(graph->query->timeline, "a row names a rank that is not there");
    return rank - graph->query->ranks;
}

/* Poor clocks can put a cause after its effect. */
void gt_graph_link(gt_builder *to, gt_link link)
{
    int64_t end_ns = link.time.to_ns, start_ns = gt_min(link.time.from_ns, end_ns - 1);
    if (!lies_within(to->graph, start_ns) || !lies_within(to->graph, end_ns))
        return;
    int64_t sink = place_of(to->graph, link.to);
    gt_deal(to->dealer, &(gt_card){start_ns,
                                   2 * GT_NODE_SOURCE + link.on_gpu,
                                   {[GT_SINK_RANK] = sink,
                                    [GT_SINK_AFTER_NS] = end_ns - start_ns,
                                    [GT_SOURCE_PRECEDENCE] = link.precedence},
                                   place_of(to->graph, link.from)});
    uint64_t key = gt_sink_key(sink, end_ns, link.on_gpu);
    uint64_t *dealt = &to->sinks[(size_t)sink % GT_COUNT(to->sinks)];
    if (*dealt != key)
        gt_deal(to->dealer, &(gt_card){end_ns, 2 * GT_NODE_SINK + link.on_gpu, .rank = sink});
    *dealt = key;
}

void gt_graph_add_messages(gt_builder *to, size_t part)
{
    const gt_query *query = to->graph->query;
    gt_cursor rows = gt_cursor_over(query->timeline, GT_TIMELINE_MESSAGES,
                                    gt_table_part(query, GT_TIMELINE_MESSAGES, part));
    for (const gt_message_row *row; (row = gt_cursor_next(&rows));) {
        if (row->state != GT_MESSAGE_MATCHED)
            continue;
        gt_graph_link(to, (gt_link){row->sender,
                                    row->receiver,
                                    {row->start_ns, row->start_ns + row->duration_ns},
                                    .precedence = (int64_t)rows.next});
        if (row->posted_ns >= 0 && lies_within(to->graph, row->sent_ns))
            gt_graph_link(to, (gt_link){row->receiver,
                                        row->sender,
                                        {row->posted_ns, row->sent_ns},
                                        .precedence = (int64_t)rows.next});
    }
}

static bool enters(const gt_graph *graph, const gt_collective_row *row)
{
    return row->gives && lies_within(graph, row->start_ns);
}

static bool exits(const gt_graph *graph, const gt_collective_row *row)
{
    return row->takes && lies_within(graph, row->start_ns + row->duration_ns);
}

static void add_group(void *context, const gt_group *group)
{
    const gt_builder *to = context;
    const gt_collective_row *first = group->members.items, *end = first + group->members.count;
    gt_card card = {.values[GT_GROUP_NUMBER] = (int64_t)group->number};
    int64_t last_entry_ns = -GT_NEVER, first_exit_ns = GT_NEVER;
    for (const gt_collective_row *row = first; row < end; row++) {
        card.values[GT_GROUP_NODES] += enters(to->graph, row) + exits(to->graph, row);
        last_entry_ns = gt_max(last_entry_ns, row->start_ns);
        first_exit_ns = gt_min(first_exit_ns, row->start_ns + row->duration_ns);
    }
    card.values[GT_GROUP_IS_APART] = last_entry_ns < first_exit_ns;
    for (const gt_collective_row *row = first; row < end; row++) {
        card.rank = place_of(to->graph, row->rank);
        card.time_ns = row->start_ns;
        card.kind = 2 * GT_NODE_ENTRY + (row->on_gpu != 0);
        if (enters(to->graph, row))
            gt_deal(to->dealer, &card);
        card.time_ns += row->duration_ns;
        card.kind = 2 * GT_NODE_EXIT + (row->on_gpu != 0);
        if (exits(to->graph, row))
            gt_deal(to->dealer, &card);
    }
}

void gt_graph_add_collectives(gt_builder *to, size_t part)
{
    gt_visit_groups(to->graph->query, part, add_group, to);
}
