/* All that gtwrap reads before it starts the program. The input's first line is the command line,
 * and the rest a command file; since there can be only one, no other file is ever opened. */
#include "tests/fuzz/harness.h"
#include "tests/fuzz/words.h"

#include "trace/model.h"
#include "util/memory.h"
#include "wrap/collect/kernel_choice.h"
#include "wrap/command_line.h"
#include "wrap/kernel_options.h"
#include "wrap/nsys.h"
#include "wrap/plan_options.h"
#include "wrap/subset.h"
#include "wrap/variables.h"

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's name */
int __wrap_execlp(const char *file, const char *first, ...)
{
    (void)file, (void)first;
    return -1;
}

/* What gtwrap has let through, the program must be able to use. */
static void choose_kernels(void)
{
    gt_kernel_choice choice;
    gt_kernel_options_export();
    if (!gt_kernel_choice_read(&choice) || choice.skip < 0 || choice.count < 1)
        abort();
    gt_kernel_choice_matches(&choice, "_ZN2ns22relax_rows_aaaaaaaaaaaILi2EEEvPf");
    if (choice.is_regex)
        regfree(&choice.expression);
    free(choice.name);
}

static void name_trace(const char *pattern, gt_identity who)
{
    gt_expansion name;
    bool is_named = gt_pattern_expand(gt_pattern_number(pattern, who), who, &name);
    if (!*(is_named ? name.stem : name.error))
        abort();
}

void fuzz_one(char *data, size_t size)
{
    char *end = memchr(data, '\n', size), *text = end ? end + 1 : data + size;
    char *words[FUZZ_MOST_WORDS + 1] = {"gtwrap", "--command-file",
                                        (char *)fuzz_file(text, (size_t)(data + size - text))};
    if (end)
        *end = '\0';
    gt_launch launch = {0};
    gt_command_line_read(fuzz_split(data, words, 3), words, &launch);

    const gt_plan *plan = gt_plan_chosen();
    for (size_t i = 0; i < GT_COUNT(plan->numbers); i++)
        if (plan->numbers[i] < 0)
            abort();
    gt_identity who = {4711, 3, 8};
    gt_subset_choose(&launch, who);
    gt_nsys_warn(false);
    name_trace(launch.pattern, who);
    free(gt_variables_get(launch.variables, "A"));
    if (launch.collectors & GT_COLLECT_KERNEL_METRICS)
        choose_kernels();
}
