/* The lists of reports, formats and outputs that gtstats pairs, through a table like its own. */
#include "tests/fuzz/harness.h"
#include "tests/fuzz/words.h"

#include "analysis/gtstats/tasks.h"

/* Only their names, with every argument, which spares building the analysis. */
#define REPORT(report)                                                                             \
    const gt_report gt_##report = {#report, sizeof #report % 2 ? "old" #report : NULL,             \
                                   .arguments = GT_ARG_ROWS * 2 - 1, .is_default = true};
#include "analysis/gtstats/reports.def"

static const char *reports, *formats, *outputs, *time_unit;

static const gt_option options[] = {{"report", 'r', "LIST", "", .value = &reports, .is_list = true},
                                    {"format", 'f', "LIST", "", .value = &formats, .is_list = true},
                                    {"output", 'o', "LIST", "", .value = &outputs, .is_list = true},
                                    {"timeunit", 0, "UNIT", "", .value = &time_unit},
                                    {0}};

static const gt_command command = {"fuzz", "", "Fuzzes.", .examples = "", .tables = {options}};

void fuzz_one(char *data, size_t size)
{
    (void)size;
    char *words[FUZZ_MOST_WORDS + 1] = {"fuzz"};
    int count = gt_options_parse(&command, fuzz_split(data, words, 1), words);
    gt_units units = {0};
    if (time_unit)
        gt_units_take_time(&units, time_unit);
    const gt_tasks *tasks = gt_plan_tasks(reports, formats, outputs, count ? words[0] : "", units);
    for (size_t i = 0; i < tasks->count; i++)
        if (tasks->items[i].choice.rows < 0 || !gt_style_names[tasks->items[i].style])
            abort();
}
