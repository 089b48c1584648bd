#include "merge/team/parcel.h"

#include <string.h>

static size_t padded(size_t size)
{
    return (size + 7) / 8 * 8;
}

void gt_parcel_put(gt_parcel *parcel, const void *data, size_t size)
{
    if (!size)
        return;
    gt_reserve(&parcel->bytes, parcel->bytes.count + padded(size));
    char *to = parcel->bytes.items + parcel->bytes.count;
    memset(to + padded(size) - 8, 0, 8);
    memcpy(to, data, size);
    parcel->bytes.count += padded(size);
}

void gt_parcel_put_number(gt_parcel *parcel, int64_t number)
{
    gt_parcel_put(parcel, &number, sizeof number);
}

void gt_parcel_put_text(gt_parcel *parcel, const char *text)
{
    size_t size = text ? strlen(text) + 1 : 0;
    gt_parcel_put_number(parcel, (int64_t)size);
    gt_parcel_put(parcel, text, size);
}

void gt_parcel_put_pool(gt_parcel *parcel, const gt_pool *pool)
{
    gt_parcel_put_number(parcel, (int64_t)pool->starts.count);
    for (uint32_t i = 0; i < pool->starts.count; i++)
        gt_parcel_put_text(parcel, gt_pool_text(pool, i));
}

const void *gt_parcel_take(gt_parcel *parcel, size_t size)
{
    if (!parcel->bytes.items || padded(size) > parcel->bytes.count - parcel->taken)
        gt_die("the merge's processes do not understand each other; are they all of one build?");
    parcel->taken += padded(size);
    return parcel->bytes.items + parcel->taken - padded(size);
}

int64_t gt_parcel_take_number(gt_parcel *parcel)
{
    return *(const int64_t *)gt_parcel_take(parcel, sizeof(int64_t));
}

const char *gt_parcel_take_text(gt_parcel *parcel)
{
    size_t size = (size_t)gt_parcel_take_number(parcel);
    return size ? gt_parcel_take(parcel, size) : NULL;
}

uint32_t *gt_parcel_take_pool(gt_parcel *parcel, gt_pool *into, size_t *count)
{
    *count = (size_t)gt_parcel_take_number(parcel);
    uint32_t *numbers = gt_alloc(*count, sizeof *numbers);
    for (size_t i = 0; i < *count; i++) {
        size_t size = (size_t)gt_parcel_take_number(parcel);
        numbers[i] = gt_pool_intern(into, gt_parcel_take(parcel, size), size - 1);
    }
    return numbers;
}

void *gt_parcel_take_items(gt_parcel *parcel, void *items, size_t *count, size_t *capacity,
                           size_t size)
{
    size_t more = (size_t)gt_parcel_take_number(parcel);
    if (!more)
        return items;
    items = gt_vector_grow(items, capacity, *count + more, size);
    memcpy((char *)items + *count * size, gt_parcel_take(parcel, more * size), more * size);
    *count += more;
    return items;
}

void gt_parcel_clear(gt_parcel *parcel)
{
    free(parcel->bytes.items);
    *parcel = (gt_parcel){0};
}
