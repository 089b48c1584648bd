/* The values that gtanalyze takes apart itself, through a table like its own. */
#include "tests/fuzz/harness.h"
#include "tests/fuzz/words.h"

#include "analysis/gtanalyze/conditions.h"

#include <math.h>

/* Only their names and a threshold of each kind, which spares building the analysis. */
#define GT_RULE(rule)                                                                              \
    const gt_rule gt_##rule##_rule = {                                                             \
        #rule, .settings = {{"gap", .unit = GT_TIME},                                              \
                            {sizeof #rule % 2 ? "size" : "count",                                  \
                             .unit = sizeof #rule % 2 ? GT_BYTES : GT_NUMBER}}};
#include "analysis/gtanalyze/rules/rules.def"

static const char *rules, *min_cost, *fail_if, *what_if, *diff;

static const gt_option options[] = {{"rule", 'r', "LIST", "", .value = &rules, .is_list = true},
                                    {"min-cost", 0, "COST", "", .value = &min_cost},
                                    {"fail-if", 0, "LIST", "", .value = &fail_if, .is_list = true},
                                    {"what-if", 0, "CHANGES", "", .value = &what_if},
                                    {"diff", 0, NULL, "", .value = &diff},
                                    {0}};

static const gt_command command = {"fuzz", "", "Fuzzes.", .examples = "", .tables = {options}};

void fuzz_one(char *data, size_t size)
{
    (void)size;
    char *words[FUZZ_MOST_WORDS + 1] = {"fuzz"};
    gt_options_parse(&command, fuzz_split(data, words, 1), words);
    if (what_if)
        gt_check_scenario(what_if);
    gt_choice choice = gt_choose_rules(rules, min_cost);
    if (!(choice.least_share >= 0 && choice.least_share <= 1))
        abort();
    gt_conditions conditions = gt_conditions_parse(fail_if, &choice, gt_option_is_on(diff));
    for (size_t i = 0; i < conditions.count; i++)
        if (!isfinite(conditions.items[i].limit) || conditions.items[i].limit < 0)
            abort();
    gt_conditions_free(&conditions);
}
