/* The nodes of a rank's host: the calls that may block, and the ranges that a scenario changes. */
#include "analysis/gtanalyze/replay/graph.h"
#include "analysis/time/threads.h"

#include <string.h>

/* A send that is over sooner met its receive by chance, and a launch has not been held up. */
#define BRIEF (10 * GT_US)

typedef struct {
    gt_call_row spin; /* the polls that lead up to the next call, if it has a duration */
    int64_t busy_until_ns;
    int64_t blocking_calls;
    bool drives; /* it calls MPI or launches work */
} thread_state;

typedef struct {
    gt_builder *to;
    const gt_graph *graph;
    const gt_rank_row *rank;
    gt_threads all;
    thread_state *threads;
    gt_map flags_by_name;
    gt_map staged; /* the correlations of copies that hold up their calls */
    bool orders_streams;
} reader;

enum { IS_KNOWN = 1 << 8, IS_QUERY = 1 << 9 };

static unsigned classify(reader *from, const gt_call_row *call)
{
    unsigned *flags = gt_map_put(&from->flags_by_name, call->name);
    if (*flags)
        return *flags;
    const char *name = gt_query_string(from->graph->query, call->name);
    bool is_async = strstr(name, "Async");
    bool blocks = call->cause == GT_CAUSE_CUDA_SYNC    ? strstr(name, "Synchronize") != NULL
                  : call->cause == GT_CAUSE_CUDA_COPY  ? strstr(name, "Memcpy") && !is_async
                  : call->cause == GT_CAUSE_CUDA_ALLOC ? strstr(name, "Free") && !is_async
                                                       : false;
    bool submits = call->cause == GT_CAUSE_CUDA_LAUNCH || call->cause == GT_CAUSE_CUDA_COPY;
    from->orders_streams = from->orders_streams || strstr(name, "Wait");
    return *flags = IS_KNOWN | (strstr(name, "Query") ? IS_QUERY : 0) |
                    (blocks    ? GT_NODE_AWAITS_GPU
                     : submits ? GT_NODE_IF_FULL
                               : 0);
}

static void add_block(reader *from, const gt_call_row *call, const gt_call_row *spin,
                      unsigned flags)
{
    gt_interval span = from->graph->span;
    thread_state *thread = &from->threads[call->thread];
    int64_t start_ns = gt_max(spin ? spin->start_ns : call->start_ns, span.from_ns);
    int64_t end_ns = gt_min(gt_call_end(call), span.to_ns);
    if (start_ns >= end_ns || start_ns < thread->busy_until_ns)
        return;
    thread->busy_until_ns = end_ns;
    thread->blocking_calls += !(flags & GT_NODE_IF_FULL);
    gt_node node = {start_ns, GT_NODE_CALL_START, .thread = call->thread, flags};
    gt_sorter_add(from->to->nodes, &node);
    node.time_ns = end_ns;
    node.kind = GT_NODE_CALL_END;
    if (spin && spin->start_ns >= span.from_ns && gt_call_end(spin) <= end_ns)
        node.own_ns = gt_clamp(spin->pause_ns, 0, spin->duration_ns);
    if (end_ns < gt_call_end(call)) {
        int64_t until_ns = flags & GT_NODE_AWAITS_GPU ? end_ns
                           : spin && !call->wait_ns   ? gt_wait_end(spin)
                                                      : gt_wait_end(call);
        node.cut_wait_ns = gt_clamp(until_ns, start_ns, end_ns) - start_ns;
    }
    gt_sorter_add(from->to->nodes, &node);
}

/* The messages and collectives do not show a partner that had posted but was outside MPI. */
static void add_arrival(const reader *from, const gt_call_row *waiting, const gt_call_row *call)
{
    if (waiting && waiting->wait_ns > BRIEF)
        gt_graph_link(from->to, (gt_link){waiting->late_rank, from->rank->rank,
                                          .time = {gt_arrival_time(waiting), gt_call_end(call)}});
}

/* Polls between other work are part of that work. */
static void hold_polls(thread_state *thread, const gt_call_row *fold)
{
    gt_call_row *spin = &thread->spin;
    if (fold->pause_ns >= fold->duration_ns / 2) {
        spin->duration_ns = 0;
    } else if (spin->duration_ns && spin->cause == fold->cause &&
               fold->start_ns - gt_call_end(spin) < fold->duration_ns) {
        gt_call_row both = *fold;
        both.start_ns = spin->start_ns;
        both.duration_ns = gt_call_end(fold) - spin->start_ns;
        both.pause_ns += spin->pause_ns + gt_max(fold->start_ns - gt_call_end(spin), 0);
        both.wait_ns = fold->wait_ns ? gt_wait_end(fold) - spin->start_ns : 0;
        *spin = fold->wait_ns || !spin->wait_ns ? both : *fold;
    } else {
        *spin = *fold;
    }
}

static void add_call(reader *from, const gt_call_row *call)
{
    thread_state *thread = &from->threads[call->thread];
    bool is_mpi = gt_cause_is_mpi(call->cause);
    if (!is_mpi && !gt_is_cuda_call(call))
        return;
    if (call->is_fold) {
        hold_polls(thread, call);
        return;
    }
    gt_call_row held = thread->spin;
    thread->spin.duration_ns = 0;
    bool follows = held.duration_ns && gt_cause_is_mpi(held.cause) == is_mpi &&
                   call->start_ns - gt_call_end(&held) < held.duration_ns;
    const gt_call_row *spin = follows ? &held : NULL;
    held.pause_ns += gt_max(call->start_ns - gt_call_end(&held), 0);
    unsigned flags = is_mpi ? 0 : classify(from, call);
    thread->drives = thread->drives || is_mpi || flags & GT_NODE_IF_FULL;
    if (is_mpi) {
        add_block(from, call, spin, call->cause == GT_CAUSE_MPI_TRANSFER ? GT_NODE_TRANSFERS : 0);
        add_arrival(from, call->wait_ns ? call : spin, call);
    } else if (flags & GT_NODE_AWAITS_GPU || (flags & IS_QUERY && spin) ||
               gt_map_get(&from->staged, call->correlation)) {
        add_block(from, call, flags & IS_QUERY ? spin : NULL, GT_NODE_AWAITS_GPU);
    } else if (flags & GT_NODE_IF_FULL && call->duration_ns > BRIEF) {
        add_block(from, call, NULL, GT_NODE_IF_FULL);
    }
}

/* An asynchronous copy of pageable memory may wait for its stream. */
static void find_staged_copies(reader *from)
{
    gt_interval span = from->graph->span;
    gt_cursor rows = gt_cursor_within(from->graph->query->timeline, GT_TIMELINE_WORK,
                                      from->rank->work, span.from_ns, span.to_ns);
    for (const gt_work_row *work; (work = gt_cursor_next(&rows));)
        if (work->kind == GT_GPU_COPY && work->call_duration_ns > 0 &&
            (work->detail.source == GT_SPACE_PAGEABLE ||
             work->detail.target == GT_SPACE_PAGEABLE) &&
            work->start_ns - work->call_start_ns < work->call_duration_ns)
            gt_map_put(&from->staged, work->correlation);
}

static uint32_t find_lead(const reader *from)
{
    uint32_t lead = 0;
    for (int64_t i = 0, most = -1; i < (int64_t)from->all.count; i++) {
        int64_t calls =
            from->threads[i].blocking_calls * (from->all.mains[i] == i ? GT_MAIN_WEIGHT : 1);
        lead = calls > most ? (uint32_t)i : lead;
        most = gt_max(most, calls);
    }
    return lead;
}

/* What other threads do is not known to hold anything up. */
static gt_window times_of(const reader *from, uint32_t name)
{
    gt_window times = {0};
    gt_cursor rows =
        gt_cursor_over(from->graph->query->timeline, GT_TIMELINE_RANGES, from->rank->ranges);
    for (const gt_range_row *range; (range = gt_cursor_next(&rows));)
        if (gt_range_is_named(range, name) &&
            (from->threads[range->thread].drives || range->thread == from->all.first_main))
            gt_window_add(&times, range->start_ns, range->start_ns + range->duration_ns);
    return times;
}

static void add_changes(const reader *from, gt_changed_times *changed)
{
    const gt_graph *graph = from->graph;
    for (size_t c = 0; c < graph->scenario->changes.count; c++) {
        gt_change *change = &graph->scenario->changes.items[c];
        if (!change->range || !gt_ranks_include(change->ranks, from->rank->rank, -1))
            continue;
        const gt_window *times = &changed->of[c];
        changed->of[c] = times_of(from, change->range);
        if (times->count)
            change->is_felt = true;
        for (size_t i = 0; i < 2 * times->count; i++) {
            int64_t time_ns = i % 2 ? times->items[i / 2].to_ns : times->items[i / 2].from_ns;
            gt_sorter_add(from->to->nodes,
                          &(gt_node){gt_clamp(time_ns, graph->span.from_ns, graph->span.to_ns),
                                     GT_NODE_CHANGE, .key = c});
        }
    }
}

bool gt_graph_add_calls(gt_builder *to, const gt_rank_row *rank, gt_changed_times *changed)
{
    const gt_graph *graph = to->graph;
    reader from = {to,
                   graph,
                   rank,
                   gt_rank_threads(graph->query, rank),
                   .flags_by_name = GT_MAP_OF(unsigned),
                   .staged = GT_MAP_OF(bool)};
    from.threads = gt_alloc(from.all.count, sizeof *from.threads);
    find_staged_copies(&from);
    gt_cursor rows = gt_cursor_over(graph->query->timeline, GT_TIMELINE_CALLS, rank->calls);
    for (const gt_call_row *call; (call = gt_cursor_next(&rows));)
        add_call(&from, call);
    graph->ranks[rank - graph->query->ranks].lead = find_lead(&from);
    add_changes(&from, changed);
    gt_map_clear(&from.flags_by_name);
    gt_map_clear(&from.staged);
    free(from.threads);
    free(from.all.mains);
    return from.orders_streams;
}
