#include "analysis/gtanalyze/replay/graph.h"

enum { MOST_RANK_PARTS = 256, SORTER_MEMORY = 8 << 20 };

typedef struct {
    gt_rank_graph *own;
    gt_map operations, streams, gpus; /* each its number plus 1 */
    GT_VECTOR(uint32_t) spare;        /* numbers of operations */
    int64_t last_ns;
} writer;

static uint32_t number_in(gt_map *numbers, uint64_t key)
{
    uint32_t *number = gt_map_put(numbers, key);
    *number = *number ? *number : (uint32_t)numbers->count;
    return *number - 1;
}

static uint32_t number_of_work(writer *to, const gt_node *node)
{
    uint32_t *known = gt_map_put(&to->operations, node->key);
    if (node->kind == GT_NODE_LAUNCH)
        *known =
            to->spare.count ? to->spare.items[--to->spare.count] : (uint32_t)to->own->operations++;
    uint32_t number = *known;
    if (node->kind == GT_NODE_WORK_END) {
        gt_map_remove(&to->operations, node->key);
        gt_push(&to->spare, number);
    }
    return number;
}

/* For gt_next_node. */
static void put_node(writer *to, const gt_node *node)
{
    gt_tape *tape = &to->own->nodes;
    bool is_launch = node->kind == GT_NODE_LAUNCH;
    bool is_work = is_launch || node->kind == GT_NODE_WORK_START || node->kind == GT_NODE_WORK_END;
    uint64_t whose = is_work                        ? number_of_work(to, node)
                     : node->kind == GT_NODE_CHANGE ? node->key
                                                    : node->thread;
    gt_pair more = {(uint64_t)node->own_ns, (uint64_t)node->cut_wait_ns};
    if (is_launch)
        more = (gt_pair){gt_step_to(node->launch_ns, node->time_ns),
                         (gt_factor_bits){node->factor}.bits ^ GT_BITS_OF_ONE};
    gt_tape_put(tape, (uint64_t)(node->time_ns - to->last_ns) << 1 | (more.a || more.b),
                (whose << GT_FLAG_BITS | node->flags) << GT_KIND_BITS | (uint64_t)node->kind);
    to->last_ns = node->time_ns;
    if (more.a || more.b)
        gt_tape_put(tape, more.a, more.b);
    if (is_launch) {
        gt_tape_put(tape, number_in(&to->streams, node->stream), number_in(&to->gpus, node->gpu));
        gt_tape_put(tape, node->thread + 1, node->name);
    }
}

static void put_nodes(gt_rank_graph *own, gt_sorter *nodes)
{
    writer to = {own, GT_MAP_OF(uint32_t), GT_MAP_OF(uint32_t), .gpus = GT_MAP_OF(uint32_t)};
    for (const gt_node *node = gt_sorter_first(nodes); node; node = gt_sorter_next(nodes))
        put_node(&to, node);
    gt_tape_seal(&own->nodes);
    own->streams = to.streams.count;
    own->gpus = to.gpus.count;
    gt_map_clear(&to.operations);
    gt_map_clear(&to.streams);
    gt_map_clear(&to.gpus);
    free(to.spare.items);
}

typedef struct {
    const gt_graph *graph;
    size_t rank_parts, message_parts;
    bool ends_on_gpu;
} reading;

static void add_rank(gt_builder *to, const gt_rank_row *rank, bool ends_on_gpu)
{
    const gt_graph *graph = to->graph;
    gt_rank_graph *own = &graph->ranks[rank - graph->query->ranks];
    own->nodes.shelf = graph->shelf;
    to->nodes = gt_sorter_create(sizeof(gt_node), 2, SORTER_MEMORY);
    gt_changed_times changed = {0};
    gt_graph_add_work(to, rank, &changed, gt_graph_add_calls(to, rank, &changed));
    for (size_t c = 0; c < GT_MOST_CHANGES; c++)
        free(changed.of[c].items);
    int64_t end_ns = rank->finalize_ns >= 0 ? rank->finalize_ns : rank->end_ns;
    if (!ends_on_gpu)
        gt_sorter_add(to->nodes,
                      &(gt_node){gt_clamp(end_ns, graph->span.from_ns, graph->span.to_ns),
                                 .kind = GT_NODE_FINISH});
    put_nodes(own, to->nodes);
    gt_sorter_free(to->nodes);
}

static void add_part(void *context, size_t part, gt_dealer *dealer)
{
    const reading *all = context;
    const gt_query *query = all->graph->query;
    gt_builder to = {all->graph, .dealer = dealer};
    if (part >= all->rank_parts + all->message_parts)
        gt_graph_add_collectives(&to, part - all->rank_parts - all->message_parts);
    else if (part >= all->rank_parts)
        gt_graph_add_messages(&to, part - all->rank_parts);
    else
        for (size_t i = part * query->rank_count / all->rank_parts;
             i < (part + 1) * query->rank_count / all->rank_parts; i++)
            add_rank(&to, &query->ranks[i], all->ends_on_gpu);
}

/* A span that ends with the job's last GPU operation ends with that in the replay too. */
gt_graph gt_graph_read(const gt_query *query, gt_interval span, const gt_scenario *scenario)
{
    gt_graph graph = {query, scenario, span, gt_shelf_create(2 * query->rank_count),
                      .ranks = gt_alloc(query->rank_count, sizeof *graph.ranks)};
    reading all = {&graph, (size_t)gt_min((int64_t)query->rank_count, MOST_RANK_PARTS),
                   gt_table_parts(query, GT_TIMELINE_MESSAGES),
                   gt_job_has_gpu_data(query) && span.to_ns == gt_job_window(query).to_ns};
    size_t parts =
        all.rank_parts + all.message_parts + gt_table_parts(query, GT_TIMELINE_COLLECTIVES);
    graph.hands = gt_deal_out(query, graph.shelf,
                              &(gt_dealing){"reading dependencies", parts, add_part, &all});
    return graph;
}

void gt_graph_free(gt_graph *graph)
{
    for (size_t i = 0; i < graph->query->rank_count; i++)
        gt_tape_free(&graph->ranks[i].nodes);
    free(graph->ranks);
    gt_tapes_free(graph->hands, graph->query->rank_count);
    gt_shelf_free(graph->shelf);
}
