#include "analysis/blame/events.h"

#include "analysis/deal.h"
#include "analysis/each_rank.h"

#include <stdatomic.h>

static gt_catalogue create_catalogue(void)
{
    gt_catalogue catalogue = {.deed_numbers = GT_MAP_OF(uint32_t),
                              .spot_numbers = GT_MAP_OF(uint32_t)};
    while (catalogue.deeds.count < GT_FIXED_DEEDS)
        gt_push(&catalogue.deeds, (gt_deed){.state = GT_STATE_UNEXPLAINED});
    gt_push(&catalogue.spots, (gt_spot){0});
    return catalogue;
}

static void free_catalogue(gt_catalogue *catalogue)
{
    gt_map_clear(&catalogue->deed_numbers);
    gt_map_clear(&catalogue->spot_numbers);
    free(catalogue->deeds.items);
    free(catalogue->spots.items);
}

uint32_t gt_number_of_deed(gt_catalogue *catalogue, gt_deed deed)
{
    uint32_t *number = gt_map_put(&catalogue->deed_numbers, gt_deed_hash(deed));
    if (!*number) {
        *number = (uint32_t)catalogue->deeds.count;
        gt_push(&catalogue->deeds, deed);
    }
    return *number;
}

uint32_t gt_number_of_spot(gt_catalogue *catalogue, gt_spot spot)
{
    uint32_t *number =
        gt_map_put(&catalogue->spot_numbers, gt_mix(gt_line_hash(spot.site), spot.deed));
    if (!*number) {
        *number = (uint32_t)catalogue->spots.count;
        gt_push(&catalogue->spots, spot);
    }
    return *number;
}

typedef struct {
    gt_events *events;
    atomic_bool on_host, on_gpu; /* a wait has been found there */
} reader;

static void look_for_waits(void *context, const gt_rank_row *rank, void *result)
{
    (void)result;
    reader *from = context;
    gt_source *timeline = from->events->scope.query->timeline;
    gt_cursor rows = gt_cursor_over(timeline, GT_TIMELINE_CALLS, rank->calls);
    for (const gt_call_row *call; !from->on_host && (call = gt_cursor_next(&rows));)
        if (gt_cause_is_mpi(call->cause) && call->wait_ns > 0)
            from->on_host = true;
    gt_cursor_close(&rows);
    rows = gt_cursor_over(timeline, GT_TIMELINE_WORK, rank->work);
    for (const gt_work_row *work; !from->on_gpu && (work = gt_cursor_next(&rows));)
        if (work->is_comm && work->wait_ns > 0)
            from->on_gpu = true;
    gt_cursor_close(&rows);
}

static void read_rank(void *context, const gt_rank_row *rank, void *result)
{
    const reader *from = context;
    gt_catalogue *own = result;
    *own = create_catalogue();
    from->events->ranks[rank - from->events->scope.query->ranks] =
        gt_read_turns(from->events, rank, (gt_wait_places){from->on_host, from->on_gpu}, own);
}

/* In order of rank, so that no number depends on which thread was faster. */
static void renumber(void *context, const gt_rank_row *rank, void *result)
{
    gt_events *events = ((reader *)context)->events;
    gt_rank_events *to = &events->ranks[rank - events->scope.query->ranks];
    gt_catalogue *own = result;
    to->deeds = gt_alloc(own->deeds.count, sizeof *to->deeds);
    for (uint32_t i = 0; i < own->deeds.count; i++)
        to->deeds[i] =
            i < GT_FIXED_DEEDS ? i : gt_number_of_deed(&events->all, own->deeds.items[i]);
    to->spots = gt_alloc(own->spots.count, sizeof *to->spots);
    for (size_t i = 1; i < own->spots.count; i++) {
        gt_spot spot = own->spots.items[i];
        spot.deed = to->deeds[spot.deed];
        to->spots[i] = gt_number_of_spot(&events->all, spot);
    }
    events->wait_count += to->waits.count;
    free_catalogue(own);
}

typedef struct {
    const gt_query *query;
    gt_dealer *dealer;
} meeting_dealer;

static void deal_meeting(void *context, const gt_group *group)
{
    const meeting_dealer *to = context;
    const gt_collective_row *first = group->members.items, *end = first + group->members.count;
    int64_t last_ns = -GT_NEVER;
    size_t count = 0;
    for (const gt_collective_row *row = first; row < end; row++) {
        last_ns = gt_max(last_ns, row->start_ns);
        count += row->synchronises != 0;
    }
    for (const gt_collective_row *row = first; row < end; row++) {
        const gt_rank_row *rank = gt_query_find_rank(to->query, row->rank);
        if (rank && row->synchronises)
            gt_deal(to->dealer,
                    &(gt_card){last_ns,
                               .values = {[GT_MEETING_GROUP] = (int64_t)group->number,
                                          [GT_MEETING_COMM] = (int64_t)row->comm,
                                          [GT_MEETING_IS_OF_ALL] = count == to->query->rank_count},
                               rank - to->query->ranks});
    }
}

static void deal_meetings(void *context, size_t part, gt_dealer *dealer)
{
    const gt_query *query = ((const gt_events *)context)->scope.query;
    gt_visit_groups(query, part, deal_meeting, &(meeting_dealer){query, dealer});
}

static void add_stretch(gt_blame_scope *scope, gt_interval stretch)
{
    if (gt_find_stretch(scope, stretch) == scope->stretch_count)
        scope->stretches[scope->stretch_count++] = stretch;
}

gt_events gt_events_read(const gt_query *query, const gt_interval *stretches, size_t count,
                         bool wants_sites)
{
    gt_events events = {{query, .shelf = gt_shelf_create(2 * query->rank_count)},
                        create_catalogue(),
                        GT_NEVER,
                        .ranks = gt_alloc(query->rank_count, sizeof *events.ranks),
                        .for_sweep = gt_shelf_create(2 * query->rank_count)};
    for (size_t i = 0; i < count; i++)
        add_stretch(&events.scope, stretches[i]);
    for (const gt_rank_row *rank = query->ranks; rank < query->ranks + query->rank_count; rank++) {
        events.scope.has_sites |= wants_sites && gt_rank_insight(query, rank);
        events.start_ns = gt_min(events.start_ns, gt_first_time(rank));
    }
    reader from = {&events, false, false};
    gt_each_rank(query, &(gt_rank_job){"looking for waits", look_for_waits, .context = &from,
                                       .has_all_ranks = true});
    if (!from.on_host && !from.on_gpu)
        return events;
    gt_each_rank(query, &(gt_rank_job){"reading what the ranks did", read_rank, renumber, &from,
                                       sizeof(gt_catalogue), .has_all_ranks = true});
    events.meetings = gt_deal_out(query, events.for_sweep,
                                  &(gt_dealing){"reading collectives",
                                                gt_table_parts(query, GT_TIMELINE_COLLECTIVES),
                                                deal_meetings, &events});
    return events;
}

void gt_events_drop_turns(gt_events *events)
{
    const gt_query *query = events->scope.query;
    for (gt_rank_events *rank = events->ranks; rank < events->ranks + query->rank_count; rank++) {
        gt_tapes_free(rank->tracks.items, rank->tracks.count);
        free(rank->deeds);
        free(rank->spots);
    }
    gt_tapes_free(events->meetings, query->rank_count);
    gt_shelf_free(events->for_sweep);
}

void gt_events_free(gt_events *events)
{
    for (size_t i = 0; i < events->scope.query->rank_count; i++)
        gt_wait_tapes_free(&events->ranks[i].waits);
    free(events->ranks);
    free_catalogue(&events->all);
    gt_shelf_free(events->scope.shelf);
}
