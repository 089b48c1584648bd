#include "analysis/gtanalyze/conditions.h"

#include <math.h>
#include <string.h>

static gt_suggestion nearest_subject(const char *name)
{
    const char *names[1 + GT_METRIC_COUNT + GT_RULE_COUNT + 1] = {"slowdown"};
    memcpy(names + 1, gt_metric_names, sizeof gt_metric_names);
    memcpy(names + 1 + GT_METRIC_COUNT, gt_rule_names, GT_RULE_COUNT * sizeof *names);
    return gt_did_you_mean(name, names);
}

/* In another unit than was meant, a condition would quietly always hold, or never. */
static void check_limit(const gt_condition *condition, const char *text)
{
    if (condition->subject == GT_ON_SLOWDOWN && (strchr(text, '%') || condition->limit <= 0))
        gt_usage_error("--fail-if takes slowdown as a factor, as in 'slowdown>1.05' for 5%%, not "
                       "'%s'",
                       text);
    if (condition->subject != GT_ON_SLOWDOWN && (condition->limit < 0 || condition->limit > 1))
        gt_usage_error(
            "--fail-if takes a share from 0 to 1, or with %%, as in 0.1 or 10%%; not '%s'", text);
}

static void find_subject(gt_condition *condition, const char *name, const gt_choice *choice,
                         bool has_two_runs)
{
    condition->number = gt_find_rule(name, strlen(name));
    condition->subject = condition->number >= 0 ? GT_ON_RULE : GT_ON_SLOWDOWN;
    if (condition->number >= 0 && !choice->is_chosen[condition->number])
        gt_usage_error("--fail-if names the rule %s, which -r leaves out", name);
    for (int m = 0; m < GT_METRIC_COUNT; m++)
        if (strcmp(name, gt_metric_names[m]) == 0) {
            condition->subject = GT_ON_METRIC;
            condition->number = m;
        }
    if (condition->number < 0 && strcmp(name, "slowdown") != 0)
        gt_usage_error("--fail-if knows the metrics of --efficiency, the rules and slowdown, but "
                       "not '%s'%s",
                       name, nearest_subject(name).text);
    if (condition->number < 0 && !has_two_runs)
        gt_usage_error("--fail-if slowdown only goes with --diff");
}

static gt_condition parse(const char *text, const gt_choice *choice, bool has_two_runs)
{
    text += strspn(text, " ");
    size_t length = strcspn(text, " <>");
    const char *sign = text + length + strspn(text + length, " ");
    gt_condition condition = {.is_below = *sign == '<', .takes_equal = *sign && sign[1] == '='};
    char *end = NULL;
    const char *number = sign + (*sign != '\0') + condition.takes_equal;
    condition.limit = strtod(number, &end);
    if (end > number && *end == '%') {
        condition.limit /= 100;
        end++;
    }
    if ((*sign != '<' && *sign != '>') || end == number || end[strspn(end, " ")] ||
        !isfinite(condition.limit))
        gt_usage_error("--fail-if takes a condition such as 'gpu_parallel_efficiency<0.8', in "
                       "quotes, not '%s'",
                       text);
    char name[64];
    snprintf(name, sizeof name, "%.*s", (int)length, text);
    find_subject(&condition, name, choice, has_two_runs);
    check_limit(&condition, text);
    condition.text = gt_strdup(text);
    return condition;
}

gt_conditions gt_conditions_parse(const char *list, const gt_choice *choice, bool has_two_runs)
{
    gt_conditions conditions = {0};
    char *copy = list ? gt_strdup(list) : NULL;
    for (char *rest = copy; rest;)
        gt_push(&conditions, parse(strsep(&rest, ","), choice, has_two_runs));
    free(copy);
    return conditions;
}

void gt_conditions_free(gt_conditions *conditions)
{
    for (size_t i = 0; i < conditions->count; i++)
        free(conditions->items[i].text);
    free(conditions->items);
}

bool gt_conditions_need(const gt_conditions *conditions, unsigned subject)
{
    for (size_t i = 0; i < conditions->count; i++)
        if (conditions->items[i].subject == subject)
            return true;
    return false;
}

/* Of the main phase, or with start-up and shutdown if that is more. */
static double share_of(const gt_diagnosis *diagnosis, const gt_rule *rule)
{
    int64_t main_ns = 0, all_ns = 0, length_ns = gt_max(diagnosis->totals.longest_window_ns, 1);
    for (size_t i = 0; i < diagnosis->verdicts.count; i++) {
        const gt_verdict *verdict = &diagnosis->verdicts.items[i];
        int64_t ns = verdict->finding.rule == rule ? verdict->finding.cost_ns : 0;
        main_ns += verdict->phase == GT_MAIN_PHASE ? ns : 0;
        all_ns += ns;
    }
    int64_t whole_ns = length_ns + gt_length(diagnosis->phases[GT_START_UP]) +
                       gt_length(diagnosis->phases[GT_SHUTDOWN]);
    return fmin(fmax((double)main_ns / (double)length_ns, (double)all_ns / (double)whole_ns), 1);
}

static const char *why_no_share(const gt_diagnosis *diagnosis, const gt_rule *rule)
{
    const gt_totals *sum = &diagnosis->totals;
    return sum->gpu_window_ns        ? NULL
           : gt_rule_needs_gpu(rule) ? "there is no GPU data"
           : sum->mpi_window_ns      ? NULL
                                     : "neither GPU work nor MPI calls were recorded in the window";
}

int gt_conditions_check(const gt_conditions *conditions, const gt_efficiency *efficiency,
                        const gt_diagnosis *diagnosis, double slowdown, bool is_whole)
{
    int status = GT_EXIT_OK;
    for (const gt_condition *one = conditions->items; one < conditions->items + conditions->count;
         one++) {
        double value = slowdown;
        const char *why_unknown =
            slowdown < 0 ? "the first run did not finish, or has no window" : NULL;
        if (one->subject == GT_ON_METRIC) {
            value = efficiency->values[one->number];
            why_unknown = efficiency->why_unknown[one->number];
        } else if (one->subject == GT_ON_RULE) {
            value = share_of(diagnosis, gt_rules[one->number]);
            why_unknown = why_no_share(diagnosis, gt_rules[one->number]);
            why_unknown = why_unknown ? why_unknown : diagnosis->lacking[one->number];
        }
        bool holds = value == one->limit ? one->takes_equal : (value < one->limit) == one->is_below;
        if (holds && !why_unknown) {
            gt_say("%s holds: it is %.4f", one->text, value);
            status = GT_EXIT_CONDITION;
        } else if (why_unknown || !is_whole) {
            gt_say("cannot tell whether %s: %s", one->text,
                   why_unknown ? why_unknown
                               : "the job did not finish; --from and --to choose a part of it");
            status = status ? status : GT_EXIT_FAULT;
        }
    }
    return status;
}
