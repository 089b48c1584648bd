#include "wrap/kernel_options.h"

#include "trace/model.h"
#include "util/memory.h"
#include "util/number.h"
#include "util/text.h"
#include "wrap/collect/kernel_plan.h"
#include "wrap/variables.h"

#include <inttypes.h>

/* The threshold is that of Nsight Systems. */
enum { DEFAULT_COUNT = 5, DEFAULT_THRESHOLD_NS = 1000 };
enum { LONGEST_EXPRESSION = 2000 };

static const char *metrics, *name, *skip, *count, *backtraces;

const gt_option gt_kernel_options[] = {
    {"cudabacktrace", 0, "LIST",
     "record from where CUDA is called: all, none (the default), or "
     "any of kernel,memory,sync,other; sync:NS only for calls that "
     "take NS nanoseconds or more (default 1000)",
     .value = &backtraces, .is_list = true,
     .offers = GT_WORD_LIST("all", "none", "kernel", "memory", "sync", "other")},
    {"kernel-metrics", 0, NULL, "replay a few launches to read the GPU's hardware counters",
     .value = &metrics},
    {"kernel-name", 0, "NAME",
     "only kernels of this name, without scope, template arguments "
     "or parameters; regex:EXPRESSION for those with a match in it",
     .value = &name},
    {"launch-skip", 0, "N", "pass over the first N such launches", .value = &skip},
    {"launch-count", 0, "N", "replay N launches in each process (default 5)", .value = &count},
    {0}};

static char *launches, *thresholds;

/* At most this long once its repeats are written out, which regcomp does: (a{999}){999} takes
 * gigabytes. What repeats more than one character is taken to repeat the whole. */
static int64_t written_out(const char *text)
{
    int64_t length = (int64_t)strlen(text), copies = 1;
    for (const char *at = text + 1; *at && length * copies <= LONGEST_EXPRESSION; at++) {
        int64_t count = *at == '+' ? 2 : 1;
        if (*at == '{') {
            char *end = NULL;
            count = gt_clamp(strtol(at + 1, &end, 10), 0, LONGEST_EXPRESSION) + 1;
            if (*end == ',')
                count = gt_clamp(strtol(end + 1, NULL, 10), count, LONGEST_EXPRESSION + 1);
        }
        if (strchr(")}+*?", at[-1]))
            copies *= count;
        else
            length += count - 1;
    }
    return length * copies;
}

static void check_cost(const char *text)
{
    for (const char *at = text; (at = strchr(at, '\\')) && at[1]; at += 2)
        if (at[1] >= '1' && at[1] <= '9')
            gt_usage_error("--kernel-name takes no back reference such as \\%c, whose search could "
                           "hold up the program",
                           at[1]);
    if (written_out(text) > LONGEST_EXPRESSION)
        gt_usage_error("--kernel-name takes an expression of up to %d characters, with its repeats "
                       "written out; use * for large counts",
                       LONGEST_EXPRESSION);
}

static void check_name(void)
{
    const char *text = name + (gt_begins_with(name, GT_REGEX_PREFIX) ? strlen(GT_REGEX_PREFIX) : 0);
    if (!*text)
        gt_usage_error("--kernel-name needs a name, as in jacobi or regex:^gemm");
    if (text == name) {
        if (strpbrk(name, ":<( *|^$["))
            gt_usage_error("--kernel-name takes a name without scope, template arguments or "
                           "parameters, or regex:EXPRESSION; not '%s'",
                           name);
        return;
    }
    /* ncu takes these, and regcomp would quietly read them as letters. */
    if (strcasestr(text, "\\d"))
        gt_usage_error("--kernel-name takes a POSIX expression: write [0-9] for \\d");
    check_cost(text);
    regex_t expression;
    char reason[128];
    int error = regcomp(&expression, text, GT_REGEX_FLAGS);
    if (error) {
        regerror(error, &expression, reason, sizeof reason);
        gt_usage_error("bad expression in --kernel-name '%s': %s", name, reason);
    }
    regfree(&expression);
}

static void read_launches(void)
{
    int64_t skipped = 0, counted = DEFAULT_COUNT;
    if (skip && !gt_parse_count(skip, &skipped))
        gt_usage_error("--launch-skip takes a whole number, not '%s'", skip);
    if (count && (!gt_parse_count(count, &counted) || !counted))
        gt_usage_error("--launch-count takes a whole number from 1, not '%s'", count);
    launches = gt_format("%" PRId64 " %" PRId64, skipped, counted);
}

static void read_class(char *word, int64_t from_ns[GT_CALL_CLASSES])
{
    enum { ALL = GT_CALL_CLASSES, TRUE, NONE };
    static const char *const classes[] = {"kernel", "memory", "sync",  "other", "all",
                                          "true",   "none",   "false", NULL};
    const char *class_name = strsep(&word, ":");
    int class = gt_option_choice("--cudabacktrace", class_name, classes);
    int64_t ns = DEFAULT_THRESHOLD_NS;
    if (word && !gt_parse_time_in(word, 1, &ns))
        gt_usage_error("--cudabacktrace takes nanoseconds or a time after the colon, as in "
                       "sync:10000 or sync:10us, not '%s'",
                       word);
    for (int i = 0; i < GT_CALL_CLASSES; i++)
        if (class == i || class >= ALL)
            from_ns[i] = class >= NONE ? -1 : ns;
}

static void read_backtraces(void)
{
    int64_t from_ns[GT_CALL_CLASSES] = {-1, -1, -1, -1};
    char *list = gt_strdup(backtraces);
    for (char *rest = list; rest;)
        read_class(strsep(&rest, ","), from_ns);
    free(list);
    bool has_any = false;
    for (int i = 0; i < GT_CALL_CLASSES; i++)
        has_any = has_any || from_ns[i] >= 0;
    thresholds = has_any ? gt_strdup("") : NULL;
    for (int i = 0; has_any && i < GT_CALL_CLASSES; i++)
        gt_append(&thresholds, "%" PRId64 " ", from_ns[i]);
}

unsigned gt_kernel_options_check(unsigned traced)
{
    if (backtraces)
        read_backtraces();
    if (!metrics && (name || skip || count))
        gt_usage_error("%s chooses launches for --kernel-metrics; add that",
                       name   ? "--kernel-name"
                       : skip ? "--launch-skip"
                              : "--launch-count");
    if (!gt_option_is_on(metrics))
        return 0;
    if (!(traced & GT_COLLECT_CUDA))
        gt_usage_error("--kernel-metrics needs cuda in --trace");
    if (name)
        check_name();
    read_launches();
    return GT_COLLECT_KERNEL_METRICS;
}

void gt_kernel_options_export(void)
{
    gt_variable_set_or_clear(GT_ENV_KERNEL_NAME, launches ? name : NULL);
    gt_variable_set_or_clear(GT_ENV_LAUNCHES, launches);
    gt_variable_set_or_clear(GT_ENV_BACKTRACES, thresholds);
}
