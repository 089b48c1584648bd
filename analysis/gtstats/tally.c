#include "analysis/gtstats/tally.h"

#include "util/intern.h"
#include "util/parallel.h"
#include "util/progress.h"

#include <string.h>

/* Words. Each thread may have tallies that it adds to, but only a few are joined to. */
enum { MOST_HELD = 1 << 20, MOST_JOINED = 1 << 21 };
enum { VALUES_WORTH_A_THREAD = 1 << 15 };

static int by_key(const gt_key *a, const gt_key *b)
{
    int order = 0;
    for (size_t i = 0; i < GT_COUNT(a->numbers) && !order; i++)
        order = GT_ORDER(a->numbers[i], b->numbers[i]);
    for (size_t i = 0; i < GT_COUNT(a->texts) && !order; i++)
        order = strcmp(a->texts[i] ? a->texts[i] : "", b->texts[i] ? b->texts[i] : "");
    return order;
}

static uint64_t hash_of(const gt_key *key)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < GT_COUNT(key->numbers); i++)
        hash = gt_mix(hash, (uint64_t)key->numbers[i]);
    for (size_t i = 0; i < GT_COUNT(key->texts); i++) {
        const char *text = key->texts[i] ? key->texts[i] : "";
        hash = gt_mix(hash, gt_hash_text(text, strlen(text)));
    }
    return hash;
}

static gt_group *group_by_content(gt_tally *tally, const gt_key *key)
{
    uint64_t hash = hash_of(key);
    for (const size_t *known; (known = gt_map_get(&tally->by_content, hash)); hash++)
        if (by_key(&tally->groups.items[*known]->key, key) == 0)
            return tally->groups.items[*known];
    gt_group *group = gt_alloc(1, sizeof *group);
    *group = (gt_group){.key = *key, .number = tally->groups.count};
    *(size_t *)gt_map_put(&tally->by_content, hash) = group->number;
    gt_push(&tally->groups, group);
    return group;
}

gt_group *gt_tally_learn(gt_tally *tally, const gt_key *key, uint64_t hash)
{
    tally->by_address.value_size = sizeof(gt_alias);
    tally->by_content.value_size = sizeof(size_t);
    gt_group *group = group_by_content(tally, key);
    *(gt_alias *)gt_map_put(&tally->by_address, hash) = (gt_alias){*key, group};
    return group;
}

static void append(gt_value_words *to, const int64_t *words, size_t count)
{
    gt_reserve(to, to->count + count);
    memcpy(to->items + to->count, words, count * sizeof *words);
    to->count += count;
}

/* In one write, since there may be thousands of short series. */
static void spill(gt_tally *tally)
{
    const size_t word = sizeof(int64_t);
    gt_value_words all = {0};
    gt_reserve(&all, tally->held);
    for (size_t i = 0; i < tally->groups.count * GT_SERIES; i++) {
        gt_values *values = tally->groups.items[i / GT_SERIES]->series[i % GT_SERIES].values;
        if (!values || !values->held.count)
            continue;
        gt_push(&values->spilled,
                (gt_extent){tally->spool.size + all.count * word, values->held.count * word});
        append(&all, values->held.items, values->held.count);
        free(values->held.items);
        values->held = (gt_value_words){0};
    }
    gt_spool_add(&tally->spool, all.items, all.count * word);
    free(all.items);
    tally->held = 0;
}

static inline gt_values *values_of(gt_figures *figures)
{
    if (!figures->values)
        figures->values = gt_alloc(1, sizeof *figures->values);
    return figures->values;
}

static inline void note_held(gt_tally *tally, size_t words, size_t most)
{
    if ((tally->held += words) >= most)
        spill(tally);
}

static void add_to_sum(gt_figures *figures, int64_t count, int64_t total)
{
    figures->count += count;
    figures->total = gt_add_bytes(figures->total, total);
}

void gt_tally_add_times(gt_tally *tally, gt_group *group, size_t series, int64_t value,
                        int64_t times)
{
    int64_t total = 0;
    add_to_sum(&group->series[series], times,
               __builtin_mul_overflow(value, times, &total) ? GT_UNKNOWN : total);
    if (value < 0 || times <= 0)
        return;
    gt_values *values = values_of(&group->series[series]);
    size_t before = values->held.count;
    group->series[series].listed += times;
    gt_values_add(values, value, times);
    note_held(tally, values->held.count - before, MOST_HELD);
}

void gt_tally_add(gt_tally *tally, gt_group *group, size_t series, int64_t value)
{
    gt_tally_add_times(tally, group, series, value, 1);
}

void gt_tally_add_many(gt_tally *tally, gt_group *group, size_t series, int64_t count,
                       int64_t total)
{
    if (count == 1)
        gt_tally_add(tally, group, series, total);
    else
        add_to_sum(&group->series[series], count, total);
}

void gt_tally_add_call(gt_tally *tally, gt_group *group, const gt_call_row *call)
{
    gt_tally_add_many(tally, group, 0, call->is_fold ? (int64_t)(call->count & INT64_MAX >> 16) : 1,
                      gt_time_in_call(call, call->start_ns, gt_call_end(call)));
}

typedef struct {
    gt_tally *tally;
    gt_figures *figures;
} target;

static void take_words(void *context, const int64_t *words, size_t count)
{
    target *to = context;
    append(&values_of(to->figures)->held, words, count);
    note_held(to->tally, count, MOST_JOINED);
}

void gt_tally_join(gt_tally *tally, gt_tally *more)
{
    for (size_t i = 0; i < more->groups.count; i++) {
        const gt_group *from = more->groups.items[i];
        gt_group *to = gt_tally_group(tally, from->key);
        for (size_t s = 0; s < GT_COUNT(to->sums); s++)
            to->sums[s] = gt_add_bytes(to->sums[s], from->sums[s]);
        for (size_t s = 0; s < GT_SERIES; s++) {
            add_to_sum(&to->series[s], from->series[s].count, from->series[s].total);
            to->series[s].listed += from->series[s].listed;
            if (from->series[s].values)
                gt_values_read(from->series[s].values, &more->spool, take_words,
                               &(target){tally, &to->series[s]});
        }
    }
    tally->odd_rows += more->odd_rows;
    gt_tally_free(more);
}

static void drop_values(gt_figures *figures)
{
    if (figures->values)
        gt_values_free(figures->values);
    free(figures->values);
    figures->values = NULL;
}

typedef struct {
    gt_tally *tally;
    GT_VECTOR(gt_extent) shares; /* of the groups */
} finishing;

static void find_spreads(void *context, size_t item, void *result)
{
    (void)result;
    const finishing *job = context;
    gt_extent share = job->shares.items[item];
    for (size_t i = share.first; i < share.first + share.count; i++)
        for (size_t s = 0; s < GT_SERIES; s++) {
            gt_figures *figures = &job->tally->groups.items[i]->series[s];
            if (figures->values)
                figures->spread =
                    gt_values_spread(figures->values, &job->tally->spool, figures->listed);
            drop_values(figures);
        }
    gt_progress_add(0);
}

static int by_order_and_key(const void *left, const void *right, void *context)
{
    const gt_group *a = *(gt_group *const *)left, *b = *(gt_group *const *)right;
    gt_group_order *order = *(gt_group_order **)context;
    int result = order ? order(a, b) : 0;
    return result ? result : by_key(&a->key, &b->key);
}

void gt_tally_finish(gt_tally *tally, gt_group_order *order)
{
    finishing job = {.tally = tally};
    int64_t values = 0;
    for (size_t i = 0, first = 0; i < tally->groups.count; i++) {
        gt_figures *series = tally->groups.items[i]->series;
        tally->total = gt_add_bytes(tally->total, series->total);
        values += series->listed;
        if (values >= VALUES_WORTH_A_THREAD || i + 1 == tally->groups.count) {
            gt_push(&job.shares, (gt_extent){first, i + 1 - first});
            first = i + 1;
            values = 0;
        }
    }
    gt_parallel_run(&(gt_parallel){job.shares.count, find_spreads, .context = &job});
    free(job.shares.items);
    gt_spool_free(&tally->spool);
    if (tally->groups.count)
        qsort_r(tally->groups.items, tally->groups.count, sizeof(gt_group *), by_order_and_key,
                &order);
}

int gt_by_total(const gt_group *a, const gt_group *b)
{
    return GT_ORDER(b->series->total, a->series->total);
}

void gt_tally_free(gt_tally *tally)
{
    for (size_t i = 0; i < tally->groups.count; i++) {
        for (size_t s = 0; s < GT_SERIES; s++)
            drop_values(&tally->groups.items[i]->series[s]);
        free(tally->groups.items[i]);
    }
    free(tally->groups.items);
    gt_map_clear(&tally->by_address);
    gt_map_clear(&tally->by_content);
    gt_spool_free(&tally->spool);
    *tally = (gt_tally){0};
}

static bool has_all_values(const gt_figures *figures)
{
    return figures->count && figures->listed == figures->count;
}

gt_cell gt_total(const gt_figures *figures)
{
    return gt_number_if(figures->count && figures->total >= 0, figures->total);
}

gt_cell gt_average(const gt_figures *figures)
{
    return gt_real_if(gt_total(figures).is_known,
                      (double)figures->total / (double)gt_max(figures->count, 1));
}

gt_cell gt_median(const gt_figures *figures)
{
    return gt_real_if(has_all_values(figures), figures->spread.median);
}

gt_cell gt_least(const gt_figures *figures)
{
    return gt_number_if(has_all_values(figures), figures->spread.min);
}

gt_cell gt_most(const gt_figures *figures)
{
    return gt_number_if(has_all_values(figures), figures->spread.max);
}

/* Of no values at all it is 0, as Nsight Systems has it. */
gt_cell gt_deviation(const gt_figures *figures)
{
    return gt_real_if(figures->listed == figures->count, figures->spread.deviation);
}
