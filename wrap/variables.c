#include "wrap/variables.h"

#include "util/options.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

/* The length of the name if `text` starts with NAME=, else 0. */
static size_t name_length(const char *text)
{
    size_t length = 0;
    while (isalnum((unsigned char)text[length]) || text[length] == '_')
        length++;
    return text[length] == '=' && !isdigit((unsigned char)*text) ? length : 0;
}

typedef struct {
    const char *name, *value;
    size_t name_length, value_length;
} assignment;

static bool take(const char **list, assignment *item)
{
    size_t length = *list ? name_length(*list) : 0;
    if (!length)
        return false;
    const char *value = *list + length + 1, *end = value;
    while (*end && !(*end == ',' && name_length(end + 1)))
        end++;
    *item = (assignment){*list, value, length, (size_t)(end - value)};
    *list = end + (*end == ',');
    return true;
}

void gt_variables_check(const char *list)
{
    if (list && !name_length(list))
        gt_usage_error("--env-var takes a list such as A=B,C=D, not '%s'", list);
}

void gt_variables_set(const char *list)
{
    for (assignment item; take(&list, &item);) {
        char *name = strndup(item.name, item.name_length);
        char *value = strndup(item.value, item.value_length);
        if (name && value)
            setenv(name, value, 1);
        free(name);
        free(value);
    }
}

char *gt_variables_get(const char *list, const char *name)
{
    assignment found = {.value = getenv(name)};
    found.value_length = found.value ? strlen(found.value) : 0;
    for (assignment item; take(&list, &item);)
        if (item.name_length == strlen(name) && strncmp(item.name, name, item.name_length) == 0)
            found = item;
    return found.value ? strndup(found.value, found.value_length) : NULL;
}

void gt_variable_set_or_clear(const char *name, const char *value)
{
    if (value)
        setenv(name, value, 1);
    else
        unsetenv(name);
}
