/* Named facts about a file, such as its host or rank: the HDF5 root attributes.
 * All zero is empty. The list owns copies of its names and texts. */
#ifndef GT_TRACE_FACTS_H
#define GT_TRACE_FACTS_H

#include "util/memory.h"

typedef struct {
    char *name;
    char *text; /* NULL for a number */
    int64_t number;
} gt_fact;

typedef GT_VECTOR(gt_fact) gt_facts;

/* Adds or replaces. */
void gt_facts_set(gt_facts *facts, const char *name, const char *text, int64_t number);

/* "" if absent. */
const char *gt_facts_text(const gt_facts *facts, const char *name);
int64_t gt_facts_number(const gt_facts *facts, const char *name, int64_t if_absent);

void gt_facts_clear(gt_facts *facts);

#endif
