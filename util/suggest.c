#include "util/suggest.h"

#include "util/number.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { MOST_SLIPS = 3, SHORTEST_PART = 3 };

static int folded(char letter)
{
    return letter == '_' ? '-' : letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static bool is_alike(char a, char b)
{
    return folded(a) == folded(b);
}

/* Whether `a` becomes `b` by so many letters added, dropped, changed or swapped. */
static bool is_within(const char *a, const char *b, int slips)
{
    while (*a && is_alike(*a, *b))
        a++, b++;
    if (!*a || !*b)
        return strlen(a) + strlen(b) <= (size_t)slips;
    if (!slips--)
        return false;
    return is_within(a + 1, b + 1, slips) || is_within(a + 1, b, slips) ||
           is_within(a, b + 1, slips) ||
           (is_alike(a[0], b[1]) && is_alike(a[1], b[0]) && is_within(a + 2, b + 2, slips));
}

static const char *nearest(const char *typed, const char *const *names)
{
    /* In a short word, more slips would make any other of it. */
    int64_t most = gt_min(((int64_t)strlen(typed + strspn(typed, "-")) + 1) / 4, MOST_SLIPS);
    for (int slips = 0; slips <= most; slips++)
        for (const char *const *name = names; *name; name++)
            if (**name && strlen(*name) <= GT_LONGEST_SUGGESTED && is_within(typed, *name, slips))
                return *name;
    return NULL;
}

static const char *shortest_holder(const char *typed, const char *const *names)
{
    const char *found = NULL;
    typed += strspn(typed, "-");
    for (; *names && strlen(typed) >= SHORTEST_PART; names++)
        if (strlen(*names) < (found ? strlen(found) : GT_LONGEST_SUGGESTED + 1) &&
            strcasestr(*names, typed))
            found = *names;
    return found;
}

gt_suggestion gt_did_you_mean(const char *typed, const char *const *names)
{
    const char *name = nearest(typed, names);
    name = name ? name : shortest_holder(typed, names);
    gt_suggestion suggestion = {""};
    if (name)
        snprintf(suggestion.text, sizeof suggestion.text, " (did you mean '%s'?)", name);
    return suggestion;
}
