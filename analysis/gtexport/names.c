#include "analysis/gtexport/names.h"

#include <string.h>

gt_names gt_names_create(gt_syntax syntax)
{
    gt_names names = {.syntax = syntax, .by_address = GT_MAP_OF(uint32_t)};
    gt_pool_intern(&names.pool, "", 0);
    return names;
}

void gt_names_free(gt_names *names)
{
    gt_pool_clear(&names->pool);
    gt_map_clear(&names->by_address);
}

static bool needs_no_escape(const char *text)
{
    while (*text >= ' ' && *text <= '~' && !strchr("\"\\<>&", *text))
        text++;
    return !*text;
}

char *gt_escaped(const char *text, gt_syntax syntax)
{
    if (needs_no_escape(text))
        return gt_strdup(text);
    char *copy = NULL;
    size_t size = 0;
    FILE *out = gt_text_stream(&copy, &size);
    gt_put_escaped(out, text, syntax);
    if (fclose(out) != 0)
        gt_die("out of memory");
    return copy;
}

uint32_t gt_names_add(gt_names *names, const char *text)
{
    char *escaped = gt_escaped(text, names->syntax);
    uint32_t number = gt_pool_intern(&names->pool, escaped, strlen(escaped));
    free(escaped);
    return number;
}

uint32_t gt_names_add_lasting(gt_names *names, const char *text)
{
    uint32_t *number = gt_map_put(&names->by_address, (uintptr_t)text);
    if (!*number && *text)
        *number = gt_names_add(names, text);
    return *number;
}
