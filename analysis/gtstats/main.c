/* gtstats: summary tables of a job. */
#include "analysis/gtstats/sheet.h"
#include "analysis/gtstats/tasks.h"
#include "util/streams.h"

#include <string.h>

static const char *reports, *formats, *outputs, *by_rank, *time_unit, *overwrite, *help_reports,
    *quiet, *ignored, *filter;

static const char *const time_units[] = {"nsec", "usec", "msec", "seconds", NULL};

static const gt_option options[] = {
    {"report", 'r', "LIST",
     "the reports, each as NAME[:ARGUMENT...]; the default is the "
     "usual summaries that have data",
     .value = &reports, .is_list = true, .offers = gt_report_names},
    {"help-reports", 0, "[NAME|ALL]", "list the reports, or describe one or all",
     .value = &help_reports, .offers = gt_report_names},
    {"format", 'f', "LIST",
     "column (for people), table, csv, tsv, json, hdoc or htable; "
     "the default is column, and csv for a file. Units may follow, "
     "as in csv:mem=B:time=us",
     .value = &formats, .is_list = true, .offers = gt_style_names},
    {"output", 'o', "LIST",
     "- for stdout (the default), BASE for BASE_REPORT.csv, or . to "
     "take BASE from the input. The nth report gets the nth format "
     "and output; a shorter list repeats its last item",
     .value = &outputs, .is_list = true},
    {"force-overwrite", 0, NULL, "replace files that exist", .value = &overwrite},
    {"by-rank", 0, NULL, "rows for each rank, instead of for all together", .value = &by_rank},
    {"timeunit", 0, "UNIT", "nsec, usec, msec or seconds, for Nsight Systems' columns",
     .value = &time_unit, .offers = time_units},
    {"quiet", 'q', NULL, "do not name the files that were written", .value = &quiet},
    {"force-export", 0, NULL, "accepted for scripts that were written for nsys; does nothing",
     .value = &ignored},
    {"sqlite", 0, "FILE", NULL, .value = &ignored},
    {"report-dir", 0, "FOLDER", NULL, .value = &ignored},
    {"filter-time", 0, "TIMES", NULL, .value = &filter},
    {"filter-nvtx", 0, "RANGE", NULL, .value = &filter},
    {0}};

static const gt_command command = {
    .name = "gtstats",
    .usage = "[OPTIONS] TIMELINE | FOLDER | TRACE...",
    .summary = "Prints summary tables of a job, for the whole run unless told otherwise.",
    .examples = "gtstats run\n"
                "gtstats -r cuda_gpu_kern_sum:base --by-rank run\n"
                "gtstats -r cuda_api_sum,mpi_msg_matrix -f csv -o . job.h5\n",
    .tables = {options, GT_QUERY_OPTIONS_BUT_FORMAT}};

int main(int argc, char **argv)
{
    gt_message_init(command.name);
    gt_streams_prepare();
    int count = gt_options_parse(&command, argc, argv);
    if (filter)
        gt_usage_error("for --filter-time write --from and --to, with units such as 40ns; for "
                       "--filter-nvtx write --range DOMAIN:NAME, which takes every instance");
    gt_units units = {0};
    if (time_unit && !gt_units_take_time(&units, time_unit))
        gt_usage_error("--timeunit takes nsec, usec, msec or seconds, not '%s'%s", time_unit,
                       gt_did_you_mean(time_unit, time_units).text);
    if (help_reports) {
        gt_describe_reports(gt_option_is_on(help_reports) ? argv[0] : help_reports);
        gt_flush_output();
        return GT_EXIT_OK;
    }
    const gt_tasks *tasks = gt_plan_tasks(reports, formats, outputs, count ? argv[0] : "", units);
    gt_query query;
    gt_query_open(&query, argv, count);
    for (size_t i = 0; i < tasks->count; i++)
        if (tasks->items[i].path)
            gt_output_check(&tasks->items[i], gt_option_is_on(overwrite));
    gt_output_start(&query, tasks->items);
    gt_print_reports(&query, tasks->items, tasks->count, gt_option_is_on(by_rank),
                     gt_option_is_on(quiet));
    gt_output_finish();
    gt_query_close(&query);
    gt_flush_output();
    return GT_EXIT_OK;
}
