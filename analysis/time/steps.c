#include "analysis/time/steps.h"

typedef enum { OTHER_CALL, KERNEL, COLLECTIVE } sort;

typedef struct {
    gt_beat beat;
    sort sort;
    const gt_rank_row *rank; /* that was counted last */
    int64_t on_rank, first_ns;
} candidate;

static void count(gt_map *names, const gt_rank_row *rank, const gt_span *event, uint32_t name,
                  bool on_gpu, sort of)
{
    candidate *one = gt_map_put(names, 2ULL * name + on_gpu);
    int64_t on_rank = one->rank == rank ? one->on_rank + 1 : 1;
    *one = (candidate){{name, on_gpu, gt_max(one->beat.count, on_rank)},
                       of,
                       rank,
                       on_rank,
                       one->rank ? one->first_ns : event->start_ns};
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

gt_beat gt_find_beat(const gt_query *query)
{
    gt_map names = count_names(query);
    GT_VECTOR(candidate) all = {0};
    for (int with_others = 0; with_others <= 1 && !all.count; with_others++) {
        size_t position = 0;
        for (const candidate *one; (one = gt_map_next(&names, &position));)
            if (one->beat.count >= GT_REPEATS && (with_others || one->sort != OTHER_CALL))
                gt_push(&all, *one);
    }
    gt_map_clear(&names);
    gt_sort(&all, by_count);
    gt_beat beat = {0};
    if (all.count) {
        const candidate *first = find_step_count(all.items, all.items + all.count), *best = first;
        const candidate *end = first + alike(first, all.items + all.count);
        for (const candidate *one = first; one < end; one++)
            if (one->sort != best->sort
                    ? one->sort > best->sort
                    : one->beat.count == best->beat.count && one->first_ns > best->first_ns)
                best = one;
        beat = best->beat;
    }
    free(all.items);
    return beat;
}

gt_steps gt_steps_of_beat(const gt_query *query, const gt_rank_row *rank, gt_beat beat,
                          int64_t first_ns)
{
    gt_steps steps = {0};
    gt_cursor rows =
        gt_cursor_over(query->timeline, beat.on_gpu ? GT_TIMELINE_WORK : GT_TIMELINE_CALLS,
                       beat.on_gpu ? rank->work : rank->calls);
    for (const gt_span *span; (span = gt_cursor_next(&rows));) {
        const gt_call_row *call = (const void *)span;
        if (beat.on_gpu ? ((const gt_work_row *)span)->name != beat.name
                        : call->name != beat.name || !is_step_call(call))
            continue;
        int64_t end_ns = span->start_ns + span->duration_ns;
        int64_t from_ns =
            steps.count ? steps.items[steps.count - 1].to_ns : gt_min(first_ns, span->start_ns);
        gt_push(&steps, (gt_interval){from_ns, gt_max(from_ns, end_ns)});
    }
    steps.count = 2 * (int64_t)steps.count < beat.count ? 0 : steps.count;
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
