#include "analysis/gtanalyze/diagnosis/choice.h"

#include <string.h>

/* A rule may take as many turns. */
enum { LARGEST_COUNT = 1000000 };

const gt_rule *const gt_rules[GT_RULE_COUNT] = {
#define GT_RULE(name) &gt_##name##_rule,
#include "analysis/gtanalyze/rules/rules.def"
};

const char *const gt_rule_names[GT_RULE_COUNT + 2] = {
#define GT_RULE(name) #name,
#include "analysis/gtanalyze/rules/rules.def"
    "all", NULL};

int gt_find_rule(const char *name, size_t length)
{
    for (int i = 0; i < GT_RULE_COUNT; i++)
        if (strlen(gt_rules[i]->name) == length && strncmp(gt_rules[i]->name, name, length) == 0)
            return i;
    return -1;
}

static bool parse_value(gt_setting *setting, const char *text)
{
    if (setting->unit == GT_TIME)
        return gt_parse_time_in(text, GT_MS, &setting->value);
    if (setting->unit == GT_BYTES)
        return gt_parse_size(text, &setting->value);
    return gt_parse_count(text, &setting->value) && setting->value <= LARGEST_COUNT;
}

static void take_setting(const gt_rule *rule, gt_setting *settings, char *text)
{
    const char *name = strsep(&text, "="), *names[GT_MOST_SETTINGS + 1] = {NULL};
    for (gt_setting *one = settings; one < settings + GT_MOST_SETTINGS && one->name; one++) {
        names[one - settings] = one->name;
        if (strcmp(one->name, name) != 0)
            continue;
        if (!text || !parse_value(one, text))
            gt_usage_error("%s:%s takes %s, not '%s'", rule->name, name,
                           one->unit == GT_TIME    ? "a time such as 5ms"
                           : one->unit == GT_BYTES ? "a size such as 16K"
                                                   : "a whole number up to a million",
                           text ? text : "");
        return;
    }
    gt_usage_error("rule %s has no threshold '%s'%s; see gtanalyze --help-rules", rule->name, name,
                   gt_did_you_mean(name, names).text);
}

/* Returns whether it was `all`. */
static bool take_rule(gt_choice *choice, char *text)
{
    const char *name = strsep(&text, ":");
    if (strcmp(name, "all") == 0 && text)
        gt_usage_error("a threshold follows its own rule, as in -r all,gpu_gaps:gap=5ms");
    if (strcmp(name, "all") == 0)
        return true;
    int rule = gt_find_rule(name, strlen(name));
    if (rule < 0)
        gt_usage_error("there is no rule '%s'%s; see gtanalyze --help-rules", name,
                       gt_did_you_mean(name, gt_rule_names).text);
    choice->is_chosen[rule] = true;
    while (text)
        take_setting(gt_rules[rule], choice->settings[rule], strsep(&text, ":"));
    return false;
}

static void take_min_cost(gt_choice *choice, const char *text)
{
    char *end = NULL;
    double percent = strtod(text, &end);
    /* A bare 5 could be either. */
    if (end > text && strcmp(end, "%") == 0 && percent >= 0 && percent <= 100)
        choice->least_share = percent / 100;
    else if (!gt_parse_time(text, &choice->least_ns) || (end > text && !*end && percent != 0))
        gt_usage_error("--min-cost takes a share such as 1%% or a time such as 20ms, not '%s'",
                       text);
}

gt_choice gt_choose_rules(const char *list, const char *min_cost)
{
    gt_choice choice = {.least_ns = GT_UNKNOWN};
    for (int i = 0; i < GT_RULE_COUNT; i++)
        memcpy(choice.settings[i], gt_rules[i]->settings, sizeof choice.settings[i]);
    bool wants_all = !list;
    char *copy = list ? gt_strdup(list) : NULL;
    for (char *rest = copy; rest;)
        wants_all |= take_rule(&choice, strsep(&rest, ","));
    free(copy);
    for (int i = 0; i < GT_RULE_COUNT; i++)
        choice.is_chosen[i] |= wants_all;
    choice.has_all = wants_all;
    choice.least_share = wants_all ? 0.05 : 0.001;
    if (min_cost)
        take_min_cost(&choice, min_cost);
    return choice;
}

void gt_print_rules(void)
{
    puts("Time that several of the chosen rules could claim goes to the first of them.\n");
    for (int i = 0; i < GT_RULE_COUNT; i++) {
        const gt_rule *rule = gt_rules[i];
        printf("%-19s%s\n", rule->name, rule->summary);
        for (const gt_setting *one = rule->settings;
             one < rule->settings + GT_MOST_SETTINGS && one->name; one++)
            printf("  :%-16s%s; default %s\n", one->name, one->help,
                   gt_cell_label(one->unit, gt_number(one->value), one->unit == GT_TIME).text);
    }
}
