#include "util/intern.h"

#include "util/number.h"

#include <string.h>

uint64_t gt_hash_text(const char *text, size_t length)
{
    uint64_t hash = length, word = 0;
    size_t at = 0;
    for (; at + sizeof word <= length; at += sizeof word) {
        memcpy(&word, text + at, sizeof word);
        hash = gt_mix(hash, word);
    }
    if (at == length)
        return hash;
    /* A memcpy of a length that varies would be a call, and stall the load that follows it. */
    for (word = 0; length > at;)
        word = word << 8 | (unsigned char)text[--length];
    return gt_mix(hash, word);
}

static bool holds(const gt_pool *pool, uint32_t number, const char *text, size_t length)
{
    size_t start = pool->starts.items[number];
    size_t next =
        number + 1 < pool->starts.count ? pool->starts.items[number + 1] : pool->bytes.count;
    return next - start == length + 1 && memcmp(pool->bytes.items + start, text, length) == 0;
}

uint32_t gt_pool_intern(gt_pool *pool, const char *text, size_t length)
{
    pool->by_hash.value_size = sizeof(uint32_t);
    uint64_t key = gt_hash_text(text, length);
    for (const uint32_t *known; (known = gt_map_get(&pool->by_hash, key)); key++)
        if (holds(pool, *known, text, length))
            return *known;

    uint32_t number = (uint32_t)pool->starts.count;
    *(uint32_t *)gt_map_put(&pool->by_hash, key) = number;
    gt_push(&pool->starts, pool->bytes.count);
    gt_reserve(&pool->bytes, pool->bytes.count + length + 1);
    memcpy(pool->bytes.items + pool->bytes.count, text, length);
    pool->bytes.count += length;
    pool->bytes.items[pool->bytes.count++] = '\0';
    return number;
}

const char *gt_pool_text(const gt_pool *pool, uint32_t number)
{
    return pool->bytes.items + pool->starts.items[number];
}

void gt_pool_clear(gt_pool *pool)
{
    free(pool->bytes.items);
    free(pool->starts.items);
    gt_map_clear(&pool->by_hash);
    *pool = (gt_pool){0};
}
