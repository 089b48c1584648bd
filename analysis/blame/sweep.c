/* A rank is brought up to date only when it waits or is waited for, so only the waits are put in
 * order across the ranks. */
#include "analysis/blame/sweep.h"

#include "analysis/blame/clues.h"
#include "analysis/deal.h"
#include "util/prefetch.h"
#include "util/progress.h"
#include "util/race.h"

enum { QUEUED_WAITS = 1 << 14 };

typedef struct {
    int64_t since_ns;
    uint32_t deed;
} lane_state;

/* With its next turn. */
typedef struct {
    gt_reel reel;
    int64_t time_ns;
    uint64_t turn;
} track;

typedef struct {
    gt_history history;
    const uint32_t *deeds, *spots;
    unsigned lane_bits;
    lane_state *lanes;
    GT_VECTOR(uint32_t) used; /* the lanes that have had a turn */
    GT_VECTOR(track) tracks;  /* those that have not ended */
    int64_t now_ns;
    int32_t number;
    uint32_t thread_count;
    uint32_t arriving[2]; /* the thread, and the GPU, that last began to communicate */
    size_t open_wait;     /* its place in the batch, plus 1, until it is settled */
    gt_hand meetings;
    gt_reel *charges; /* NULL without sites */
} rank_state;

typedef struct {
    gt_reel reel;
    gt_wait next;
} wait_source;

typedef struct {
    const gt_events *events;
    /* Nearly always, nothing from before a meeting of all ranks is asked for again, and carrying
     * it along would take most of the time. If it is, the sweep has to begin anew. */
    bool forgets, misses_past;
    gt_excess excess;
    gt_clues *clues[GT_MOST_STRETCHES]; /* NULL without sites */
    rank_state *ranks;
    wait_source *sources;
    gt_race next_waits;
    GT_VECTOR(gt_wait) queue; /* of whole instants */
    struct {
        const gt_wait *items;
        size_t count;
    } batch; /* those of them that end now */
    GT_VECTOR(size_t) chain;
    gt_tape *parts;
} sweep;

/* In a history, communicators count down from the top, and ranks up from 0. */
#define ANY_COLLECTIVE UINT64_MAX

static uint64_t partner_in(int64_t comm)
{
    return ANY_COLLECTIVE - 1 - (uint64_t)comm;
}

static inline void catch_up_lane(rank_state *rank, uint32_t index, int64_t now_ns)
{
    lane_state *lane = &rank->lanes[index];
    gt_history_add(&rank->history, (gt_share){index, lane->deed, now_ns - lane->since_ns});
    lane->since_ns = gt_max(lane->since_ns, now_ns);
}

static void take_sighting(rank_state *rank, uint32_t lane, gt_reel *reel)
{
    gt_pair seen = gt_reel_get(reel);
    uint32_t spot = rank->spots[gt_reel_get(reel).a];
    gt_history_sight(&rank->history, (gt_share){lane, 2 * spot, (int64_t)seen.a});
    gt_history_sight(&rank->history, (gt_share){lane, 2 * spot + 1, (int64_t)seen.b});
}

static inline void take_turn(const sweep *state, rank_state *rank, track *on)
{
    uint32_t deed = (uint32_t)(on->turn >> rank->lane_bits);
    uint32_t index = (uint32_t)(on->turn ^ (uint64_t)deed << rank->lane_bits);
    lane_state *lane = &rank->lanes[index];
    if (deed == GT_DEED_ARRIVES) {
        rank->arriving[index >= rank->thread_count] = index;
    } else if (deed == GT_DEED_SIGHTED) {
        take_sighting(rank, index, &on->reel);
    } else {
        if (lane->since_ns == GT_NEVER) {
            *lane = (lane_state){state->events->start_ns, GT_DEED_UNKNOWN};
            gt_push(&rank->used, index);
        }
        catch_up_lane(rank, index, on->time_ns);
        lane->deed = rank->deeds[deed];
    }
}

static inline bool fetch_turn(track *on)
{
    if (!gt_reel_has_more(&on->reel))
        return false;
    gt_pair next = gt_reel_get(&on->reel);
    on->time_ns = gt_step_from(on->time_ns, next.a);
    on->turn = next.b;
    return true;
}

static void go_on_to(const sweep *state, rank_state *rank, int64_t now_ns)
{
    if (rank->now_ns == now_ns)
        return;
    while (rank->tracks.count) {
        track *first = rank->tracks.items, *end = first + rank->tracks.count;
        for (track *other = first + 1; other < end; other++)
            first = other->time_ns < first->time_ns ? other : first;
        if (first->time_ns > now_ns)
            break;
        int64_t until_ns = rank->tracks.count > 1 ? first->time_ns : now_ns;
        bool has_more = true;
        for (; has_more && first->time_ns <= until_ns; has_more = fetch_turn(first))
            take_turn(state, rank, first);
        if (!has_more) {
            memmove(first, first + 1, (size_t)(end - first - 1) * sizeof *first);
            rank->tracks.count--;
        }
    }
    rank->now_ns = now_ns;
    for (size_t i = 0; i < rank->used.count; i++)
        catch_up_lane(rank, rank->used.items[i], now_ns);
}

static rank_state *go_to_meetings(const sweep *state, uint32_t place, int64_t before_ns)
{
    rank_state *rank = &state->ranks[place];
    for (const gt_card *next = &rank->meetings.card; next->time_ns < before_ns;
         gt_hand_next(&rank->meetings)) {
        go_on_to(state, rank, next->time_ns);
        if (state->forgets && next->values[GT_MEETING_IS_OF_ALL])
            gt_history_forget(&rank->history);
        gt_history_meet(&rank->history, next->time_ns, (uint64_t)next->values[GT_MEETING_GROUP],
                        partner_in(next->values[GT_MEETING_COMM]));
    }
    return rank;
}

/* The meetings of this instant follow its waits. */
static rank_state *catch_up(const sweep *state, uint32_t place, int64_t now_ns)
{
    rank_state *rank = go_to_meetings(state, place, now_ns);
    go_on_to(state, rank, now_ns);
    return rank;
}

GT_PREFETCHES void prefetch_parts(const rank_state *rank)
{
    gt_prefetch(rank->lanes, 1);
    gt_prefetch(rank->used.items, 1);
    gt_prefetch(rank->tracks.items, sizeof(track) + 1);
    gt_prefetch(rank->deeds, 2 * (size_t)GT_CACHE_LINE);
    gt_prefetch(rank->history.items, 4 * sizeof(gt_stretch));
    gt_prefetch(rank->meetings.reel.at, 1);
}

GT_PREFETCHES void prefetch_contents(const rank_state *rank)
{
    const gt_history *history = &rank->history;
    gt_prefetch(rank->tracks.count ? rank->tracks.items->reel.at : NULL, 4 * (size_t)GT_CACHE_LINE);
    for (size_t i = history->made < 4 ? 1 : history->count - 1; i < history->count; i++)
        gt_prefetch(history->items[i].done.shares.items, 6 * (size_t)GT_CACHE_LINE);
}

/* Thousands of ranks do not fit the caches, and fetching them would take half of the time. */
GT_PREFETCHES void look_ahead(const sweep *state, const gt_wait *wait)
{
    if (state->queue.items + state->queue.count - wait <= 3 ||
        state->next_waits.width <= GT_RANKS_IN_CACHE)
        return;
    gt_prefetch(&state->ranks[wait[3].rank], sizeof(rank_state));
    gt_prefetch(&state->ranks[wait[3].late], sizeof(rank_state));
    gt_prefetch(&state->parts[wait[3].rank], 1);
    prefetch_parts(&state->ranks[wait[2].rank]);
    prefetch_parts(&state->ranks[wait[2].late]);
    gt_prefetch(state->parts[wait[2].rank].at, 2 * (size_t)GT_CACHE_LINE);
    prefetch_contents(&state->ranks[wait[1].rank]);
    prefetch_contents(&state->ranks[wait[1].late]);
}

static void settle(sweep *state, const gt_wait *wait)
{
    look_ahead(state, wait);
    gt_excess *excess = &state->excess;
    rank_state *waiter = catch_up(state, wait->rank, wait->time_ns);
    rank_state *late = catch_up(state, wait->late, wait->time_ns);
    gt_party waiting = {&waiter->history, wait->lane, waiter->number};
    gt_party awaited = {&late->history, late->arriving[wait->lane >= waiter->thread_count],
                        late->number};
    gt_excess_split(excess, wait, waiting, awaited);
    state->misses_past |=
        !excess->waiter_first && (waiter->history.has_forgotten || late->history.has_forgotten);
    for (size_t i = 0; waiter->charges && wait->counts_in >> i; i++)
        if (wait->counts_in >> i & 1)
            gt_clues_add(state->clues[i], excess, wait, gt_next_charge(&waiter->charges[i]),
                         waiting, awaited);
    gt_tape *parts = &state->parts[wait->rank];
    for (size_t i = 0; i < excess->parts.count; i++) {
        gt_share part = excess->parts.items[i];
        gt_history_add(&waiter->history, part);
        if (wait->counts_in && part.ns)
            gt_tape_put(parts, 2ULL * part.id + (i < excess->own_parts), (uint64_t)part.ns);
    }
    if (wait->counts_in)
        gt_tape_put(parts, 0, 0);
}

static void fetch_wait(const sweep *state, size_t place)
{
    wait_source *source = &state->sources[place];
    bool has_more = gt_next_wait(&source->reel, &source->next);
    gt_race_set(&state->next_waits, place, has_more ? source->next.time_ns : GT_RACE_OVER);
}

static bool fill_queue(sweep *state)
{
    state->queue.count = 0;
    for (gt_race_entry next; (next = gt_race_leader(&state->next_waits)).key != GT_RACE_OVER;) {
        if (state->queue.count >= QUEUED_WAITS &&
            state->queue.items[state->queue.count - 1].time_ns != next.key)
            break;
        gt_push(&state->queue, state->sources[next.runner].next);
        fetch_wait(state, next.runner);
    }
    return state->queue.count > 0;
}

/* A late rank whose own wait ends in the same instant is settled first. */
static void settle_batch(sweep *state)
{
    for (size_t i = 0; i < state->batch.count; i++)
        if (state->ranks[state->batch.items[i].rank].open_wait != i + 1)
            settle(state, &state->batch.items[i]);
    for (size_t i = 0; i < state->batch.count; i++) {
        for (rank_state *rank = &state->ranks[state->batch.items[i].rank]; rank->open_wait;) {
            size_t open = rank->open_wait - 1;
            gt_push(&state->chain, open);
            rank->open_wait = 0;
            rank = &state->ranks[state->batch.items[open].late];
        }
        while (state->chain.count)
            settle(state, &state->batch.items[state->chain.items[--state->chain.count]]);
    }
}

/* All who wait for one rank at one instant have met each other too. */
static void meet_after(const sweep *state, const gt_wait *wait)
{
    gt_history *waiter = &go_to_meetings(state, wait->rank, wait->time_ns + 1)->history,
               *late = &go_to_meetings(state, wait->late, wait->time_ns + 1)->history;
    size_t in_waiter = 0, in_late = 0;
    gt_history_common(waiter, late, wait->time_ns, &in_waiter, &in_late);
    if (in_waiter && waiter->items[in_waiter].since_ns == wait->time_ns)
        return;
    uint64_t meeting = gt_mix((uint64_t)wait->time_ns, wait->late);
    gt_history_meet(waiter, wait->time_ns, meeting,
                    wait->is_collective ? ANY_COLLECTIVE : wait->late);
    gt_history_meet(late, wait->time_ns, meeting,
                    wait->is_collective ? ANY_COLLECTIVE : wait->rank);
}

static void settle_queue(sweep *state)
{
    const gt_wait *next = state->queue.items, *end = next + state->queue.count;
    while (next < end) {
        state->batch.items = next;
        for (state->batch.count = 0; next < end && next->time_ns == state->batch.items->time_ns;
             next++)
            state->ranks[next->rank].open_wait = ++state->batch.count;
        settle_batch(state);
        for (size_t i = 0; i < state->batch.count; i++)
            meet_after(state, &state->batch.items[i]);
    }
}

static void begin_rank(sweep *state, size_t place)
{
    const gt_events *events = state->events;
    const gt_rank_row *row = &events->scope.query->ranks[place];
    const gt_rank_events *own = &events->ranks[place];
    size_t count = row->threads.count + row->gpus.count;
    rank_state *rank = &state->ranks[place];
    *rank = (rank_state){gt_history_create(),
                         own->deeds,
                         own->spots,
                         own->lane_bits,
                         gt_alloc(count, sizeof *rank->lanes),
                         .now_ns = -GT_NEVER,
                         row->rank,
                         (uint32_t)row->threads.count,
                         {0, (uint32_t)row->threads.count},
                         .meetings.reel = {&events->meetings[place]}};
    state->sources[place] =
        (wait_source){.reel = {&own->waits.waits}, .next.rank = (uint32_t)place};
    while (count)
        rank->lanes[--count].since_ns = GT_NEVER;
    for (size_t i = 0; i < own->tracks.count; i++) {
        gt_push(&rank->tracks, (track){.reel = {&own->tracks.items[i]}});
        fetch_turn(&rank->tracks.items[i]);
    }
    if (events->scope.has_sites)
        rank->charges = gt_alloc(GT_MOST_STRETCHES, sizeof *rank->charges);
    for (size_t i = 0; rank->charges && i < GT_MOST_STRETCHES; i++)
        rank->charges[i].tape = &own->waits.charges[i];
    state->parts[place].shelf = events->scope.shelf;
    gt_hand_next(&rank->meetings);
    fetch_wait(state, place);
}

static void end_rank(rank_state *rank)
{
    for (size_t i = 0; i < rank->tracks.count; i++)
        gt_reel_close(&rank->tracks.items[i].reel);
    for (size_t i = 0; rank->charges && i < GT_MOST_STRETCHES; i++)
        gt_reel_close(&rank->charges[i]);
    gt_reel_close(&rank->meetings.reel);
    gt_history_free(&rank->history);
    free(rank->lanes);
    free(rank->used.items);
    free(rank->tracks.items);
    free(rank->charges);
}

static void run(sweep *state)
{
    size_t rank_count = state->events->scope.query->rank_count;
    state->ranks = gt_alloc(rank_count, sizeof *state->ranks);
    state->sources = gt_alloc(rank_count, sizeof *state->sources);
    state->next_waits = gt_race_create(rank_count);
    for (size_t i = 0; i < rank_count; i++)
        begin_rank(state, i);
    gt_progress_begin("tracing waits to their causes", state->events->wait_count);
    while (!state->misses_past && fill_queue(state)) {
        settle_queue(state);
        gt_progress_add(state->queue.count);
    }
    gt_progress_end();
    for (size_t i = 0; i < rank_count; i++) {
        end_rank(&state->ranks[i]);
        gt_reel_close(&state->sources[i].reel);
        gt_tape_seal(&state->parts[i]);
    }
    free(state->ranks);
    free(state->next_waits.entries);
    free(state->sources);
    free(state->queue.items);
    free(state->chain.items);
}

static bool try_sweep(const gt_events *events, bool forgets, gt_splits *splits)
{
    const gt_blame_scope *scope = &events->scope;
    sweep state = {events, forgets, .excess = gt_excess_create(events),
                   .parts = gt_alloc(scope->query->rank_count, sizeof *state.parts)};
    for (size_t i = 0; i < scope->stretch_count && scope->has_sites; i++)
        state.clues[i] = gt_clues_create(events, i);
    if (events->wait_count)
        run(&state);
    *splits = (gt_splits){state.excess.roots.items, .parts = state.parts};
    for (size_t i = 0; i < scope->stretch_count && scope->has_sites; i++)
        splits->sites[i] = gt_clues_judge(state.clues[i]);
    state.excess.roots.items = NULL;
    gt_excess_free(&state.excess);
    return !state.misses_past;
}

gt_splits gt_sweep(const gt_events *events)
{
    gt_splits splits;
    if (!try_sweep(events, true, &splits)) {
        gt_splits_free(&splits, events->scope.query);
        try_sweep(events, false, &splits);
    }
    return splits;
}

void gt_splits_free(gt_splits *splits, const gt_query *query)
{
    gt_tapes_free(splits->parts, query->rank_count);
    for (size_t i = 0; i < GT_MOST_STRETCHES; i++)
        gt_site_splits_free(&splits->sites[i]);
    free(splits->roots);
}
