/* gtstats: summary tables of a job. */
#include "analysis/gtstats/reports.h"

#include <stdio.h>
#include <string.h>

#define REPORTS(X) X(capture_sum) X(clock_sync) X(mpi_wait_sum) X(mpi_msg_matrix) X(mpi_call_sum)

#define NAME(report) #report,
#define FUNCTION(report) gt_##report,
static const char *const report_names[] = {REPORTS(NAME) NULL};
static void (*const reports[])(const gt_query *) = {REPORTS(FUNCTION)};

static const char *wanted;

static const gt_option options[] = {{"report", 'r', "LIST",
                                     "capture_sum     what was recorded, and how each rank ended\n"
                                     "clock_sync      each rank's clock offset, drift and error\n"
                                     "mpi_wait_sum    MPI time and wait by call and pattern\n"
                                     "mpi_msg_matrix  point-to-point messages between ranks\n"
                                     "mpi_call_sum    MPI bytes and time by call and communicator\n"
                                     "The default is all of them, one after the other.",
                                     &wanted, true},
                                    {0}};

static const gt_command command = {
    .name = "gtstats",
    .usage = "[OPTIONS] TIMELINE | FOLDER | TRACE...",
    .summary = "Prints summary tables of a job, for the whole run unless told otherwise.",
    .epilogue = "Examples:\n"
                "  gtstats -r capture_sum run\n"
                "  gtstats -r mpi_msg_matrix -f csv job.h5\n",
    .tables = {options, gt_query_options}};

typedef GT_VECTOR(size_t) report_list;

static report_list choose_reports(void)
{
    report_list chosen = {0};
    for (size_t i = 0; i < GT_COUNT(reports) && !wanted; i++)
        gt_push(&chosen, i);
    char *copy = wanted ? gt_strdup(wanted) : NULL, *rest = copy;
    for (const char *name; (name = strsep(&rest, ","));)
        gt_push(&chosen, (size_t)gt_option_choice("--report", name, report_names));
    free(copy);
    return chosen;
}

/* Several reports are set apart by an empty line, or in JSON, keyed by name in one object. */
static void introduce(gt_style style, const char *name, bool is_first)
{
    if (style == GT_AS_JSON)
        printf("%s\"%s\": ", is_first ? "{" : ",", name);
    else if (style == GT_AS_COLUMN || style == GT_AS_TABLE)
        printf("%s** %s\n", is_first ? "" : "\n", name);
    else if (!is_first)
        putchar('\n');
}

int main(int argc, char **argv)
{
    gt_message_init(command.name);
    int count = gt_options_parse(&command, argc, argv);
    report_list chosen = choose_reports();
    gt_query query;
    gt_query_open(&query, argv, count);
    for (size_t i = 0; i < chosen.count; i++) {
        if (chosen.count > 1)
            introduce(query.style, report_names[chosen.items[i]], i == 0);
        reports[chosen.items[i]](&query);
    }
    if (chosen.count > 1 && query.style == GT_AS_JSON)
        puts("}");
    gt_query_close(&query);
    free(chosen.items);
    return gt_finish_output();
}
