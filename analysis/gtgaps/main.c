/* gtgaps: when each GPU sat idle, beside the time that its rank waited in MPI. */
#include "analysis/gtgaps/reports.h"
#include "analysis/synthetic.h"
#include "util/streams.h"
#include "util/text.h"

enum { GAPS_FOR_PEOPLE = 20 };

static const char *by = "rank", *min, *top;

static const char *const report_names[] = {"rank", "cause", "gap", "device", "blame", NULL};
static void (*const reports[])(const gt_request *) = {gt_by_rank, gt_by_cause, gt_by_gap,
                                                      gt_by_device, gt_by_blame};

static const gt_option options[] = {
    {"by", 0, "WHAT",
     "what a row is for\n"
     "rank: busy, idle and MPI wait for each rank (the default)\n"
     "cause: idle time by cause and NVTX range, with its main call\n"
     "gap: single gaps, longest first\n"
     "device: physical GPUs, with all the ranks that share each\n"
     "blame: whom each rank waited for in the end, and what that one did",
     .value = &by, .offers = report_names},
    {"min", 0, "TIME", "with --by gap: only gaps at least this long", .value = &min},
    {"top", 0, "N", "with --by gap: only the N longest (default 20 for people, else all)",
     .value = &top},
    {0}};

static const gt_command command = {
    .name = "gtgaps",
    .usage = "[OPTIONS] TIMELINE | FOLDER | TRACE...",
    .summary = "Says how long each GPU sat idle, how long its rank waited in MPI, and why.",
    .examples = "gtgaps job.h5\n"
                "gtgaps --by cause --range solve job.h5\n"
                "gtgaps --by blame job.h5\n"
                "gtgaps --by gap --min 1ms -f csv run\n",
    .tables = {options, gt_query_options}};

int main(int argc, char **argv)
{
    gt_message_init(command.name);
    gt_streams_prepare();
    int count = gt_options_parse(&command, argc, argv);
    void (*report)(const gt_request *) = reports[gt_option_choice("--by", by, report_names)];
    gt_request request = {.top = GT_NEVER};
    if ((min || top) && report != gt_by_gap)
        gt_usage_error("%s only goes with --by gap", min ? "--min" : "--top");
    if (min && !gt_parse_time(min, &request.min_ns))
        gt_usage_error("--min takes a time such as 50us or 1ms, not '%s'", min);
    if (top && (!gt_parse_count(top, &request.top) || !request.top))
        gt_usage_error("--top takes a number from 1 up, not '%s'", top);

    gt_query_open(&request.query, argv, count);
    if (!top && request.query.style == GT_AS_COLUMN)
        request.top = GAPS_FOR_PEOPLE;
    request.window = gt_job_window(&request.query);
    gt_tell_if_synthetic(&request.query, request.query.style, "");
    report(&request);
    gt_query_close(&request.query);
    gt_flush_output();
    return GT_EXIT_OK;
}
