/* --fail-if: conditions on a run's figures, for users' own CI. */
#ifndef GT_GTANALYZE_CONDITIONS_H
#define GT_GTANALYZE_CONDITIONS_H

#include "analysis/gtanalyze/diagnosis/diagnosis.h"
#include "analysis/gtanalyze/efficiency.h"

enum { GT_EXIT_CONDITION = 3 };

typedef struct {
    char *text;
    enum { GT_ON_METRIC, GT_ON_RULE, GT_ON_SLOWDOWN } subject;
    int number; /* of the metric or rule */
    bool is_below, takes_equal;
    double limit;
} gt_condition;

typedef GT_VECTOR(gt_condition) gt_conditions;

/* `list` may be NULL. Exits after one line on a mistake. */
gt_conditions gt_conditions_parse(const char *list, const gt_choice *choice, bool has_two_runs);
void gt_conditions_free(gt_conditions *conditions);

bool gt_conditions_need(const gt_conditions *conditions, unsigned subject);

/* Each figure need only be there if some condition needs it. A slowdown below 0 is unknown, and a
 * job that is not whole passes no condition. Says which hold, and returns the exit status. */
int gt_conditions_check(const gt_conditions *conditions, const gt_efficiency *efficiency,
                        const gt_diagnosis *diagnosis, double slowdown, bool is_whole);

#endif
