/* A radix sort from the most significant end, one word of the key at a time. */
#include "util/order.h"

#include "util/memory.h"
#include "util/number.h"

#include <string.h>

enum { MOST_BITS = 11, FEW = 24 };

typedef struct __attribute__((packed, aligned(4))) {
    int64_t key;
    uint32_t number;
} entry;

typedef struct {
    const char *records;
    size_t stride, key_words;
    entry *spare;
} sorting;

/* Gives up, with equal keys still in order, once that proves to be the slow way. */
static bool insert_each(entry *entries, size_t count)
{
    size_t moves = 0;
    for (size_t i = 1; i < count; i++) {
        if (entries[i - 1].key <= entries[i].key)
            continue;
        entry moved = entries[i];
        size_t at = i;
        for (; at > 0 && entries[at - 1].key > moved.key; at--)
            entries[at] = entries[at - 1];
        entries[at] = moved;
        moves += i - at;
        if (count > FEW && moves > 4 * i + FEW)
            return false;
    }
    return true;
}

static void sort_word(entry *entries, size_t count, entry *spare)
{
    if (insert_each(entries, count))
        return;
    int64_t least = INT64_MAX, most = INT64_MIN;
    for (size_t i = 0; i < count; i++) {
        least = gt_min(least, entries[i].key);
        most = gt_max(most, entries[i].key);
    }
    uint64_t range = (uint64_t)most - (uint64_t)least;
    int bits = (int)gt_min(63 - __builtin_clzll(count), MOST_BITS);
    int shift = (int)gt_max(64 - __builtin_clzll(range) - bits, 0);
    size_t buckets = (range >> shift) + 1;
    uint32_t ends[(1 << MOST_BITS) + 1];
    memset(ends, 0, (buckets + 1) * sizeof *ends);
    for (size_t i = 0; i < count; i++)
        ends[(((uint64_t)entries[i].key - (uint64_t)least) >> shift) + 1]++;
    for (size_t b = 1; b < buckets; b++)
        ends[b] += ends[b - 1];
    for (size_t i = 0; i < count; i++)
        spare[ends[((uint64_t)entries[i].key - (uint64_t)least) >> shift]++] = entries[i];
    memcpy(entries, spare, count * sizeof *entries);
    for (size_t b = 0, first = 0; shift && b < buckets; first = ends[b++])
        if (ends[b] - first > 1)
            sort_word(entries + first, ends[b] - first, spare);
}

static void sort_from(const sorting *all, entry *entries, size_t count, size_t word)
{
    const char *keys = all->records + word * sizeof(int64_t);
    for (size_t i = 0; i < count; i++)
        entries[i].key = *(const int64_t *)(keys + entries[i].number * all->stride);
    sort_word(entries, count, all->spare);
    for (size_t first = 0, end = 1; word + 1 < all->key_words && first < count; first = end++) {
        while (end < count && entries[end].key == entries[first].key)
            end++;
        if (end - first > 1)
            sort_from(all, entries + first, end - first, word + 1);
    }
}

uint32_t *gt_order_of(const void *records, size_t stride, size_t count, size_t key_words)
{
    entry *entries = gt_resize(NULL, 2 * count, sizeof *entries);
    uint32_t *numbers = gt_resize(NULL, count, sizeof *numbers);
    for (size_t i = 0; i < count; i++)
        entries[i].number = (uint32_t)i;
    sort_from(&(sorting){records, stride, key_words, entries + count}, entries, count, 0);
    for (size_t i = 0; i < count; i++)
        numbers[i] = entries[i].number;
    free(entries);
    return numbers;
}
