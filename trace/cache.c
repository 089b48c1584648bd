#include "trace/cache.h"

#include <pthread.h>
#include <string.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t filled = PTHREAD_COND_INITIALIZER;

/* The count of blocks if there is none. */
static size_t place_of(const gt_cache *cache, uint64_t key)
{
    for (size_t i = cache->blocks.count; i-- > 0;)
        if (cache->blocks.items[i]->key == key)
            return i;
    return cache->blocks.count;
}

static gt_held_block *take_out(gt_cache *cache, size_t place)
{
    gt_held_block **items = cache->blocks.items, *block = items[place];
    memmove(items + place, items + place + 1,
            (--cache->blocks.count - place) * sizeof(gt_held_block *));
    return block;
}

/* Takes over the memory of a block that has to go, which saves the faults of fresh pages. */
static gt_held_block *make_room(gt_cache *cache, size_t size)
{
    gt_held_block *spare = NULL;
    for (size_t i = 0; i < cache->blocks.count && cache->idle_bytes > cache->budget;) {
        if (cache->blocks.items[i]->holders) {
            i++;
            continue;
        }
        gt_held_block *oldest = take_out(cache, i);
        cache->idle_bytes -= oldest->size;
        if (!spare && oldest->size == size)
            spare = oldest;
        else
            free(oldest);
    }
    return spare ? spare : gt_resize(NULL, 1, sizeof *spare + size);
}

gt_held_block *gt_cache_hold(gt_cache *cache, uint64_t key, size_t size, bool *is_new)
{
    pthread_mutex_lock(&lock);
    size_t place = place_of(cache, key);
    *is_new = place == cache->blocks.count;
    gt_held_block *block = *is_new ? make_room(cache, size) : cache->blocks.items[place];
    if (*is_new) {
        *block = (gt_held_block){.key = key, .size = size, .holders = 1};
        gt_push(&cache->blocks, block);
    } else if (block->holders++ == 0) {
        cache->idle_bytes -= block->size;
    }
    while (!*is_new && !block->is_filled)
        pthread_cond_wait(&filled, &lock);
    pthread_mutex_unlock(&lock);
    return block;
}

void gt_cache_filled(gt_held_block *block)
{
    pthread_mutex_lock(&lock);
    block->is_filled = true;
    pthread_cond_broadcast(&filled);
    pthread_mutex_unlock(&lock);
}

void gt_cache_release(gt_cache *cache, gt_held_block *block)
{
    pthread_mutex_lock(&lock);
    if (--block->holders == 0) {
        cache->idle_bytes += block->size;
        take_out(cache, place_of(cache, block->key));
        gt_push(&cache->blocks, block);
    }
    pthread_mutex_unlock(&lock);
}

void gt_cache_clear(gt_cache *cache)
{
    for (size_t i = 0; i < cache->blocks.count; i++)
        free(cache->blocks.items[i]);
    free(cache->blocks.items);
    *cache = (gt_cache){0};
}
