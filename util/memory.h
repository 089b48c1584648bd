/* Allocation that ends the command when memory runs out, and growable arrays built on it.
 * The caller owns what is returned and releases it with free(). */
#ifndef GT_UTIL_MEMORY_H
#define GT_UTIL_MEMORY_H

#include "util/map.h"
#include "util/message.h"

#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define GT_COUNT(array) (sizeof(array) / sizeof((array)[0]))

/* Zeroed. */
void *gt_alloc(size_t count, size_t size) __attribute__((returns_nonnull));
void *gt_resize(void *block, size_t count, size_t size) __attribute__((returns_nonnull));
char *gt_strdup(const char *text) __attribute__((returns_nonnull));
char *gt_format(const char *format, ...) GT_PRINTF(1) __attribute__((returns_nonnull));
char *gt_format_list(const char *format, va_list args) __attribute__((returns_nonnull));

/* Adds to a text from gt_strdup or gt_format, which may move. */
void gt_append(char **text, const char *format, ...) GT_PRINTF(2);
/* As open_memstream. */
FILE *gt_text_stream(char **text, size_t *size) __attribute__((returns_nonnull));

/* For gt_map_put. */
void *gt_map_add(gt_map *map, uint64_t key) __attribute__((returns_nonnull));

/* The key's value, added as zeros if absent. If GCC 12.2 inlines this late, it may lose count of
 * the uses of a static map, and put that into read-only memory. */
__attribute__((returns_nonnull, always_inline)) static inline void *gt_map_put(gt_map *map,
                                                                               uint64_t key)
{
    gt_map_slot *found = gt_map_has_room(map) ? gt_map_probe(map, key) : NULL;
    return found && found->used ? found + 1 : gt_map_add(map, key);
}

/* A growable array; all zero is empty. Growing moves the items. */
#define GT_VECTOR(type)                                                                            \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

/* Returns `items` with room for at least `wanted` of them. */
void *gt_vector_grow(void *items, size_t *capacity, size_t wanted, size_t size)
    __attribute__((returns_nonnull));

#define gt_reserve(vector, wanted)                                                                 \
    ((vector)->items = gt_vector_grow((vector)->items, &(vector)->capacity, wanted,                \
                                      sizeof(__typeof__((vector)->items[0]))))

#define gt_push(vector, ...)                                                                       \
    do {                                                                                           \
        if (!(vector)->items || (vector)->count >= (vector)->capacity)                             \
            gt_reserve(vector, (vector)->count + 1);                                               \
        (vector)->items[(vector)->count] = (__VA_ARGS__);                                          \
        (vector)->count++;                                                                         \
    } while (0)

/* qsort that also takes an empty vector. */
#define gt_sort(vector, compare)                                                                   \
    do {                                                                                           \
        if ((vector)->count > 1)                                                                   \
            qsort((vector)->items, (vector)->count, sizeof(__typeof__((vector)->items[0])),        \
                  compare);                                                                        \
    } while (0)

#endif
