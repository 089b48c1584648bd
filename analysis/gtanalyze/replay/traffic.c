/* The dependencies between ranks. */
#include "analysis/gtanalyze/replay/graph.h"

static bool lies_within(const gt_graph *graph, int64_t time_ns)
{
    return time_ns > graph->span.from_ns && time_ns <= graph->span.to_ns;
}

static uint32_t place_of(const gt_graph *graph, int32_t number)
{
    const gt_rank_row *rank = gt_query_find_rank(graph->query, number);
    if (!rank)
        gt_source_reject(graph->query->timeline, "a row names a rank that is not there");
    return gt_rank_place(graph, rank);
}

/* Poor clocks can put a cause after its effect. */
void gt_graph_link(gt_graph *graph, int32_t from, int64_t start_ns, int32_t to, int64_t end_ns,
                   unsigned flags)
{
    start_ns = gt_min(start_ns, end_ns - 1);
    if (lies_within(graph, start_ns) && lies_within(graph, end_ns))
        gt_sorter_add(graph->nodes, &(gt_node){start_ns, GT_NODE_SOURCE,
                                               gt_sink_key(place_of(graph, to), end_ns, flags),
                                               place_of(graph, from), .flags = flags});
}

static void add_messages(gt_graph *graph)
{
    gt_cursor rows = gt_cursor_all(graph->query->timeline, GT_TIMELINE_MESSAGES);
    for (const gt_message_row *row; (row = gt_cursor_next(&rows));) {
        if (row->state != GT_MESSAGE_MATCHED)
            continue;
        gt_graph_link(graph, row->sender, row->start_ns, row->receiver,
                      row->start_ns + row->duration_ns, 0);
        if (row->posted_ns >= 0 && lies_within(graph, row->sent_ns))
            gt_graph_link(graph, row->receiver, row->posted_ns, row->sender, row->sent_ns, 0);
    }
}

static void add_collectives(gt_graph *graph)
{
    GT_VECTOR(gt_node) nodes = {0};
    gt_cursor rows = gt_cursor_all(graph->query->timeline, GT_TIMELINE_COLLECTIVES);
    for (const gt_collective_row *row = gt_cursor_next(&rows); row;) {
        nodes.count = 0;
        for (uint64_t group = row->group; row && row->group == group; row = gt_cursor_next(&rows)) {
            gt_node node = {row->start_ns, GT_NODE_ENTRY, group, place_of(graph, row->rank),
                            .flags = row->on_gpu ? GT_NODE_ON_GPU : 0};
            if (row->gives && lies_within(graph, node.time_ns))
                gt_push(&nodes, node);
            node.time_ns += row->duration_ns;
            node.kind = GT_NODE_EXIT;
            if (row->takes && lies_within(graph, node.time_ns))
                gt_push(&nodes, node);
        }
        for (size_t i = 0; i < nodes.count; i++) {
            nodes.items[i].nodes = nodes.count;
            gt_sorter_add(graph->nodes, &nodes.items[i]);
        }
    }
    free(nodes.items);
}

void gt_graph_add_traffic(gt_graph *graph)
{
    add_messages(graph);
    add_collectives(graph);
}
