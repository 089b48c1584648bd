/* The rules that the user chose, with their thresholds. */
#ifndef GT_GTANALYZE_DIAGNOSIS_CHOICE_H
#define GT_GTANALYZE_DIAGNOSIS_CHOICE_H

#include "analysis/gtanalyze/rules/rule.h"

extern const gt_rule *const gt_rules[GT_RULE_COUNT];

/* Theirs, then `all` and NULL. */
extern const char *const gt_rule_names[GT_RULE_COUNT + 2];

typedef struct {
    bool is_chosen[GT_RULE_COUNT], has_all;
    gt_setting settings[GT_RULE_COUNT][GT_MOST_SETTINGS];
    /* A finding counts from this time on; if that is unknown, from this share of the window. */
    int64_t least_ns;
    double least_share;
} gt_choice;

/* From the values of --rule and --min-cost, which may be NULL. Exits after one line on a mistake.
 */
gt_choice gt_choose_rules(const char *list, const char *min_cost);

/* -1 if there is none of that name. */
int gt_find_rule(const char *name, size_t length);

void gt_print_rules(void);

#endif
