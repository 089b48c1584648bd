#include "wrap/writer/other_ranges.h"

#include "util/memory.h"
#include "wrap/collect/plan.h"

#include <string.h>

enum { MOST_NAMES = 1000 };

void gt_other_ranges_add(gt_other_ranges *others, const char *parts, gt_nvtx_lengths lengths)
{
    size_t size = (size_t)lengths.domain + lengths.name;
    if (others->names.count == MOST_NAMES || size >= GT_LONGEST_SUGGESTED)
        return;
    uint64_t hash = lengths.domain;
    for (size_t i = 0; i < size; i++)
        hash = hash * 131 + (unsigned char)parts[i];
    others->names.value_size = sizeof(char *);
    char **name = gt_map_put(&others->names, hash);
    if (*name)
        return;
    int domain = getenv(GT_ENV_RANGE_DOMAIN) ? lengths.domain : 0; /* or any will do */
    *name = gt_format("%.*s%s%.*s", (int)lengths.name, parts + lengths.domain, domain ? "@" : "",
                      domain, parts);
}

gt_suggestion gt_other_ranges_nearest(const gt_other_ranges *others)
{
    const char *range = getenv(GT_ENV_RANGE), *domain = getenv(GT_ENV_RANGE_DOMAIN);
    char *typed = gt_strdup(range ? range : "");
    if (domain && *domain)
        gt_append(&typed, "@%s", domain);
    const char *names[MOST_NAMES + 1] = {NULL};
    size_t position = 0, count = 0;
    for (char *const *name; (name = gt_map_next(&others->names, &position));)
        if (strcmp(*name, typed) != 0)
            names[count++] = *name;
    gt_suggestion suggestion = gt_did_you_mean(typed, names);
    free(typed);
    return suggestion;
}

void gt_other_ranges_free(gt_other_ranges *others)
{
    size_t position = 0;
    for (char **name; (name = gt_map_next(&others->names, &position));)
        free(*name);
    gt_map_clear(&others->names);
}
