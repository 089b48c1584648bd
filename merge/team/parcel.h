/* Bytes for another process of the same build, taken out in the order in which they were put in.
 * All zero is empty. */
#ifndef GT_MERGE_TEAM_PARCEL_H
#define GT_MERGE_TEAM_PARCEL_H

#include "util/intern.h"

typedef struct {
    GT_VECTOR(char) bytes;
    size_t taken;
} gt_parcel;

void gt_parcel_put(gt_parcel *parcel, const void *data, size_t size);
void gt_parcel_put_number(gt_parcel *parcel, int64_t number);
void gt_parcel_put_text(gt_parcel *parcel, const char *text); /* or NULL */
void gt_parcel_put_pool(gt_parcel *parcel, const gt_pool *pool);

/* What is taken is aligned for any row, and lasts until the parcel changes. */
const void *gt_parcel_take(gt_parcel *parcel, size_t size);
int64_t gt_parcel_take_number(gt_parcel *parcel);
const char *gt_parcel_take_text(gt_parcel *parcel);

/* Interns the texts of a pool in `into`, and returns their `count` numbers there, to be freed. */
uint32_t *gt_parcel_take_pool(gt_parcel *parcel, gt_pool *into, size_t *count);

#define gt_parcel_put_vector(parcel, vector)                                                       \
    (gt_parcel_put_number(parcel, (int64_t)(vector)->count),                                       \
     gt_parcel_put(parcel, (vector)->items, (vector)->count * sizeof(*(vector)->items)))

/* Appends to the vector. */
#define gt_parcel_take_vector(parcel, vector)                                                      \
    ((vector)->items = gt_parcel_take_items(parcel, (vector)->items, &(vector)->count,             \
                                            &(vector)->capacity, sizeof(*(vector)->items)))

void *gt_parcel_take_items(gt_parcel *parcel, void *items, size_t *count, size_t *capacity,
                           size_t size);

static inline bool gt_parcel_has_more(const gt_parcel *parcel)
{
    return parcel->taken < parcel->bytes.count;
}

void gt_parcel_clear(gt_parcel *parcel);

#endif
