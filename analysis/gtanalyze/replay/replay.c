#include "analysis/gtanalyze/replay/graph.h"
#include "analysis/gtanalyze/replay/moment.h"
#include "util/prefetch.h"
#include "util/progress.h"

#include <math.h>

/* CUDA holds a launch back from about a thousand waiting operations on. Work that starts this soon
 * after another stream's has ended was waiting for that. */
enum { LONG_QUEUE = 512, SOON_AFTER_NS = 20 * GT_US };

/* A rank that depends on nobody still stops after so many cards, since what they give is held. */
enum { MOST_CARDS_AHEAD = 64, TURNS_PER_TICK = 1 << 12 };

typedef struct {
    uint64_t trail;   /* the last leg before it went on by itself */
    int64_t since_ns; /* when that was */
    gt_moment call;   /* the start of the one that it is in */
    double factor;
    bool awaits_gpu;
} thread_state;

typedef struct {
    uint32_t flags, thread, name, stream, gpu;
    int64_t launch_ns;
    double factor;
    gt_moment moment; /* of its launch, and then of its start */
} operation;

/* What holds up a call or kernel that ends at this time. */
typedef struct {
    int64_t time_ns;
    gt_moment moment;
} sink;

/* All of a rank's threads keep step, by one clock. */
typedef struct {
    gt_reel nodes;
    gt_node node; /* the next, as is the hand's card */
    gt_hand hand;
    int64_t place, measured_ns;
    double replayed_ns, factor;
    uint32_t changes;           /* a bit for each that is on */
    uint32_t lead, last_caller; /* threads */
    thread_state *threads;
    operation *operations;
    gt_moment *streams, *gpus;
    int64_t in_flight;
    gt_moment work_done;
    sink sinks[2]; /* on the host, and on a GPU */
    gt_moment comm_started;
} rank_state;

/* The sinks that a rank has not come to. Mostly there is just one; the others are in a map. */
typedef struct {
    int64_t key; /* 0 if `first` is free */
    size_t others;
    gt_latest first;
} inbox;

typedef struct {
    gt_latest entries;
    int64_t seen;
} group;

typedef struct {
    const gt_graph *graph;
    rank_state *ranks;
    inbox *inboxes;
    gt_map sinks; /* of gt_latest */
    gt_map groups;
    gt_legs *legs;
    gt_latest end;
    gt_moment seen;
} sweep;

static uint64_t write_leg(const sweep *state, const gt_leg *leg)
{
    return state->legs ? gt_write_leg(state->legs, leg) : 0;
}

static inline double run_on(rank_state *rank, int64_t now_ns)
{
    rank->replayed_ns += (double)(now_ns - rank->measured_ns) * rank->factor;
    rank->measured_ns = now_ns;
    return rank->replayed_ns;
}

/* Field by field: a whole struct would be built elsewhere first, and copying it stalls. */
static inline void set_to_host(gt_moment *moment, rank_state *rank, uint32_t thread, int64_t now_ns)
{
    const thread_state *last = &rank->threads[rank->lead];
    if (thread != GT_NO_THREAD && rank->threads[thread].since_ns > last->since_ns)
        last = &rank->threads[thread];
    moment->measured_ns = moment->leg.to_ns = now_ns;
    moment->replayed_ns = run_on(rank, now_ns);
    moment->leg.rank = rank->place;
    moment->leg.from_ns = last->since_ns;
    moment->leg.before = last->trail;
    moment->leg.thread = thread;
    moment->leg.name = 0;
    moment->leg.place = GT_LEG_ON_HOST;
}

static const gt_moment nothing;

static const gt_moment *take_sink(rank_state *rank, bool on_gpu, int64_t now_ns)
{
    sink *own = &rank->sinks[on_gpu];
    if (own->time_ns != now_ns)
        return &nothing;
    own->time_ns = GT_NEVER;
    return &own->moment;
}

static void add_to_sink(rank_state *rank, bool on_gpu, int64_t now_ns, const gt_moment *moment)
{
    sink *own = &rank->sinks[on_gpu];
    if (own->time_ns != now_ns)
        *own = (sink){.time_ns = now_ns};
    gt_moment_join(&own->moment, moment);
}

static void start_call(rank_state *rank, const gt_node *node, int64_t now_ns)
{
    thread_state *thread = &rank->threads[node->thread];
    set_to_host(&thread->call, rank, node->thread, now_ns);
    thread->factor = rank->factor;
    thread->awaits_gpu = node->flags & GT_NODE_AWAITS_GPU ||
                         (node->flags & GT_NODE_IF_FULL && rank->in_flight >= LONG_QUEUE);
    if (!(node->flags & (GT_NODE_AWAITS_GPU | GT_NODE_IF_FULL)))
        rank->last_caller = node->thread;
}

static void end_call(const sweep *state, rank_state *rank, const gt_node *node, int64_t now_ns)
{
    thread_state *thread = &rank->threads[node->thread];
    const gt_moment *awaited =
        thread->awaits_gpu ? &rank->work_done : take_sink(rank, false, now_ns);
    int64_t measured_ns = gt_max(thread->call.measured_ns + gt_max(node->own_ns, node->cut_wait_ns),
                                 awaited->measured_ns);
    double ready_ns = thread->call.replayed_ns + (double)node->own_ns * thread->factor;
    if (awaited->replayed_ns > ready_ns) {
        ready_ns = awaited->replayed_ns;
        thread->trail = write_leg(state, &awaited->leg);
        thread->since_ns = awaited->leg.to_ns;
    }
    double factor =
        thread->factor * (node->flags & GT_NODE_TRANSFERS ? state->graph->scenario->mpi_factor : 1);
    double end_ns = ready_ns + (double)(now_ns - measured_ns) * factor;
    double meanwhile_ns = run_on(rank, now_ns);
    rank->replayed_ns = node->thread == rank->lead ? end_ns : fmax(end_ns, meanwhile_ns);
}

static void switch_change(const sweep *state, rank_state *rank, const gt_node *node, int64_t now_ns)
{
    const gt_scenario *scenario = state->graph->scenario;
    run_on(rank, now_ns);
    rank->changes ^= 1U << node->key;
    rank->factor = 1;
    for (size_t c = 0; c < scenario->changes.count; c++)
        rank->factor *= rank->changes >> c & 1 ? scenario->changes.items[c].factor : 1;
}

static void launch_work(rank_state *rank, const gt_node *node, int64_t now_ns)
{
    operation *work = &rank->operations[node->key];
    work->flags = node->flags;
    work->thread = node->thread;
    work->name = node->name;
    work->stream = (uint32_t)node->stream;
    work->gpu = node->gpu;
    work->launch_ns = node->launch_ns;
    work->factor = node->factor;
    set_to_host(&work->moment, rank, node->thread, now_ns);
    rank->in_flight++;
}

/* The time from being ready to starting stays, unless the work is taken away altogether. */
static void start_work(const sweep *state, rank_state *rank, const gt_node *node, int64_t now_ns)
{
    operation *work = &rank->operations[node->key];
    gt_moment *stream = &rank->streams[work->stream], *ready = &work->moment;
    gt_moment_join(ready, stream);
    const gt_moment *others = &rank->gpus[work->gpu];
    if (work->flags & GT_NODE_IS_ORDERED ||
        (others->measured_ns > ready->measured_ns + SOON_AFTER_NS &&
         others->measured_ns > now_ns - SOON_AFTER_NS))
        gt_moment_join(ready, others);
    bool is_comm = work->flags & GT_NODE_IS_COMM;
    work->moment =
        (gt_moment){now_ns,
                    ready->replayed_ns + (double)(now_ns - ready->measured_ns) * (work->factor > 0),
                    {rank->place, ready->leg.to_ns, now_ns, now_ns, work->launch_ns,
                     write_leg(state, &ready->leg), work->thread, work->name,
                     is_comm ? GT_LEG_IN_COMM_KERNEL : GT_LEG_ON_GPU}};
    gt_moment_join(stream, &work->moment);
    if (is_comm)
        rank->comm_started = work->moment;
}

static void offer_end(sweep *state, const rank_state *rank, const gt_moment *moment, int64_t now_ns)
{
    gt_latest_join(&state->end, moment, now_ns, rank->node.kind << 32 | rank->place);
}

static void end_work(sweep *state, rank_state *rank, const gt_node *node, int64_t now_ns)
{
    operation *work = &rank->operations[node->key];
    gt_moment *end = &work->moment;
    const gt_moment *awaited = take_sink(rank, true, now_ns);
    int64_t measured_ns = gt_max(end->measured_ns + node->cut_wait_ns, awaited->measured_ns);
    if (awaited->replayed_ns > end->replayed_ns) {
        end->replayed_ns = awaited->replayed_ns;
        end->leg.before = write_leg(state, &awaited->leg);
        end->leg.from_ns = end->leg.start_ns = awaited->leg.to_ns;
    }
    double factor =
        work->factor * (work->flags & GT_NODE_TRANSFERS ? state->graph->scenario->nccl_factor : 1);
    end->replayed_ns += (double)(now_ns - measured_ns) * factor;
    end->measured_ns = end->leg.to_ns = now_ns;
    gt_moment_join(&rank->streams[work->stream], end);
    gt_moment_join(&rank->gpus[work->gpu], end);
    gt_moment_join(&rank->work_done, end);
    offer_end(state, rank, end, now_ns);
    rank->in_flight--;
}

static const gt_moment *as_others_see(sweep *state, rank_state *rank, bool on_gpu, int64_t now_ns)
{
    if (on_gpu)
        return &rank->comm_started;
    set_to_host(&state->seen, rank, rank->last_caller, now_ns);
    return &state->seen;
}

static void visit_node(sweep *state, rank_state *rank)
{
    const gt_node *node = &rank->node;
    int64_t now_ns = node->time_ns - state->graph->span.from_ns;
    if (node->kind == GT_NODE_CALL_START) {
        start_call(rank, node, now_ns);
    } else if (node->kind == GT_NODE_CALL_END) {
        end_call(state, rank, node, now_ns);
    } else if (node->kind == GT_NODE_LAUNCH) {
        launch_work(rank, node, now_ns);
    } else if (node->kind == GT_NODE_WORK_START) {
        start_work(state, rank, node, now_ns);
    } else if (node->kind == GT_NODE_WORK_END) {
        end_work(state, rank, node, now_ns);
    } else if (node->kind == GT_NODE_CHANGE) {
        switch_change(state, rank, node, now_ns);
    } else {
        offer_end(state, rank, as_others_see(state, rank, false, now_ns), now_ns);
    }
}

static void visit_group(sweep *state, rank_state *rank, const gt_card *card, int64_t now_ns)
{
    group *members = gt_map_put(&state->groups, (uint64_t)card->values[GT_GROUP_NUMBER]);
    if (card->kind / 2 == GT_NODE_ENTRY) {
        gt_latest_join(&members->entries, as_others_see(state, rank, card->kind % 2, now_ns),
                       now_ns, rank->place);
    } else {
        add_to_sink(rank, card->kind % 2, now_ns, &members->entries.moment);
    }
    if (++members->seen == card->values[GT_GROUP_NODES])
        gt_map_remove(&state->groups, (uint64_t)card->values[GT_GROUP_NUMBER]);
}

static gt_latest *sink_for(sweep *state, int64_t place, int64_t end_ns, bool on_gpu)
{
    inbox *own = &state->inboxes[place];
    if (!own->key && !own->others) {
        own->key = 2 * end_ns + on_gpu;
        own->first = (gt_latest){0};
    }
    if (own->key == 2 * end_ns + on_gpu)
        return &own->first;
    size_t before = state->sinks.count;
    gt_latest *other = gt_map_put(&state->sinks, gt_sink_key(place, end_ns, on_gpu));
    own->others += state->sinks.count - before;
    return other;
}

static void reach_sink(sweep *state, rank_state *rank, bool on_gpu, int64_t now_ns)
{
    inbox *own = &state->inboxes[rank->place];
    if (own->key == 2 * now_ns + on_gpu) {
        add_to_sink(rank, on_gpu, now_ns, &own->first.moment);
        own->key = 0;
        return;
    }
    uint64_t key = gt_sink_key(rank->place, now_ns, on_gpu);
    const gt_latest *other = gt_map_get(&state->sinks, key);
    if (other) {
        add_to_sink(rank, on_gpu, now_ns, &other->moment);
        gt_map_remove(&state->sinks, key);
        own->others--;
    }
}

static void visit_card(sweep *state, rank_state *rank)
{
    const gt_card *card = &rank->hand.card;
    int64_t now_ns = card->time_ns - state->graph->span.from_ns;
    bool on_gpu = card->kind % 2;
    if (card->kind / 2 == GT_NODE_SOURCE) {
        gt_latest *sink = sink_for(state, card->values[GT_SINK_RANK],
                                   now_ns + card->values[GT_SINK_AFTER_NS], on_gpu);
        gt_latest_join(sink, as_others_see(state, rank, on_gpu, now_ns), now_ns,
                       card->values[GT_SOURCE_PRECEDENCE]);
    } else if (card->kind / 2 == GT_NODE_SINK) {
        reach_sink(state, rank, on_gpu, now_ns);
    } else {
        visit_group(state, rank, card, now_ns);
    }
}

static bool may_go_ahead(const gt_card *card)
{
    return card->kind / 2 == GT_NODE_SOURCE ||
           (card->kind / 2 == GT_NODE_ENTRY && card->values[GT_GROUP_IS_APART]);
}

/* Up to the next card that has to wait its turn among all ranks, whose key it returns. The first
 * card has had to, unless the rank only begins. */
static int64_t run_rank(sweep *state, rank_state *rank, bool begins)
{
    const gt_card *card = &rank->hand.card;
    for (int cards = begins;; cards++) {
        for (; rank->node.time_ns < card->time_ns ||
               (rank->node.time_ns == card->time_ns && rank->node.kind < card->kind / 2 &&
                card->time_ns != GT_RACE_OVER);
             gt_next_node(&rank->nodes, &rank->node))
            visit_node(state, rank);
        if (card->time_ns == GT_RACE_OVER)
            return GT_RACE_OVER;
        if (cards && (!may_go_ahead(card) || cards > MOST_CARDS_AHEAD))
            return 2 * (card->time_ns - state->graph->span.from_ns) +
                   (card->kind / 2 > GT_NODE_EXIT);
        visit_card(state, rank);
        gt_hand_next(&rank->hand);
    }
}

static void begin_rank(const gt_graph *graph, size_t place, rank_state *rank)
{
    const gt_rank_graph *own = &graph->ranks[place];
    size_t threads = graph->query->ranks[place].threads.count;
    *rank = (rank_state){.nodes = {&own->nodes},
                         .hand.reel = {&graph->hands[place]},
                         .place = (int64_t)place,
                         .factor = 1,
                         .lead = own->lead,
                         .last_caller = threads ? own->lead : GT_NO_THREAD,
                         .threads = gt_alloc(threads + 1, sizeof(thread_state)),
                         .operations = gt_alloc(own->operations, sizeof(operation)),
                         .streams = gt_alloc(own->streams, sizeof(gt_moment)),
                         .gpus = gt_alloc(own->gpus, sizeof(gt_moment))};
    gt_next_node(&rank->nodes, &rank->node);
    gt_hand_next(&rank->hand);
}

/* Thousands of ranks do not fit the caches. All of one is asked for at once, instead of bit by bit.
 */
GT_PREFETCHES void fetch_ahead(const sweep *state, const gt_race *race, size_t place)
{
    const rank_state *rank = &state->ranks[place];
    if (race->width <= GT_RANKS_IN_CACHE)
        return;
    gt_prefetch(rank, sizeof *rank);
    gt_prefetch(&state->inboxes[place], sizeof(inbox));
    gt_prefetch(rank->threads, sizeof *rank->threads);
    gt_prefetch(rank->nodes.at, 256);
    gt_prefetch(rank->hand.reel.at, 128);
    gt_prefetch(rank->operations, 2 * sizeof *rank->operations);
    gt_prefetch(rank->streams, sizeof *rank->streams);
    gt_prefetch(rank->gpus, sizeof *rank->gpus);
}

static void run(sweep *state, bool shows_progress)
{
    size_t count = state->graph->query->rank_count, turns = 0;
    gt_race race = gt_race_create(count);
    if (shows_progress)
        gt_progress_begin("replaying the job", 2 * (uint64_t)gt_length(state->graph->span));
    for (size_t i = 0; i < count; i++) {
        begin_rank(state->graph, i, &state->ranks[i]);
        gt_race_set(&race, i, run_rank(state, &state->ranks[i], true));
    }
    int64_t told = 0;
    for (gt_race_entry next; (next = gt_race_leader(&race)).key != GT_RACE_OVER;) {
        fetch_ahead(state, &race, next.runner);
        gt_race_set(&race, next.runner, run_rank(state, &state->ranks[next.runner], false));
        if (++turns % TURNS_PER_TICK == 0 && shows_progress) {
            gt_progress_add((uint64_t)(next.key - told));
            told = next.key;
        }
    }
    if (shows_progress)
        gt_progress_end();
    free(race.entries);
}

int64_t gt_graph_sweep(const gt_graph *graph, gt_legs *legs, bool shows_progress)
{
    const gt_query *query = graph->query;
    sweep state = {graph,
                   gt_alloc(query->rank_count, sizeof *state.ranks),
                   gt_alloc(query->rank_count, sizeof *state.inboxes),
                   GT_MAP_OF(gt_latest),
                   GT_MAP_OF(group),
                   .legs = legs};
    run(&state, shows_progress);
    if (legs)
        legs->last = gt_write_leg(legs, &state.end.moment.leg);
    gt_map_clear(&state.sinks);
    gt_map_clear(&state.groups);
    for (rank_state *rank = state.ranks; rank < state.ranks + query->rank_count; rank++) {
        free(rank->threads);
        free(rank->operations);
        free(rank->streams);
        free(rank->gpus);
    }
    free(state.ranks);
    free(state.inboxes);
    return llround(fmin(state.end.moment.replayed_ns, (double)GT_NEVER));
}

int64_t gt_replay(const gt_query *query, gt_interval span, const gt_scenario *scenario)
{
    gt_graph graph = gt_graph_read(query, span, scenario);
    int64_t length_ns = gt_graph_sweep(&graph, NULL, true);
    gt_graph_free(&graph);
    return length_ns;
}
