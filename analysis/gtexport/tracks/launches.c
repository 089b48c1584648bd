#include "analysis/gtexport/tracks/launches.h"

typedef struct {
    int64_t start_ns; /* of the call */
    uint64_t correlation, number;
} launch;

struct gt_launches {
    const gt_events *events;
    gt_sorter *sorted;
    GT_VECTOR(launch) current; /* of the calls that start now, and have not been asked about */
    gt_arrows arrows;
};

static bool has_arrow(const gt_events *events, const gt_work_row *work)
{
    return work->call_duration_ns >= 0 && work->call_duration_ns < GT_NEVER / 4 &&
           work->call_start_ns >= 0 && work->call_start_ns < work->start_ns &&
           gt_event_counts(events->query, &events->window, work->call_start_ns,
                           work->call_duration_ns);
}

gt_launches *gt_launches_find(const gt_events *events)
{
    gt_launches *launches = gt_alloc(1, sizeof *launches);
    launches->events = events;
    launches->sorted = gt_sorter_create(sizeof(launch), 1, GT_SORTER_MEMORY);
    gt_cursor rows = gt_events_cursor(events, GT_TIMELINE_WORK, events->rank->work);
    for (const gt_work_row *work; (work = gt_cursor_next(&rows));)
        if (gt_event_counts(events->query, &events->window, work->start_ns, work->duration_ns) &&
            has_arrow(events, work))
            gt_sorter_add(launches->sorted,
                          &(launch){work->call_start_ns, work->correlation, rows.next - 1});
    gt_sorter_rewind(launches->sorted);
    return launches;
}

void gt_launches_free(gt_launches *launches)
{
    gt_sorter_free(launches->sorted);
    free(launches->current.items);
    free(launches->arrows.items);
    free(launches);
}

static void take_arrows(gt_launches *launches, const gt_call_row *call)
{
    for (const launch *next = gt_sorter_peek(launches->sorted);
         next && next->start_ns <= call->start_ns; next = gt_sorter_next(launches->sorted))
        gt_push(&launches->current, *next);
    size_t kept = 0;
    for (size_t i = 0; i < launches->current.count; i++) {
        launch next = launches->current.items[i];
        if (next.start_ns != call->start_ns)
            continue;
        if (next.correlation == call->correlation)
            gt_push(&launches->arrows, next.number);
        else
            launches->current.items[kept++] = next;
    }
    launches->current.count = kept;
}

const gt_arrows *gt_launches_at(gt_launches *launches, const gt_event *event)
{
    launches->arrows.count = 0;
    if (event->kind == GT_EVENT_CUDA)
        take_arrows(launches, &event->call);
    else if (gt_event_is_work(event) && has_arrow(launches->events, &event->work))
        gt_push(&launches->arrows, event->number);
    return &launches->arrows;
}
