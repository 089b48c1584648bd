/* gtanalyze: what cost a job its time, who is to blame, and what mending it would gain. */
#include "analysis/gtanalyze/conditions.h"
#include "analysis/gtanalyze/hang.h"
#include "analysis/gtanalyze/ncu.h"
#include "analysis/synthetic.h"
#include "util/streams.h"

#include <string.h>
#include <unistd.h>

static const char *rules, *min_cost, *help_rules, *fail_if;
static const char *critical_path, *efficiency, *what_if, *steps, *hang, *diff, *ncu;
static GT_VECTOR(char *) scenarios;

static const gt_option options[] = {
    {"rule", 'r', "LIST",
     "only these rules, with thresholds as in gpu_gaps:gap=5ms; "
     "all keeps the rest",
     .value = &rules, .is_list = true, .offers = gt_rule_names},
    {"min-cost", 0, "COST",
     "the least that a finding costs, as in 1% or 20ms "
     "(default 5%, with -r 0.1%)",
     .value = &min_cost},
    {"help-rules", 0, NULL, "list the rules and their thresholds", .value = &help_rules},
    {"critical-path", 0, NULL, "the chain of work that set the run time", .value = &critical_path},
    {"efficiency", 0, NULL, "the POP metrics, for the ranks and for the GPUs",
     .value = &efficiency},
    {"what-if", 0, "NAME=FACTOR",
     "predict the run time if a range, a kernel or the network took that many "
     "times as long. NAME@RANKS changes only those ranks, commas "
     "join changes, and each --what-if is a scenario of its own",
     .value = &what_if},
    {"steps", 0, "[RANGE]",
     "each iteration's time and slowest rank; without a range, they are found", .value = &steps},
    {"hang", 0, NULL, "who waits for whom in a killed or running job", .value = &hang},
    {"diff", 0, NULL, "what got slower or faster from the first input, A, to the second, B",
     .value = &diff},
    {"ncu", 0, NULL, "only the Nsight Compute command for the top kernel", .value = &ncu},
    {"fail-if", 0, "CONDITION",
     "exit with 3 if it holds, as in 'gpu_parallel_efficiency<0.8', "
     "'straggler>10%' or, with --diff, 'slowdown>1.05'",
     .value = &fail_if, .is_list = true},
    {0}};

static void note_option(const gt_option *option, const char *value)
{
    if (option->value != &what_if)
        return;
    gt_check_scenario(value);
    gt_push(&scenarios, gt_strdup(value));
}

static const gt_command command = {
    .name = "gtanalyze",
    .usage = "[OPTIONS] TIMELINE | FOLDER | TRACE...",
    .summary = "Says what cost a job most time, who is to blame, and what to try.",
    .statuses = GT_USUAL_STATUSES ",\nand 3 if a condition of --fail-if holds.",
    .examples = "gtanalyze job.h5\n"
                "gtanalyze --what-if checkpoint=0 job.h5\n"
                "gtanalyze --hang run\n"
                "gtanalyze --diff before.h5 after.h5 --fail-if 'slowdown>1.05'\n",
    .tables = {options, gt_query_options},
    .check = note_option};

/* The word after --steps is its range, unless it is an option, a file, or the only input. Returns
 * the range, and takes it out of the arguments. */
static const char *take_step_range(int *argc, char **argv)
{
    for (int i = 1; argv[i] && strcmp(argv[i], "--") != 0; i++) {
        const char *next = argv[i + 1];
        if (gt_begins_with(argv[i], "--steps="))
            return argv[i] + strlen("--steps=");
        if (strcmp(argv[i], "--steps") == 0 && next && *next != '-' && *argc > 3 &&
            access(next, F_OK) != 0) {
            memmove(argv + i + 1, argv + i + 2, (size_t)(--*argc - i) * sizeof *argv);
            return next;
        }
    }
    return NULL;
}

/* Returns whether the report is the diagnosis. */
static bool check_report(int inputs)
{
    const char *names[] = {gt_option_is_on(critical_path) ? "--critical-path" : NULL,
                           gt_option_is_on(efficiency) ? "--efficiency" : NULL,
                           what_if ? "--what-if" : NULL,
                           steps ? "--steps" : NULL,
                           gt_option_is_on(hang) ? "--hang" : NULL,
                           gt_option_is_on(diff) ? "--diff" : NULL,
                           gt_option_is_on(ncu) ? "--ncu" : NULL};
    const char *first = NULL;
    for (size_t i = 0; i < GT_COUNT(names); i++) {
        if (first && names[i])
            gt_usage_error("%s and %s are different reports; ask for one at a time", first,
                           names[i]);
        first = first ? first : names[i];
    }
    if (first && (min_cost || (rules && !fail_if)))
        gt_usage_error("%s does not go with %s", min_cost ? "--min-cost" : "--rule", first);
    if (gt_option_is_on(diff) && inputs != 2)
        gt_usage_error("--diff takes two inputs, each a timeline, a folder or one trace");
    return !first;
}

static bool is_whole(const gt_request *request)
{
    return request->query.is_narrowed || gt_job_has_exited(&request->query);
}

/* Returns how many times as long B took as A, or -1. */
static double compare(char *const *path, const gt_request *after)
{
    gt_request before = gt_request_open(path, 1, false);
    gt_tell_if_synthetic(&before.query, before.query.style, "in A, ");
    gt_tell_if_synthetic(&after->query, after->query.style, "in B, ");
    gt_print_diff(&before, after);
    int64_t before_ns = is_whole(&before) ? gt_run_time(&before) : 0;
    gt_request_close(&before);
    return before_ns ? (double)gt_run_time(after) / (double)before_ns : -1;
}

static void print_ncu(const gt_request *request)
{
    char *line = gt_ncu_advice(&request->query, request->window);
    if (!line)
        gt_die("the chosen ranks ran no kernel in the window, other than those that communicate");
    if (request->query.style == GT_AS_COLUMN) {
        puts(line);
    } else {
        static const gt_heading headings[] = {{"command", GT_WORDS, false}};
        gt_printer *printer = gt_printer_begin(request->query.style, headings, GT_COUNT(headings));
        gt_printer_row(printer, (gt_cell[]){gt_words(line)});
        gt_printer_end(printer);
    }
    free(line);
}

int main(int argc, char **argv)
{
    gt_message_init(command.name);
    gt_streams_prepare();
    const char *step_range = take_step_range(&argc, argv);
    int count = gt_options_parse(&command, argc, argv);
    if (gt_option_is_on(help_rules)) {
        gt_print_rules();
        gt_flush_output();
        return GT_EXIT_OK;
    }
    bool diagnoses = check_report(count), compares = gt_option_is_on(diff);
    static gt_choice choice;
    static gt_conditions conditions;
    choice = gt_choose_rules(rules, min_cost);
    conditions = gt_conditions_parse(fail_if, &choice, compares);

    gt_request request = gt_request_open(argv + compares, count - compares, false);
    if (gt_option_is_on(ncu))
        gt_say_if_synthetic(request.query.timeline);
    else if (!compares)
        gt_tell_if_synthetic(&request.query, request.query.style, "");
    gt_efficiency metrics = {0};
    gt_diagnosis diagnosis = {0};
    double slowdown = -1;
    if (gt_option_is_on(efficiency) || gt_conditions_need(&conditions, GT_ON_METRIC))
        metrics = gt_measure_efficiency(&request);
    if (diagnoses || gt_conditions_need(&conditions, GT_ON_RULE))
        diagnosis = gt_diagnose(&request, &choice, false);

    if (diagnoses)
        gt_print_diagnosis(&request, &choice, &diagnosis);
    else if (compares)
        slowdown = compare(argv, &request);
    else if (what_if)
        gt_print_what_if(&request, scenarios.items, scenarios.count);
    else if (steps)
        gt_print_steps(&request, step_range);
    else if (gt_option_is_on(critical_path))
        gt_print_critical_path(&request);
    else if (gt_option_is_on(efficiency))
        gt_print_efficiency(&request, &metrics);
    else if (gt_option_is_on(ncu))
        print_ncu(&request);
    else
        gt_print_hang(&request.query);

    gt_flush_output();
    int status =
        gt_conditions_check(&conditions, &metrics, &diagnosis, slowdown, is_whole(&request));
    gt_diagnosis_free(&diagnosis);
    gt_conditions_free(&conditions);
    gt_request_close(&request);
    return status;
}
