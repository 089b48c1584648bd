/* What each of a rank's lanes does, from one moment to the next. */
#include "analysis/blame/events.h"
#include "analysis/time/lookout.h"

#include <math.h>

/* An error of a second, which keeps sums far from overflowing. */
#define MOST_VARIANCE 1e12

typedef struct {
    gt_tape tape;
    int64_t time_ns;
} track;

typedef struct {
    uint32_t range, state, detail, number;
} known_deed;

typedef struct {
    const gt_events *events;
    const gt_query *query;
    const gt_rank_row *rank;
    gt_catalogue *own;
    gt_wait_reader *waits;
    gt_rank_events result;
    track arrivals[2], turns;
    bool *lanes; /* those that take part in any wait */
    gt_window window;
    uint32_t *deeds; /* the latest of each lane */
    known_deed known[256];
    gt_range_index *ranges;
    uint32_t gpu_lane;
} reader;

static void put(const reader *from, track *on, int64_t time_ns, uint64_t lane, uint64_t deed)
{
    gt_tape_put(&on->tape, gt_step_to(time_ns, on->time_ns), deed << from->result.lane_bits | lane);
    on->time_ns = time_ns;
}

static void end_track(reader *from, track *done)
{
    gt_tape_seal(&done->tape);
    if (done->tape.chunks.count)
        gt_push(&from->result.tracks, done->tape);
    *done = (track){.tape = {from->events->for_sweep}};
}

static void arrive(void *context, bool on_gpu, uint64_t lane, int64_t time_ns)
{
    reader *from = context;
    from->lanes[lane] = true;
    put(from, &from->arrivals[on_gpu], time_ns, lane, GT_DEED_ARRIVES);
}

static inline uint32_t number_of(reader *from, const gt_deed *deed)
{
    if (gt_deed_is_wait(*deed) || deed->state == GT_STATE_UNKNOWN)
        return gt_deed_is_wait(*deed) ? GT_DEED_WAITS : GT_DEED_UNKNOWN;
    known_deed *known =
        &from->known[(deed->range * 37 + deed->state * 101 + deed->detail) % GT_COUNT(from->known)];
    if (known->range != deed->range || known->state != deed->state ||
        known->detail != deed->detail || !known->number)
        *known = (known_deed){deed->range, deed->state, deed->detail,
                              gt_number_of_deed(from->own, *deed)};
    return known->number;
}

static inline void turn(reader *from, uint32_t lane, int64_t time_ns, uint32_t deed)
{
    if (deed != from->deeds[lane])
        put(from, &from->turns, time_ns, lane, deed);
    from->deeds[lane] = deed;
}

static void sight(reader *from, uint32_t lane, int64_t time_ns, gt_deed deed, gt_sightings seen)
{
    for (size_t i = 0; i < seen.count && gt_has_sites(deed.state); i++) {
        const gt_sighting *one = &seen.items[i];
        if (!one->site.kind)
            continue;
        gt_spot spot = {number_of(from, &deed), one->site, one->period_ns};
        put(from, &from->turns, time_ns, lane, GT_DEED_SIGHTED);
        gt_tape_put(&from->turns.tape, (uint64_t)one->ns,
                    (uint64_t)(int64_t)fmin(one->variance / GT_US / GT_US, MOST_VARIANCE));
        gt_tape_put(&from->turns.tape, gt_number_of_spot(from->own, spot), 0);
    }
}

typedef struct {
    uint32_t thread;
    gt_deed deed;
    gt_call_row fold; /* if it has pauses */
    int64_t entry_ns; /* into that, after its pauses */
} thread_deed;

static void look_at_threads(reader *from, gt_lookout *lookout, gt_interval time,
                            const thread_deed *threads, gt_watch *watches, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        watches[i].host_ns = gt_length(time);
        if (threads[i].deed.state != GT_CAUSE_HOST)
            watches[i].host_ns -= gt_time_in_call(&threads[i].fold, time.from_ns, time.to_ns);
    }
    gt_look(lookout, time, watches, count);
    for (size_t i = 0; i < count; i++) {
        gt_deed deed = threads[i].deed;
        sight(from, threads[i].thread, time.to_ns,
              watches[i].is_in_system ? deed : (gt_deed){deed.range, .state = GT_CAUSE_HOST},
              watches[i].seen);
    }
}

static void take_turns(reader *from, gt_interval time, thread_deed *threads, size_t count)
{
    int64_t next_ns = GT_NEVER;
    for (thread_deed *one = threads; one < threads + count; one++) {
        one->entry_ns = time.to_ns - gt_time_in_call(&one->fold, time.from_ns, time.to_ns);
        if (one->entry_ns <= time.from_ns) {
            turn(from, one->thread, time.from_ns, number_of(from, &one->deed));
            continue;
        }
        turn(from, one->thread, time.from_ns,
             number_of(from, &(gt_deed){one->deed.range, .state = GT_CAUSE_HOST}));
        number_of(from, &one->deed);
        next_ns = gt_min(next_ns, one->entry_ns);
    }
    for (int64_t now_ns; (now_ns = next_ns) < GT_NEVER;) {
        next_ns = GT_NEVER;
        for (const thread_deed *one = threads; one < threads + count; one++)
            if (one->entry_ns == now_ns)
                turn(from, one->thread, now_ns, number_of(from, &one->deed));
            else if (one->entry_ns > now_ns)
                next_ns = gt_min(next_ns, one->entry_ns);
    }
}

static void read_threads(reader *from)
{
    GT_VECTOR(thread_deed) threads = {0};
    for (uint32_t thread = 0; thread < from->rank->threads.count; thread++)
        if (from->lanes[thread])
            gt_push(&threads, (thread_deed){.thread = thread});
    gt_deeds *deeds = gt_deeds_open(from->query, from->rank, &from->window);
    gt_lookout *lookout = from->events->scope.has_sites && gt_rank_insight(from->query, from->rank)
                              ? gt_lookout_open(from->query, from->rank, &from->window)
                              : NULL;
    gt_watch *watches = gt_alloc(threads.count, sizeof *watches);
    gt_interval all = from->window.items[0];
    for (int64_t now_ns = all.from_ns, change_ns; threads.count && now_ns < all.to_ns;
         now_ns = change_ns) {
        change_ns = all.to_ns;
        for (thread_deed *one = threads.items; one < threads.items + threads.count; one++) {
            gt_activity doing;
            one->deed = gt_deed_at(deeds, one->thread, now_ns, &change_ns, &doing);
            if (lookout)
                gt_aim(lookout, &watches[one - threads.items], one->thread, doing);
            one->fold.pause_ns = 0;
            if (doing.call && doing.call->pause_ns > 0)
                one->fold = *doing.call;
        }
        take_turns(from, (gt_interval){now_ns, change_ns}, threads.items, threads.count);
        if (lookout)
            look_at_threads(from, lookout, (gt_interval){now_ns, change_ns}, threads.items, watches,
                            threads.count);
    }
    for (size_t i = 0; i < threads.count; i++) {
        turn(from, threads.items[i].thread, all.to_ns, GT_DEED_UNKNOWN);
        free(watches[i].seen.items);
    }
    end_track(from, &from->turns);
    gt_lookout_close(lookout);
    gt_deeds_close(deeds);
    free(watches);
    free(threads.items);
}

static void take_piece(void *context, const gt_piece *piece)
{
    reader *from = context;
    gt_deed deed = gt_deed_of_piece(piece, from->ranges);
    turn(from, from->gpu_lane, piece->from_ns, number_of(from, &deed));
    sight(from, from->gpu_lane, piece->to_ns, deed, piece->seen);
    if (piece->state == GT_GPU_AWAITS)
        gt_add_gpu_wait(from->waits, piece);
}

static void read_gpus(reader *from)
{
    gt_gpus gpus = gt_rank_gpus(from->query, from->rank);
    from->ranges = gt_range_index_open(from->query, from->rank);
    for (const gt_gpu *gpu = gpus.items; gpu < gpus.items + gpus.count; gpu++) {
        from->gpu_lane = (uint32_t)from->rank->threads.count + gpu->index;
        if (!from->lanes[from->gpu_lane])
            continue;
        gt_gpu_visitor visitor = {.piece = take_piece,
                                  .context = from,
                                  .leads = from->events->scope.has_sites ? GT_LEADS_OF_CODE
                                                                         : GT_LEADS_OF_NONE};
        gt_visit_gpu(from->query, from->rank, gpu, &from->window, &visitor);
        turn(from, from->gpu_lane, from->window.items[0].to_ns, GT_DEED_UNKNOWN);
        end_track(from, &from->turns);
    }
    gt_range_index_close(from->ranges);
    free(gpus.items);
}

gt_rank_events gt_read_turns(const gt_events *events, const gt_rank_row *rank, gt_wait_places any,
                             gt_catalogue *own)
{
    size_t count = rank->threads.count + rank->gpus.count;
    reader from = {events,
                   events->scope.query,
                   rank,
                   own,
                   gt_wait_reader_open(&events->scope, rank),
                   .lanes = gt_alloc(count, sizeof *from.lanes),
                   .deeds = gt_alloc(count, sizeof *from.deeds)};
    from.arrivals[0] = from.arrivals[1] = from.turns = (track){.tape = {events->for_sweep}};
    while (count > (size_t)1 << from.result.lane_bits)
        from.result.lane_bits++;
    for (size_t i = 0; i < count; i++)
        from.deeds[i] = GT_DEED_UNKNOWN;
    gt_read_waits(from.waits, arrive, &from);
    end_track(&from, &from.arrivals[0]);
    end_track(&from, &from.arrivals[1]);
    gt_window_add(&from.window, gt_first_time(rank), rank->end_ns);
    if (from.window.count && any.on_host)
        read_threads(&from);
    if (from.window.count && any.on_gpu)
        read_gpus(&from);
    from.result.waits = gt_wait_reader_close(from.waits);
    free(from.window.items);
    free(from.deeds);
    free(from.lanes);
    return from.result;
}
