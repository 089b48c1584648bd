/* Numbers the distinct texts of an output 1, 2, 3..., as they read once escaped for it; 0 is the
 * empty text. So two names that differ only in bytes which are not UTF-8 are one. */
#ifndef GT_GTEXPORT_NAMES_H
#define GT_GTEXPORT_NAMES_H

#include "analysis/escape.h"
#include "util/intern.h"

typedef struct {
    gt_syntax syntax;
    gt_pool pool;
    gt_map by_address;
} gt_names;

gt_names gt_names_create(gt_syntax syntax);
void gt_names_free(gt_names *names);

uint32_t gt_names_add(gt_names *names, const char *text);

/* Faster, for a text that never moves or changes, such as the timeline's. */
uint32_t gt_names_add_lasting(gt_names *names, const char *text);

static inline uint32_t gt_names_count(const gt_names *names)
{
    return (uint32_t)names->pool.starts.count;
}

/* These last until the next is added. */
static inline const char *gt_names_text(const gt_names *names, uint32_t number)
{
    return gt_pool_text(&names->pool, number);
}

static inline const char *gt_names_escape(gt_names *names, const char *lasting)
{
    return gt_names_text(names, gt_names_add_lasting(names, lasting));
}

/* For a text that is not worth keeping. The caller frees it. */
char *gt_escaped(const char *text, gt_syntax syntax);

#endif
