#include "analysis/time/steps.h"

enum { MOST_IN_STEP = 64, OTHERS_TRIED = 3 };

typedef enum { OTHER_CALL, KERNEL, COLLECTIVE } sort;

typedef struct {
    gt_beat beat;
    sort sort;
    const gt_rank_row *rank; /* that was counted last */
    int64_t on_rank, first_ns;
    const gt_rank_row *fullest;
} candidate;

static void count(gt_map *names, const gt_rank_row *rank, const gt_span *event, uint32_t name,
                  bool on_gpu, sort of)
{
    candidate *one = gt_map_put(names, 2ULL * name + on_gpu);
    int64_t on_rank = one->rank == rank ? one->on_rank + 1 : 1;
    *one = (candidate){{name, on_gpu, gt_max(one->beat.count, on_rank), 1},
                       of,
                       rank,
                       on_rank,
                       one->rank ? one->first_ns : event->start_ns,
                       on_rank > one->beat.count ? rank : one->fullest};
}

static bool is_step_call(const gt_call_row *call)
{
    return gt_cause_is_mpi(call->cause) && !call->is_fold;
}

static gt_map count_names(const gt_query *query)
{
    gt_map names = GT_MAP_OF(candidate);
    for (const gt_rank_row *rank = query->ranks; rank < query->ranks + query->rank_count; rank++) {
        gt_cursor rows = gt_cursor_over(query->timeline, GT_TIMELINE_WORK, rank->work);
        for (const gt_work_row *work; (work = gt_cursor_next(&rows));)
            if (work->kind == GT_GPU_KERNEL || work->kind == GT_GPU_GRAPH)
                count(&names, rank, (const gt_span *)work, work->name, true,
                      work->is_comm ? COLLECTIVE : KERNEL);
        rows = gt_cursor_over(query->timeline, GT_TIMELINE_CALLS, rank->calls);
        for (const gt_call_row *call; (call = gt_cursor_next(&rows));)
            if (is_step_call(call))
                count(&names, rank, (const gt_span *)call, call->name, false,
                      call->role == GT_ROLE_COLLECTIVE ? COLLECTIVE : OTHER_CALL);
    }
    return names;
}

static int by_count(const void *left, const void *right)
{
    const candidate *a = left, *b = right;
    return a->beat.count != b->beat.count ? GT_ORDER(a->beat.count, b->beat.count)
                                          : GT_ORDER(a->beat.name, b->beat.name);
}

/* How many from `first` on come about as often as it does: set-up adds a few. */
static size_t alike(const candidate *first, const candidate *end)
{
    const candidate *next = first;
    while (next < end && next->beat.count <= first->beat.count + first->beat.count / 16 + 2)
        next++;
    return (size_t)(next - first);
}

/* Much comes once in a step, and some things several times. So this is the lowest count that many
 * names share; one name alone may be a checkpoint's. If each has its own count, the first
 * collective's or else the lowest. */
static const candidate *find_step_count(const candidate *all, const candidate *end)
{
    size_t most = 0;
    for (const candidate *one = all; one < end; one += alike(one, end))
        most = alike(one, end) > most ? alike(one, end) : most;
    for (const candidate *one = all; one < end; one += alike(one, end))
        if (most > 1 ? alike(one, end) > 1 && 4 * alike(one, end) >= most : one->sort == COLLECTIVE)
            return one;
    return all;
}

/* Among those that come once in a step, a collective, or else what comes last. */
static const candidate *find_likeliest(const candidate *all, const candidate *end)
{
    const candidate *first = find_step_count(all, end), *best = first;
    for (const candidate *one = first, *last = first + alike(first, end); one < last; one++)
        if (one->sort != best->sort
                ? one->sort > best->sort
                : one->beat.count == best->beat.count && one->first_ns > best->first_ns)
            best = one;
    return best;
}

/* Each time that the rank has the beat's name. */
static gt_steps read_events(const gt_query *query, const gt_rank_row *rank, gt_beat beat)
{
    gt_steps events = {0};
    gt_cursor rows =
        gt_cursor_over(query->timeline, beat.on_gpu ? GT_TIMELINE_WORK : GT_TIMELINE_CALLS,
                       beat.on_gpu ? rank->work : rank->calls);
    for (const gt_span *span; (span = gt_cursor_next(&rows));) {
        const gt_call_row *call = (const void *)span;
        if (beat.on_gpu ? ((const gt_work_row *)span)->name == beat.name
                        : call->name == beat.name && is_step_call(call))
            gt_push(&events, (gt_interval){span->start_ns, span->start_ns + span->duration_ns});
    }
    return events;
}

/* The time that typical steps of `every` events would fill; 0 unless most are like the next. */
static int64_t regular_time(const gt_steps *events, size_t every)
{
    enum { UNLIKE = 4 };
    size_t count = events->count / every - 1, unlike = 0;
    int64_t *lengths = gt_alloc(count, sizeof *lengths);
    for (size_t i = 0; i < count; i++) {
        lengths[i] =
            events->items[(i + 2) * every - 1].to_ns - events->items[(i + 1) * every - 1].to_ns;
        unlike +=
            i && (lengths[i] / UNLIKE > lengths[i - 1] || lengths[i - 1] / UNLIKE > lengths[i]);
    }
    int64_t typical_ns = gt_middle_of(lengths, count);
    free(lengths);
    return 2 * unlike < count - 1 ? typical_ns * (int64_t)count : 0;
}

/* Sets how many make a step, and returns the time that they fill. */
static int64_t try_beat(const gt_query *query, const candidate *one, gt_beat *beat)
{
    gt_steps events = read_events(query, one->fullest, one->beat);
    int64_t time_ns = 0;
    *beat = one->beat;
    for (size_t every = 1; every <= MOST_IN_STEP && events.count / every >= GT_REPEATS && !time_ns;
         every++) {
        time_ns = regular_time(&events, every);
        beat->every = (int64_t)every;
    }
    free(events.items);
    return time_ns;
}

/* Set-up repeats calls too, so the likeliest has to be regular, and fill a fair part of the time
 * that any other does. Those that come most often are the others. */
gt_beat gt_find_beat(const gt_query *query)
{
    gt_map names = count_names(query);
    GT_VECTOR(candidate) all = {0}, telling = {0};
    size_t position = 0;
    for (const candidate *one; (one = gt_map_next(&names, &position));) {
        if (one->beat.count >= GT_REPEATS)
            gt_push(&all, *one);
        if (one->beat.count >= GT_REPEATS && one->sort != OTHER_CALL)
            gt_push(&telling, *one);
    }
    gt_map_clear(&names);
    gt_sort(&all, by_count);
    gt_sort(&telling, by_count);
    gt_beat best = {0}, other;
    int64_t best_ns = 0;
    if (all.count) {
        const candidate *first = telling.count ? telling.items : all.items;
        best_ns = try_beat(
            query, find_likeliest(first, first + (telling.count ? telling.count : all.count)),
            &best);
    }
    for (size_t i = all.count; i-- > 0 && i + OTHERS_TRIED >= all.count;) {
        int64_t time_ns = try_beat(query, &all.items[i], &other);
        best = time_ns / 2 > best_ns ? other : best;
        best_ns = time_ns / 2 > best_ns ? time_ns : best_ns;
    }
    free(all.items);
    free(telling.items);
    return best_ns ? best : (gt_beat){0};
}

/* A rank at the edge of a domain has fewer in a step. */
gt_steps gt_steps_of_beat(const gt_query *query, const gt_rank_row *rank, gt_beat beat,
                          int64_t first_ns)
{
    gt_steps steps = read_events(query, rank, beat);
    int64_t all = beat.count / beat.every, count = (int64_t)steps.count;
    int64_t every = gt_clamp((count + all / 2) / all, 1, beat.every);
    steps.count = 2 * count < all ? 0 : (size_t)(count / every);
    for (size_t i = 0; i < steps.count; i++) {
        int64_t from_ns = i ? steps.items[i - 1].to_ns : gt_min(first_ns, steps.items[0].from_ns);
        steps.items[i] =
            (gt_interval){from_ns, gt_max(from_ns, steps.items[(i + 1) * (size_t)every - 1].to_ns)};
    }
    return steps;
}

gt_steps gt_steps_of_range(const gt_query *query, const gt_rank_row *rank, uint32_t name)
{
    gt_steps steps = {0};
    gt_cursor rows = gt_cursor_over(query->timeline, GT_TIMELINE_RANGES, rank->ranges);
    for (const gt_range_row *range; (range = gt_cursor_next(&rows));) {
        gt_interval *last = steps.count ? &steps.items[steps.count - 1] : NULL;
        gt_interval time = {range->start_ns, range->start_ns + range->duration_ns};
        if (!gt_range_is_named(range, name) || range->ending == GT_ENDED_NEVER)
            continue;
        if (last && time.from_ns < last->to_ns)
            last->to_ns = gt_max(last->to_ns, time.to_ns);
        else
            gt_push(&steps, time);
    }
    return steps;
}

static int by_value(const void *a, const void *b)
{
    return GT_ORDER(*(const int64_t *)a, *(const int64_t *)b);
}

int64_t gt_middle_of(int64_t *values, size_t count)
{
    if (!count)
        return 0;
    qsort(values, count, sizeof *values, by_value);
    return values[(count - 1) / 2];
}
