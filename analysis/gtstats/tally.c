#include "analysis/gtstats/tally.h"

#include "util/intern.h"
#include "util/sorter.h"

#include <math.h>
#include <string.h>

typedef struct {
    int64_t slot; /* its group's number * GT_SERIES + its series */
    int64_t value, times;
} sample;

/* A key as it was given, which spares reading long names again. */
typedef struct {
    gt_key key;
    gt_group *group;
} alias;

static int by_key(const gt_key *a, const gt_key *b)
{
    int order = 0;
    for (size_t i = 0; i < GT_COUNT(a->numbers) && !order; i++)
        order = GT_ORDER(a->numbers[i], b->numbers[i]);
    for (size_t i = 0; i < GT_COUNT(a->texts) && !order; i++)
        order = strcmp(a->texts[i] ? a->texts[i] : "", b->texts[i] ? b->texts[i] : "");
    return order;
}

static uint64_t hash_of(const gt_key *key, bool reads_texts)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < GT_COUNT(key->numbers); i++)
        hash = gt_mix(hash, (uint64_t)key->numbers[i]);
    for (size_t i = 0; i < GT_COUNT(key->texts); i++) {
        const char *text = key->texts[i] ? key->texts[i] : "";
        hash = gt_mix(hash, reads_texts ? gt_hash_text(text, strlen(text)) : (uintptr_t)text);
    }
    return hash;
}

static gt_group *group_by_content(gt_tally *tally, const gt_key *key)
{
    uint64_t hash = hash_of(key, true);
    for (const size_t *known; (known = gt_map_get(&tally->by_content, hash)); hash++)
        if (by_key(&tally->groups.items[*known]->key, key) == 0)
            return tally->groups.items[*known];
    gt_group *group = gt_alloc(1, sizeof *group);
    *group = (gt_group){.key = *key, .number = tally->groups.count};
    *(size_t *)gt_map_put(&tally->by_content, hash) = group->number;
    gt_push(&tally->groups, group);
    return group;
}

gt_group *gt_tally_group(gt_tally *tally, gt_key key)
{
    tally->by_address.value_size = sizeof(alias);
    tally->by_content.value_size = sizeof(size_t);
    alias *known = gt_map_put(&tally->by_address, hash_of(&key, false));
    if (!known->group || memcmp(&known->key, &key, sizeof key) != 0)
        *known = (alias){key, group_by_content(tally, &key)};
    return known->group;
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
    if (!tally->values)
        tally->values = gt_sorter_create(sizeof(sample), 2, GT_SORTER_MEMORY);
    group->series[series].listed += times;
    gt_sorter_add(tally->values,
                  &(sample){(int64_t)(group->number * GT_SERIES + series), value, times});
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

/* Reads the values of one series, which come in rising order. The deviation is a sample's. */
static void describe(gt_figures *figures, gt_sorter *values)
{
    int64_t count = figures->listed;
    double mean = 0, squares = 0;
    const sample *at = gt_sorter_peek(values);
    figures->min = at->value;
    for (int64_t seen = 0; seen < count; at = gt_sorter_next(values)) {
        int64_t first = seen;
        seen += at->times;
        double above_min = (double)(at->value - figures->min), step = above_min - mean;
        mean += step * (double)at->times / (double)seen;
        squares += step * (double)at->times * (above_min - mean);
        for (int64_t half = count - 1; half <= count; half++)
            if (first <= half / 2 && half / 2 < seen)
                figures->median += (double)at->value / 2;
        figures->max = at->value;
    }
    figures->deviation = count > 1 ? sqrt(squares / (double)(count - 1)) : 0;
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
    if (tally->values)
        gt_sorter_rewind(tally->values);
    for (size_t i = 0; i < tally->groups.count; i++) {
        gt_figures *series = tally->groups.items[i]->series;
        tally->total = gt_add_bytes(tally->total, series->total);
        for (size_t s = 0; s < GT_SERIES; s++)
            if (series[s].listed)
                describe(&series[s], tally->values);
    }
    gt_sorter_free(tally->values);
    tally->values = NULL;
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
    for (size_t i = 0; i < tally->groups.count; i++)
        free(tally->groups.items[i]);
    free(tally->groups.items);
    gt_map_clear(&tally->by_address);
    gt_map_clear(&tally->by_content);
    gt_sorter_free(tally->values);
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
    return gt_real_if(has_all_values(figures), figures->median);
}

gt_cell gt_least(const gt_figures *figures)
{
    return gt_number_if(has_all_values(figures), figures->min);
}

gt_cell gt_most(const gt_figures *figures)
{
    return gt_number_if(has_all_values(figures), figures->max);
}

/* Of no values at all it is 0, as Nsight Systems has it. */
gt_cell gt_deviation(const gt_figures *figures)
{
    return gt_real_if(figures->listed == figures->count, figures->deviation);
}
