/* The values of one series, none negative, kept for an exact median. They are never sorted: a few
 * passes over them, each with a finer histogram, close in on it. */
#ifndef GT_GTSTATS_VALUES_H
#define GT_GTSTATS_VALUES_H

#include "analysis/spool.h"
#include "util/memory.h"

/* A word is a value, or minus the number of times that the next word's value came. */
typedef GT_VECTOR(int64_t) gt_value_words;

/* All zero is empty. */
typedef struct {
    gt_value_words held;
    GT_VECTOR(gt_extent) spilled; /* more of them, in the owner's spool */
} gt_values;

typedef struct {
    int64_t min, max;
    double median, deviation; /* the deviation is a sample's */
} gt_spread;

static inline void gt_values_add(gt_values *values, int64_t value, int64_t times)
{
    gt_value_words *held = &values->held;
    if (held->count && held->items[held->count - 1] == value) {
        if (held->count > 1 && held->items[held->count - 2] < 0) {
            held->items[held->count - 2] -= times;
            return;
        }
        held->count--;
        times++;
    }
    if (times > 1)
        gt_push(held, -times);
    gt_push(held, value);
}

/* Calls `take` for each stretch of whole entries, spilled or held. */
void gt_values_read(const gt_values *values, const gt_spool *spool,
                    void (*take)(void *context, const int64_t *words, size_t count), void *context);

/* Of `count` values, at least one. */
gt_spread gt_values_spread(const gt_values *values, const gt_spool *spool, int64_t count);

void gt_values_free(gt_values *values);

#endif
