#include "analysis/gtanalyze/replay/graph.h"
#include "analysis/gtanalyze/replay/moment.h"

#include <math.h>

/* CUDA holds a launch back from about a thousand waiting operations on. Work that starts this soon
 * after another stream's has ended was waiting for that. */
enum { LONG_QUEUE = 512, SOON_AFTER_NS = 20 * GT_US };

typedef struct {
    int64_t trail, since_ns; /* the last leg before it went on by itself, and when that was */
    gt_moment call;          /* the start of the one that it is in */
    double factor;
    bool awaits_gpu;
} thread_state;

/* All of a rank's threads keep step, by one clock. */
typedef struct {
    int64_t measured_ns;
    double replayed_ns, factor;
    uint32_t changes;           /* a bit for each that is on */
    uint32_t lead, last_caller; /* threads */
    thread_state *threads;
    int64_t in_flight;
    gt_moment work_done, comm_started;
} rank_state;

typedef struct {
    gt_node launch;
    gt_moment moment; /* of its launch, and then of its start */
} operation;

typedef struct {
    gt_moment entries;
    uint64_t seen;
} group;

typedef struct {
    const gt_graph *graph;
    rank_state *ranks;
    gt_map sinks, streams, gpus; /* of gt_moment */
    gt_map operations, groups;
    gt_sorter *legs;
    int64_t leg_count;
    gt_moment end;
} sweep;

static int64_t write_leg(sweep *state, gt_leg leg)
{
    if (!state->legs)
        return 0;
    leg.order = -++state->leg_count;
    gt_sorter_add(state->legs, &leg);
    return leg.order;
}

static gt_moment host_moment(const sweep *state, uint32_t place, uint32_t thread, int64_t now_ns)
{
    rank_state *rank = &state->ranks[place];
    rank->replayed_ns += (double)(now_ns - rank->measured_ns) * rank->factor;
    rank->measured_ns = now_ns;
    const thread_state *last = &rank->threads[rank->lead];
    if (thread != GT_NO_THREAD && rank->threads[thread].since_ns > last->since_ns)
        last = &rank->threads[thread];
    return (gt_moment){now_ns,
                       rank->replayed_ns,
                       {.before = last->trail,
                        .from_ns = last->since_ns,
                        .to_ns = now_ns,
                        .rank = place,
                        .thread = thread}};
}

static gt_moment take_sink(sweep *state, const gt_node *node, unsigned flags)
{
    uint64_t key = gt_sink_key(node->rank, node->time_ns, flags);
    gt_moment moment = {0};
    gt_moment_join(&moment, gt_map_get(&state->sinks, key));
    gt_map_remove(&state->sinks, key);
    return moment;
}

static void start_call(const sweep *state, const gt_node *node, int64_t now_ns)
{
    rank_state *rank = &state->ranks[node->rank];
    thread_state *thread = &rank->threads[node->thread];
    thread->call = host_moment(state, node->rank, node->thread, now_ns);
    thread->factor = rank->factor;
    thread->awaits_gpu = node->flags & GT_NODE_AWAITS_GPU ||
                         (node->flags & GT_NODE_IF_FULL && rank->in_flight >= LONG_QUEUE);
    if (!(node->flags & (GT_NODE_AWAITS_GPU | GT_NODE_IF_FULL)))
        rank->last_caller = node->thread;
}

static void end_call(sweep *state, const gt_node *node, int64_t now_ns)
{
    rank_state *rank = &state->ranks[node->rank];
    thread_state *thread = &rank->threads[node->thread];
    gt_moment awaited = thread->awaits_gpu ? rank->work_done : take_sink(state, node, 0);
    gt_moment ready = thread->call;
    ready.measured_ns += gt_max(node->own_ns, node->cut_wait_ns);
    ready.replayed_ns += (double)node->own_ns * thread->factor;
    if (awaited.replayed_ns > ready.replayed_ns) {
        thread->trail = write_leg(state, awaited.leg);
        thread->since_ns = awaited.leg.to_ns;
    }
    gt_moment_join(&ready, &awaited);
    double factor =
        thread->factor * (node->flags & GT_NODE_TRANSFERS ? state->graph->scenario->mpi_factor : 1);
    double end_ns = ready.replayed_ns + (double)(now_ns - ready.measured_ns) * factor;
    double meanwhile_ns = host_moment(state, node->rank, node->thread, now_ns).replayed_ns;
    rank->replayed_ns = node->thread == rank->lead ? end_ns : fmax(end_ns, meanwhile_ns);
}

static void switch_change(const sweep *state, const gt_node *node, int64_t now_ns)
{
    rank_state *rank = &state->ranks[node->rank];
    const gt_scenario *scenario = state->graph->scenario;
    host_moment(state, node->rank, GT_NO_THREAD, now_ns);
    rank->changes ^= 1U << node->key;
    rank->factor = 1;
    for (size_t c = 0; c < scenario->changes.count; c++)
        rank->factor *= rank->changes >> c & 1 ? scenario->changes.items[c].factor : 1;
}

static gt_moment *gpu_of(sweep *state, const gt_node *launch)
{
    return gt_map_put(&state->gpus, (uint64_t)launch->rank << 32 | launch->gpu);
}

/* The time from being ready to starting stays, unless the work is taken away altogether. */
static void start_work(sweep *state, const gt_node *node, int64_t now_ns)
{
    operation *work = gt_map_put(&state->operations, node->key);
    const gt_node *launch = &work->launch;
    gt_moment *stream = gt_map_put(&state->streams, launch->stream), ready = work->moment;
    gt_moment_join(&ready, stream);
    const gt_moment *others = gpu_of(state, launch);
    if (launch->flags & GT_NODE_IS_ORDERED ||
        (others->measured_ns > ready.measured_ns + SOON_AFTER_NS &&
         others->measured_ns > now_ns - SOON_AFTER_NS))
        gt_moment_join(&ready, others);
    bool is_comm = launch->flags & GT_NODE_IS_COMM;
    work->moment =
        (gt_moment){now_ns,
                    ready.replayed_ns + (double)(now_ns - ready.measured_ns) * (launch->factor > 0),
                    {0, write_leg(state, ready.leg), ready.leg.to_ns, now_ns, now_ns,
                     launch->launch_ns, node->rank, launch->thread, launch->name,
                     is_comm ? GT_LEG_IN_COMM_KERNEL : GT_LEG_ON_GPU}};
    gt_moment_join(stream, &work->moment);
    if (is_comm)
        state->ranks[node->rank].comm_started = work->moment;
}

static void end_work(sweep *state, const gt_node *node, int64_t now_ns)
{
    operation work = *(operation *)gt_map_put(&state->operations, node->key);
    gt_map_remove(&state->operations, node->key);
    gt_moment end = work.moment;
    end.measured_ns += node->cut_wait_ns;
    gt_moment awaited = take_sink(state, node, GT_NODE_ON_GPU);
    if (awaited.replayed_ns > end.replayed_ns) {
        work.moment.leg.before = write_leg(state, awaited.leg);
        work.moment.leg.from_ns = work.moment.leg.start_ns = awaited.leg.to_ns;
    }
    gt_moment_join(&end, &awaited);
    double factor =
        work.launch.factor *
        (work.launch.flags & GT_NODE_TRANSFERS ? state->graph->scenario->nccl_factor : 1);
    end = (gt_moment){now_ns, end.replayed_ns + (double)(now_ns - end.measured_ns) * factor,
                      work.moment.leg};
    end.leg.to_ns = now_ns;
    gt_moment_join(gt_map_put(&state->streams, work.launch.stream), &end);
    gt_moment_join(gpu_of(state, &work.launch), &end);
    gt_moment_join(&state->ranks[node->rank].work_done, &end);
    gt_moment_join(&state->end, &end);
    state->ranks[node->rank].in_flight--;
}

static void pass_on(sweep *state, const gt_node *node, int64_t now_ns, gt_moment *to)
{
    const rank_state *rank = &state->ranks[node->rank];
    gt_moment from = node->flags & GT_NODE_ON_GPU
                         ? rank->comm_started
                         : host_moment(state, node->rank, rank->last_caller, now_ns);
    gt_moment_join(to, &from);
}

static void visit_group(sweep *state, const gt_node *node, int64_t now_ns)
{
    group *members = gt_map_put(&state->groups, node->key);
    if (node->kind == GT_NODE_ENTRY)
        pass_on(state, node, now_ns, &members->entries);
    else
        gt_moment_join(
            gt_map_put(&state->sinks, gt_sink_key(node->rank, node->time_ns, node->flags)),
            &members->entries);
    if (++members->seen == node->nodes)
        gt_map_remove(&state->groups, node->key);
}

static void visit(sweep *state, const gt_node *node)
{
    int64_t now_ns = node->time_ns - state->graph->span.from_ns;
    switch ((gt_node_kind)node->kind) {
    case GT_NODE_CALL_START:
        start_call(state, node, now_ns);
        break;
    case GT_NODE_CALL_END:
        end_call(state, node, now_ns);
        break;
    case GT_NODE_CHANGE:
        switch_change(state, node, now_ns);
        break;
    case GT_NODE_LAUNCH:
        *(operation *)gt_map_put(&state->operations, node->key) =
            (operation){*node, host_moment(state, node->rank, node->thread, now_ns)};
        state->ranks[node->rank].in_flight++;
        break;
    case GT_NODE_WORK_START:
        start_work(state, node, now_ns);
        break;
    case GT_NODE_WORK_END:
        end_work(state, node, now_ns);
        break;
    case GT_NODE_SOURCE:
        pass_on(state, node, now_ns, gt_map_put(&state->sinks, node->key));
        break;
    case GT_NODE_ENTRY:
    case GT_NODE_EXIT:
        visit_group(state, node, now_ns);
        break;
    case GT_NODE_FINISH:
        pass_on(state, node, now_ns, &state->end);
        break;
    }
}

/* A span that ends with the job's last GPU operation ends with that in the replay too. */
static void read_graph(gt_graph *graph)
{
    const gt_query *query = graph->query;
    bool ends_on_gpu =
        gt_job_has_gpu_data(query) && graph->span.to_ns == gt_job_window(query).to_ns;
    for (const gt_rank_row *rank = query->ranks; rank < query->ranks + query->rank_count; rank++) {
        gt_changed_times changed = {0};
        gt_graph_add_work(graph, rank, &changed, gt_graph_add_calls(graph, rank, &changed));
        for (size_t c = 0; c < GT_MOST_CHANGES; c++)
            free(changed.of[c].items);
        int64_t end_ns = rank->finalize_ns >= 0 ? rank->finalize_ns : rank->end_ns;
        if (!ends_on_gpu)
            gt_sorter_add(graph->nodes,
                          &(gt_node){gt_clamp(end_ns, graph->span.from_ns, graph->span.to_ns),
                                     GT_NODE_FINISH, .rank = gt_rank_place(graph, rank)});
    }
    gt_graph_add_traffic(graph);
}

int64_t gt_replay(const gt_query *query, gt_interval span, const gt_scenario *scenario,
                  gt_sorter *legs)
{
    gt_graph graph = {query, scenario, span, gt_sorter_create(sizeof(gt_node), 2, GT_SORTER_MEMORY),
                      gt_alloc(query->rank_count, sizeof *graph.leads)};
    read_graph(&graph);
    sweep state = {&graph,
                   gt_alloc(query->rank_count, sizeof *state.ranks),
                   GT_MAP_OF(gt_moment),
                   GT_MAP_OF(gt_moment),
                   GT_MAP_OF(gt_moment),
                   GT_MAP_OF(operation),
                   GT_MAP_OF(group),
                   .legs = legs};
    for (size_t i = 0; i < query->rank_count; i++) {
        size_t threads = query->ranks[i].threads.count;
        state.ranks[i] = (rank_state){.factor = 1,
                                      .lead = graph.leads[i],
                                      .last_caller = threads ? graph.leads[i] : GT_NO_THREAD,
                                      .threads = gt_alloc(threads + 1, sizeof(thread_state))};
    }
    for (const gt_node *node = gt_sorter_first(graph.nodes); node;
         node = gt_sorter_next(graph.nodes))
        visit(&state, node);
    write_leg(&state, state.end.leg);

    gt_map *maps[] = {&state.sinks, &state.streams, &state.gpus, &state.operations, &state.groups};
    for (size_t i = 0; i < GT_COUNT(maps); i++)
        gt_map_clear(maps[i]);
    for (size_t i = 0; i < query->rank_count; i++)
        free(state.ranks[i].threads);
    free(state.ranks);
    free(graph.leads);
    gt_sorter_free(graph.nodes);
    return llround(fmin(state.end.replayed_ns, (double)GT_NEVER));
}
