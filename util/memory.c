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

char *gt_format_list(const char *format, va_list args)
{
    char *text = NULL;
    if (vasprintf(&text, format, args) < 0)
        gt_die("out of memory");
    return text;
}

char *gt_format(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = gt_format_list(format, args);
    va_end(args);
    return text;
}

void gt_append(char **text, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *before = *text, *added = gt_format_list(format, args);
    va_end(args);
    *text = gt_format("%s%s", before, added);
    free(added);
    free(before);
}

FILE *gt_text_stream(char **text, size_t *size)
{
    FILE *out = open_memstream(text, size);
    if (!out)
        gt_die("out of memory");
    return out;
}

void *gt_vector_grow(void *items, size_t *capacity, size_t wanted, size_t size)
{
    if (items && wanted <= *capacity)
        return items;
    size_t doubled = *capacity ? 2 * *capacity : 8;
    *capacity = wanted > doubled ? wanted : doubled;
    return gt_resize(items, *capacity, size);
}

void *gt_map_add(gt_map *map, uint64_t key)
{
    void *value = gt_map_try_put(map, key);
    if (!value)
        gt_die("out of memory");
    return value;
}
