#include "analysis/gtstats/values.h"

#include "util/number.h"

#include <math.h>
#include <string.h>

enum { MOST_BITS = 12 }; /* of a histogram, which then fits the nearest cache */

void gt_values_read(const gt_values *values, const gt_spool *spool,
                    void (*take)(void *context, const int64_t *words, size_t count), void *context)
{
    gt_value_words read = {0};
    for (size_t i = 0; i < values->spilled.count; i++) {
        size_t count = values->spilled.items[i].count / sizeof *read.items;
        gt_reserve(&read, count);
        gt_spool_read(spool, values->spilled.items[i], read.items);
        take(context, read.items, count);
    }
    free(read.items);
    if (values->held.count)
        take(context, values->held.items, values->held.count);
}

/* Of the entry at `*at`, which is moved on to its value. */
static inline int64_t times_at(const int64_t *words, size_t *at)
{
    return words[*at] < 0 ? -words[(*at)++] : 1;
}

static void find_ends(void *context, const int64_t *words, size_t count)
{
    gt_spread *spread = context;
    int64_t min = spread->min, max = spread->max;
    for (size_t at = 0; at < count; at++) {
        min = words[at] < 0 ? min : gt_min(min, words[at]);
        max = gt_max(max, words[at]);
    }
    spread->min = min;
    spread->max = max;
}

/* Of the values from `low` to `low + span`. */
typedef struct {
    uint64_t low, span;
    int shift;
    int64_t counts[1 << MOST_BITS];
} histogram;

static void count_bins(void *context, const int64_t *words, size_t count)
{
    histogram *bins = context;
    const uint64_t low = bins->low, span = bins->span;
    for (size_t at = 0; at < count; at++) {
        int64_t times = times_at(words, &at);
        uint64_t offset = (uint64_t)words[at] - low;
        if (offset <= span)
            bins->counts[offset >> bins->shift] += times;
    }
}

static int bits_of(uint64_t number)
{
    return 64 - __builtin_clzll(number | 1);
}

/* The value that would have this place if they were sorted. */
static int64_t select_value(const gt_values *values, const gt_spool *spool, gt_spread ends,
                            int64_t place)
{
    const int bits = (int)gt_min(bits_of((uint64_t)place) + 3, MOST_BITS);
    histogram bins;
    bins.low = (uint64_t)ends.min;
    bins.span = (uint64_t)(ends.max - ends.min);
    while (bins.span) {
        bins.shift = (int)gt_max(bits_of(bins.span) - bits, 0);
        memset(bins.counts, 0, sizeof *bins.counts << bits);
        gt_values_read(values, spool, count_bins, &bins);
        uint64_t bin = 0;
        for (; place >= bins.counts[bin]; bin++)
            place -= bins.counts[bin];
        bins.low += bin << bins.shift;
        bins.span = (UINT64_C(1) << bins.shift) - 1;
    }
    return (int64_t)bins.low;
}

/* A median lies within a deviation of the mean, so these sums lose nothing by cancelling. */
typedef struct {
    int64_t middle, up_to_middle, next_higher;
    long double sum, squares;
} moments;

static void add_moments(void *context, const int64_t *words, size_t count)
{
    moments all = *(moments *)context;
    for (size_t at = 0; at < count; at++) {
        int64_t times = times_at(words, &at), above = words[at] - all.middle;
        all.up_to_middle += above <= 0 ? times : 0;
        all.next_higher = gt_min(all.next_higher, above > 0 ? words[at] : INT64_MAX);
        long double weighted = (long double)above * times;
        all.sum += weighted;
        all.squares += weighted * above;
    }
    *(moments *)context = all;
}

gt_spread gt_values_spread(const gt_values *values, const gt_spool *spool, int64_t count)
{
    gt_spread spread = {.min = INT64_MAX};
    gt_values_read(values, spool, find_ends, &spread);
    moments all = {select_value(values, spool, spread, (count - 1) / 2), .next_higher = INT64_MAX};
    gt_values_read(values, spool, add_moments, &all);
    int64_t upper = count / 2 < all.up_to_middle ? all.middle : all.next_higher;
    spread.median = (double)all.middle / 2 + (double)upper / 2;
    if (count > 1)
        spread.deviation = sqrt((double)((all.squares - all.sum * all.sum / count) / (count - 1)));
    return spread;
}

void gt_values_free(gt_values *values)
{
    free(values->held.items);
    free(values->spilled.items);
    *values = (gt_values){0};
}
