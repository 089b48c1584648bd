/* The list that -e takes: A=B,C=D. A comma that no NAME= follows belongs to the value before it,
 * as in CUDA_VISIBLE_DEVICES=0,1. NULL is the empty list. */
#ifndef GT_WRAP_VARIABLES_H
#define GT_WRAP_VARIABLES_H

/* Exits with GT_EXIT_USAGE after one line on a mistake. */
void gt_variables_check(const char *list);

void gt_variables_set(const char *list);

/* As getenv would say after gt_variables_set. The caller frees it. */
char *gt_variables_get(const char *list, const char *name);

/* One of our own. NULL clears it, so that an outer gtwrap's does not show through. */
void gt_variable_set_or_clear(const char *name, const char *value);

#endif
