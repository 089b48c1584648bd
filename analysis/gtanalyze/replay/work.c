/* The nodes of a rank's GPUs. */
#include "analysis/gtanalyze/replay/graph.h"

static double factor_of(const gt_graph *graph, const gt_rank_row *rank, const gt_work_row *work,
                        const gt_changed_times *changed)
{
    double factor = 1;
    for (size_t c = 0; c < graph->scenario->changes.count; c++) {
        gt_change *change = &graph->scenario->changes.items[c];
        bool applies = change->range
                           ? work->call_duration_ns >= 0 &&
                                 gt_window_touches(&changed->of[c], work->call_start_ns, 0)
                           : gt_map_get(&change->kernels, work->name) &&
                                 gt_ranks_include(change->ranks, rank->rank, -1);
        factor *= applies ? change->factor : 1;
        if (applies && !change->is_on_gpu)
            change->is_on_gpu = true;
    }
    return factor;
}

void gt_graph_add_work(gt_builder *to, const gt_rank_row *rank, const gt_changed_times *changed,
                       bool is_ordered)
{
    const gt_graph *graph = to->graph;
    gt_interval span = graph->span;
    gt_cursor rows = gt_cursor_within(graph->query->timeline, GT_TIMELINE_WORK, rank->work,
                                      span.from_ns, span.to_ns);
    for (const gt_work_row *work; (work = gt_cursor_next(&rows));) {
        int64_t start_ns = gt_max(work->start_ns, span.from_ns);
        int64_t end_ns = gt_min(gt_work_end(work), span.to_ns);
        if (start_ns >= end_ns)
            continue;
        int64_t launch_ns = work->call_duration_ns < 0 ? start_ns : work->call_start_ns;
        gt_node node = {gt_clamp(launch_ns, span.from_ns, start_ns), GT_NODE_LAUNCH, rows.next,
                        work->thread,
                        .flags = (is_ordered || work->detail.graph ? GT_NODE_IS_ORDERED : 0) |
                                 (work->is_comm ? GT_NODE_IS_COMM : 0) |
                                 (work->is_comm && work->wait_ns >= 0 ? GT_NODE_TRANSFERS : 0)};
        node.stream = gt_mix(gt_mix(0, work->gpu), (uint64_t)work->context << 32 | work->stream);
        node.launch_ns = launch_ns;
        node.factor = factor_of(graph, rank, work, changed);
        node.gpu = work->gpu;
        node.name = work->name;
        gt_sorter_add(to->nodes, &node);
        gt_sorter_add(to->nodes, &(gt_node){start_ns, GT_NODE_WORK_START, .key = node.key});
        node = (gt_node){end_ns, GT_NODE_WORK_END, .key = node.key};
        if (end_ns < gt_work_end(work))
            node.cut_wait_ns = gt_clamp(gt_work_wait_end(work), start_ns, end_ns) - start_ns;
        gt_sorter_add(to->nodes, &node);
        if (work->is_comm && work->wait_ns > 0)
            gt_graph_link(to, (gt_link){work->late_rank,
                                        rank->rank,
                                        {gt_work_wait_end(work), gt_work_end(work)},
                                        .on_gpu = true});
    }
}
