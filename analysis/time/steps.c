#include "analysis/time/steps.h"

#include "analysis/each_rank.h"

enum { MOST_IN_STEP = 64, OTHERS_TRIED = 3 };

typedef enum { OTHER_CALL, KERNEL, COLLECTIVE } sort;

typedef struct {
    gt_beat beat;
    sort sort;
    int64_t first_ns;
    const gt_rank_row *fullest;
} candidate;

static uint64_t key_of(gt_beat beat)
{
    return 2ULL * beat.name + beat.on_gpu;
}

static inline void count(gt_map *names, const gt_rank_row *rank, int64_t start_ns, gt_beat beat,
                         sort of)
{
    candidate *one = gt_map_put(names, key_of(beat));
    if (!one->fullest)
        *one = (candidate){{beat.name, beat.on_gpu, 0, 1}, of, start_ns, rank};
    one->beat.count++;
    one->sort = of;
}

static bool is_step_call(const gt_call_row *call)
{
    return gt_cause_is_mpi(call->cause) && !call->is_fold;
}

gt_census gt_census_of(const gt_query *query, const gt_rank_row *rank)
{
    gt_map names = GT_MAP_OF(candidate);
    gt_cursor rows = gt_cursor_over(query->timeline, GT_TIMELINE_WORK, rank->work);
    for (const gt_work_row *work; (work = gt_cursor_next(&rows));)
        if (work->kind == GT_GPU_KERNEL || work->kind == GT_GPU_GRAPH)
            count(&names, rank, work->start_ns, (gt_beat){work->name, .on_gpu = true},
                  work->is_comm ? COLLECTIVE : KERNEL);
    rows = gt_cursor_over(query->timeline, GT_TIMELINE_CALLS, rank->calls);
    for (const gt_call_row *call; (call = gt_cursor_next(&rows));)
        if (is_step_call(call))
            count(&names, rank, call->start_ns, (gt_beat){.name = call->name},
                  call->role == GT_ROLE_COLLECTIVE ? COLLECTIVE : OTHER_CALL);
    return (gt_census){names};
}

void gt_census_add(gt_census *all, gt_census *of_rank)
{
    all->names.value_size = sizeof(candidate);
    size_t position = 0;
    for (const candidate *own; (own = gt_map_next(&of_rank->names, &position));) {
        candidate *one = gt_map_put(&all->names, key_of(own->beat));
        int64_t first_ns = one->fullest ? one->first_ns : own->first_ns;
        if (own->beat.count > one->beat.count)
            *one = *own;
        one->sort = own->sort;
        one->first_ns = first_ns;
    }
    gt_map_clear(&of_rank->names);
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

/* A beat that is put to the test on one rank, and each time that the rank has its name. */
typedef struct {
    gt_beat beat;
    const gt_rank_row *rank;
    gt_steps events;
    bool is_read;
} trial;

/* Of the first trial, and at the same time of all others that have its rank and table. */
static void read_events(const gt_query *query, trial *trials, size_t count)
{
    const gt_rank_row *rank = trials->rank;
    bool on_gpu = trials->beat.on_gpu;
    trial *alike[1 + OTHERS_TRIED];
    size_t wanted = 0;
    for (trial *one = trials; one < trials + count; one++)
        if (one->rank == rank && one->beat.on_gpu == on_gpu) {
            one->is_read = true;
            alike[wanted++] = one;
        }
    gt_cursor rows = gt_cursor_over(query->timeline, on_gpu ? GT_TIMELINE_WORK : GT_TIMELINE_CALLS,
                                    on_gpu ? rank->work : rank->calls);
    for (const gt_span *span; (span = gt_cursor_next(&rows));) {
        const gt_call_row *call = (const void *)span;
        uint32_t name = on_gpu ? ((const gt_work_row *)span)->name : call->name;
        for (size_t i = 0; i < wanted && (on_gpu || is_step_call(call)); i++)
            if (alike[i]->beat.name == name)
                gt_push(&alike[i]->events,
                        (gt_interval){span->start_ns, span->start_ns + span->duration_ns});
    }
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
    int64_t typical_ns = 2 * unlike < count - 1 ? gt_middle_of(lengths, count) : 0;
    free(lengths);
    return typical_ns * (int64_t)count;
}

/* Sets how many make a step, and returns the time that they fill. */
static int64_t try_beat(trial *one)
{
    int64_t time_ns = 0;
    for (size_t every = 1;
         every <= MOST_IN_STEP && one->events.count / every >= GT_REPEATS && !time_ns; every++) {
        time_ns = regular_time(&one->events, every);
        one->beat.every = (int64_t)every;
    }
    free(one->events.items);
    return time_ns;
}

static gt_beat try_beats(const gt_query *query, trial *trials, size_t count)
{
    gt_beat best = {0};
    int64_t best_ns = 0;
    for (size_t i = 0; i < count; i++) {
        if (!trials[i].is_read)
            read_events(query, trials + i, count - i);
        int64_t time_ns = try_beat(&trials[i]);
        if (!i || time_ns / 2 > best_ns) {
            best = trials[i].beat;
            best_ns = time_ns;
        }
    }
    return best_ns ? best : (gt_beat){0};
}

/* Set-up repeats calls too, so the likeliest has to be regular, and fill a fair part of the time
 * that any other does. Those that come most often are the others. */
gt_beat gt_choose_beat(const gt_query *query, gt_census *census)
{
    GT_VECTOR(candidate) all = {0}, telling = {0};
    size_t position = 0;
    for (const candidate *one; (one = gt_map_next(&census->names, &position));) {
        if (one->beat.count >= GT_REPEATS)
            gt_push(&all, *one);
        if (one->beat.count >= GT_REPEATS && one->sort != OTHER_CALL)
            gt_push(&telling, *one);
    }
    gt_map_clear(&census->names);
    gt_sort(&all, by_count);
    gt_sort(&telling, by_count);
    trial trials[1 + OTHERS_TRIED];
    size_t count = 0;
    if (all.count) {
        const candidate *first = telling.count ? telling.items : all.items;
        first = find_likeliest(first, first + (telling.count ? telling.count : all.count));
        trials[count++] = (trial){first->beat, .rank = first->fullest};
    }
    for (size_t i = all.count; i-- > 0 && i + OTHERS_TRIED >= all.count;)
        trials[count++] = (trial){all.items[i].beat, .rank = all.items[i].fullest};
    free(all.items);
    free(telling.items);
    return try_beats(query, trials, count);
}

typedef struct {
    const gt_query *query;
    gt_census all;
} counting;

static void count_rank(void *job, const gt_rank_row *rank, void *census)
{
    *(gt_census *)census = gt_census_of(((counting *)job)->query, rank);
}

static void take_census(void *job, const gt_rank_row *rank, void *census)
{
    (void)rank;
    gt_census_add(&((counting *)job)->all, census);
}

gt_beat gt_find_beat(const gt_query *query)
{
    counting job = {.query = query};
    gt_each_rank(query, &(gt_rank_job){"finding the steps", count_rank, take_census, &job,
                                       sizeof(gt_census), .has_all_ranks = true});
    return gt_choose_beat(query, &job.all);
}

/* A rank at the edge of a domain has fewer in a step. */
gt_steps gt_steps_of_beat(const gt_query *query, const gt_rank_row *rank, gt_beat beat,
                          int64_t first_ns)
{
    trial found = {beat, .rank = rank};
    read_events(query, &found, 1);
    gt_steps steps = found.events;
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

/* Hoare's selection. */
int64_t gt_middle_of(int64_t *values, size_t count)
{
    if (!count)
        return 0;
    const int64_t middle = ((int64_t)count - 1) / 2;
    for (int64_t low = 0, high = (int64_t)count - 1, round = 0; low < high; round++) {
        int64_t pivot =
            values[low + (int64_t)(gt_mix(0, (uint64_t)round) % (uint64_t)(high - low + 1))];
        int64_t left = low, right = high;
        while (left <= right) {
            while (values[left] < pivot)
                left++;
            while (values[right] > pivot)
                right--;
            if (left <= right) {
                int64_t swapped = values[left];
                values[left++] = values[right];
                values[right--] = swapped;
            }
        }
        low = right < middle ? left : low;
        high = middle < left ? right : high;
    }
    return values[middle];
}
