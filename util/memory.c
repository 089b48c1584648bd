#include "util/memory.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void *gt_alloc(size_t count, size_t size)
{
    void *block = calloc(count ? count : 1, size ? size : 1);
    if (!block)
        gt_die("out of memory");
    return block;
}

void *gt_resize(void *block, size_t count, size_t size)
{
    block = reallocarray(block, count ? count : 1, size ? size : 1);
    if (!block)
        gt_die("out of memory");
    return block;
}

char *gt_strdup(const char *text)
{
    size_t size = strlen(text) + 1;
    return memcpy(gt_alloc(size, 1), text, size);
}

char *gt_format(const char *format, ...)
{
    char *text = NULL;
    va_list args;
    va_start(args, format);
    int length = vasprintf(&text, format, args);
    va_end(args);
    if (length < 0)
        gt_die("out of memory");
    return text;
}

void *gt_vector_grow(void *items, size_t *capacity, size_t wanted, size_t size)
{
    if (items && wanted <= *capacity)
        return items;
    size_t doubled = *capacity ? 2 * *capacity : 8;
    *capacity = wanted > doubled ? wanted : doubled;
    return gt_resize(items, *capacity, size);
}

void *gt_map_put(gt_map *map, uint64_t key)
{
    void *value = gt_map_try_put(map, key);
    if (!value)
        gt_die("out of memory");
    return value;
}
