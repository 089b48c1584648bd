/* Groups values by a key, and gives the figures that Nsight Systems' summaries have. Medians are
 * exact; the values spill to $TMPDIR, so memory grows only with the number of groups. */
#ifndef GT_GTSTATS_TALLY_H
#define GT_GTSTATS_TALLY_H

#include "analysis/gtstats/report.h"
#include "analysis/gtstats/values.h"

/* Texts are compared by content. Each is NULL, or lasts unchanged as long as the tally: a literal,
 * a timeline's string, or one from gt_keep_text. */
typedef struct {
    const char *texts[3];
    int64_t numbers[6];
} gt_key;

typedef struct {
    int64_t count;
    int64_t total;  /* GT_UNKNOWN if any part is, or if it does not fit */
    int64_t listed; /* values that were given one by one; the rest holds only if all were */
    gt_spread spread;
    gt_values *values; /* until the tally is finished */
} gt_figures;

/* A group has as many series of values as its report needs, such as a launch's four times. */
enum { GT_SERIES = 4 };

typedef struct {
    gt_key key;
    gt_figures series[GT_SERIES];
    int64_t sums[5]; /* for the report's own use; 0 at first, and unknown if negative */
    size_t number;   /* in order of appearance */
} gt_group;

/* All zero is empty. */
typedef struct gt_tally {
    GT_VECTOR(gt_group *) groups;
    int64_t total;    /* of all groups' first series, once finished */
    int64_t odd_rows; /* for the report's own use: those that it has something to say about */
    gt_map by_address, by_content;
    size_t held; /* words, over all series */
    gt_spool spool;
} gt_tally;

/* For gt_tally_group: a key as it was given, which spares reading long names again. */
typedef struct {
    gt_key key;
    gt_group *group;
} gt_alias;
gt_group *gt_tally_learn(gt_tally *tally, const gt_key *key, uint64_t hash);

/* Finds or makes the group, which lasts as long as the tally. Inline, so that the parts of a key
 * that a report leaves out cost nothing. */
__attribute__((always_inline)) static inline gt_group *gt_tally_group(gt_tally *tally, gt_key key)
{
    const uint64_t factor = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t hash = 0, differs = 0;
#pragma GCC unroll 6
    for (size_t i = GT_COUNT(key.numbers); i > 0; i--)
        hash = hash * factor + (uint64_t)key.numbers[i - 1];
#pragma GCC unroll 3
    for (size_t i = GT_COUNT(key.texts); i > 0; i--)
        hash = hash * factor + (uintptr_t)key.texts[i - 1];
    const gt_alias *known = gt_map_get(&tally->by_address, hash);
    if (!known)
        return gt_tally_learn(tally, &key, hash);
#pragma GCC unroll 6
    for (size_t i = 0; i < GT_COUNT(key.numbers); i++)
        differs |= (uint64_t)(known->key.numbers[i] ^ key.numbers[i]);
#pragma GCC unroll 3
    for (size_t i = 0; i < GT_COUNT(key.texts); i++)
        differs |= known->key.texts[i] != key.texts[i];
    return differs ? gt_tally_learn(tally, &key, hash) : known->group;
}

/* A negative value is an unknown one. */
void gt_tally_add(gt_tally *tally, gt_group *group, size_t series, int64_t value);

/* The same value, `times` over. */
void gt_tally_add_times(gt_tally *tally, gt_group *group, size_t series, int64_t value,
                        int64_t times);

/* Values of which only the sum is known. */
void gt_tally_add_many(gt_tally *tally, gt_group *group, size_t series, int64_t count,
                       int64_t total);

/* Adds a call's duration to the first series; for a fold, its polls without the pauses. */
void gt_tally_add_call(gt_tally *tally, gt_group *group, const gt_call_row *call);

/* Adds all that `more` has, and frees that. Neither is finished. */
void gt_tally_join(gt_tally *tally, gt_tally *more);

/* Ends adding, and sorts `groups` by `order`, then by the key's numbers, then by its texts.
 * `order` may be NULL. */
typedef int gt_group_order(const gt_group *a, const gt_group *b);
void gt_tally_finish(gt_tally *tally, gt_group_order *order);

/* The usual order: the largest total of the first series comes first. */
int gt_by_total(const gt_group *a, const gt_group *b);

void gt_tally_free(gt_tally *tally);

/* Each is unknown where it cannot be told. */
gt_cell gt_total(const gt_figures *figures);
gt_cell gt_average(const gt_figures *figures);
gt_cell gt_median(const gt_figures *figures);
gt_cell gt_least(const gt_figures *figures);
gt_cell gt_most(const gt_figures *figures);
gt_cell gt_deviation(const gt_figures *figures);

/* clang-format off */

/* Five columns: Avg, Med, Min, Max and StdDev, each after `prefix`. */
#define GT_SPREAD_HEADINGS(prefix, unit)                                                           \
    {prefix "Avg", unit, false}, {prefix "Med", unit, false}, {prefix "Min", unit, false},         \
    {prefix "Max", unit, false}, {prefix "StdDev", unit, false}
#define GT_SPREAD_CELLS(figures)                                                                   \
    gt_average(figures), gt_median(figures), gt_least(figures), gt_most(figures),                  \
    gt_deviation(figures)

/* The eight columns with which most summaries begin. */
#define GT_SUMMARY_HEADINGS(count_name)                                                            \
    {"Time", GT_NSYS_PERCENT, false}, {"Total Time", GT_NSYS_TIME, true},                          \
    {count_name, GT_NUMBER, false}, GT_SPREAD_HEADINGS("", GT_NSYS_TIME)
#define GT_SUMMARY_CELLS(tally, group)                                                             \
    gt_percent((group)->series->total, (tally)->total), gt_total((group)->series),                 \
    gt_number((group)->series->count), GT_SPREAD_CELLS((group)->series)

/* clang-format on */

#endif
