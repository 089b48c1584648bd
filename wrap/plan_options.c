#include "wrap/plan_options.h"

#include "util/memory.h"
#include "util/text.h"
#include "wrap/cuda_options.h"
#include "wrap/host_options.h"
#include "wrap/nsys.h"
#include "wrap/variables.h"

#include <signal.h>
#include <stdio.h>
#include <string.h>

/* A sealed trace has up to 50 kB of HDF5's own. */
enum { SMALLEST_TRACE = 100000 };

static const char *delay, *duration, *kill_with, *trigger, *range, *range_end, *start_later;
static const char *included, *excluded, *max_size, *tmpdir, *stats, *exports;

#define GT_EXPORT(name, ...) #name ", "
static const char export_help[] = "run gtexport on each trace at the end, for any of "
#include "trace/exports.def"
                                  "or none";
#undef GT_EXPORT

#define GT_EXPORT(name, ...) #name,
static const char *const export_types[] = {
#include "trace/exports.def"
    "none", NULL};
#undef GT_EXPORT

static const char *const triggers[] = {"none", "cudaProfilerApi", "nvtx", NULL};
static const char *const range_ends[] = {
    "none", "stop", "stop-shutdown", "repeat", "repeat-shutdown", NULL};
static const char *const signals[] = {"none", "sigterm", "sigkill", NULL};

const gt_option gt_plan_options[] = {
    {"delay", 'y', "TIME", "start capturing this long after the program starts", .value = &delay},
    {"duration", 'd', "TIME", "end the capture this long after it starts", .value = &duration},
    {"capture-range", 'c', "KIND",
     "capture only within ranges: cudaProfilerApi, nvtx, or none "
     "(the default)",
     .value = &trigger, .offers = triggers},
    {"nvtx-capture", 'p', "RANGE", "the range for -c nvtx: NAME, NAME@DOMAIN or NAME@*",
     .value = &range},
    {"capture-range-end", 0, "WHAT",
     "at a range's end: none, stop, stop-shutdown (the default), "
     "repeat[:N] or repeat-shutdown:N",
     .value = &range_end, .offers = range_ends},
    {"kill", 0, "SIGNAL",
     "sent to the program after --duration or a shutdown: none (the "
     "default), sigterm, sigkill or a number",
     .value = &kill_with, .offers = signals},
    {"start-later", 'Y', NULL, "capture only between gtctl start and gtctl stop",
     .value = &start_later},
    {"nvtx-domain-include", 0, "LIST", "record only these NVTX domains; `default` is one",
     .value = &included, .is_list = true},
    {"nvtx-domain-exclude", 0, "LIST", "record all NVTX domains but these", .value = &excluded,
     .is_list = true},
    {"max-size", 0, "SIZE", "end a trace before it passes this size: 500M, 2G", .value = &max_size},
    {"tmpdir", 0, "FOLDER", "write the trace there, and move it to its name at the end",
     .value = &tmpdir},
    {"stats", 0, NULL, "print gtstats for each trace at the end", .value = &stats},
    {"export", 0, "LIST", export_help, .value = &exports, .is_list = true, .offers = export_types},
    {0}};

static gt_plan plan;
static char *range_name, *range_domain, *domains;

static int64_t time_of(const char *option, const char *text)
{
    int64_t ns = 0;
    if (text && (!gt_parse_time(text, &ns) || ns > GT_NEVER / 4))
        gt_usage_error("%s takes a time such as 30, 2.5s, 300ms or 10min, not '%s'", option, text);
    return ns;
}

static int64_t signal_of(const char *text)
{
    int64_t number = 0;
    if (!text || strcmp(text, "none") == 0)
        return 0;
    if (strcasecmp(text, "sigterm") == 0 || strcasecmp(text, "sigkill") == 0)
        return strcasecmp(text, "sigterm") == 0 ? SIGTERM : SIGKILL;
    if (!gt_parse_count(text, &number) || number > SIGRTMAX)
        gt_usage_error("--kill takes none, sigterm, sigkill or a signal's number, not '%s'%s", text,
                       gt_did_you_mean(text, signals).text);
    return number;
}

/* K, M, G and T are powers of 1,024, as SLURM has them; kB, MB and so on are powers of 1,000. */
static int64_t size_of(const char *text)
{
    int64_t size = 0;
    if (text && (!gt_parse_size(text, &size) || size < SMALLEST_TRACE))
        gt_usage_error("--max-size takes a size from 100kB up, such as 500M or 2G, not '%s'", text);
    return size;
}

/* Copies up to the first `stop` that has no backslash before it, and leaves `*text` there. */
static char *take_word(const char **text, char stop)
{
    char *word = gt_strdup(*text), *to = word;
    for (; **text && **text != stop; ++*text) {
        *text += **text == '\\' && (*text)[1];
        *to++ = **text;
    }
    *to = '\0';
    return word;
}

static void read_range(const char *text)
{
    range_name = take_word(&text, '@');
    if (!*range_name)
        gt_usage_error("-p needs the name of a range, as in -p step or -p step@solver");
    text += *text == '@';
    range_domain = strcmp(text, "*") == 0 ? NULL : take_word(&text, '\0');
}

static void read_range_end(const char *text)
{
    enum { NONE, STOP, STOP_SHUTDOWN, REPEAT, REPEAT_SHUTDOWN };
    const char *count = text;
    char *word = take_word(&count, ':');
    int end = gt_option_choice("--capture-range-end", word, range_ends);
    free(word);
    plan.ranges = end == NONE ? 0 : end == REPEAT ? GT_NEVER : 1;
    plan.kills_after_ranges = end == STOP_SHUTDOWN || end == REPEAT_SHUTDOWN;
    if (*count ? end < REPEAT || !gt_parse_count(count + 1, &plan.ranges) || !plan.ranges
               : end == REPEAT_SHUTDOWN)
        gt_usage_error("--capture-range-end does not take '%s'; a count from 1 goes with repeat "
                       "and repeat-shutdown, as in repeat:3",
                       text);
}

static void read_trigger(unsigned collectors)
{
    static const unsigned needs[] = {0, GT_COLLECT_CUDA, GT_COLLECT_NVTX};
    if (trigger && strcmp(trigger, "hotkey") == 0)
        gt_usage_error("-c hotkey is Nsight Systems' own; use --start-later and gtctl");
    plan.trigger = trigger ? needs[gt_option_choice("--capture-range", trigger, triggers)] : 0;
    if (plan.trigger & ~collectors)
        gt_usage_error("-c %s needs %s in --trace", trigger,
                       plan.trigger == GT_COLLECT_CUDA ? "cuda" : "nvtx");
    if (plan.trigger == GT_COLLECT_NVTX && !range)
        gt_usage_error("-c nvtx needs the range's name: add -p NAME or -p NAME@DOMAIN");
    /* With -c none or cudaProfilerApi it is left over from another run, and means nothing. */
    if (range && !trigger)
        gt_usage_error("-p names the range for -c nvtx; add that");
    if (range)
        read_range(range);
    read_range_end(range_end ? range_end : "stop-shutdown");
}

static void read_domains(unsigned collectors)
{
    if (included && excluded)
        gt_usage_error("give --nvtx-domain-include or --nvtx-domain-exclude, not both");
    const char *list = included ? included : excluded;
    if (!(collectors & GT_COLLECT_NVTX)) {
        domains = gt_format("+%s", gt_library_domains());
        return;
    }
    domains = included ? gt_format("+%s", gt_library_domains()) : list ? gt_strdup("-") : NULL;
    for (; list; list = *list ? list + 1 : NULL) {
        bool is_escaped = *list == '\\';
        char *word = take_word(&list, ',');
        if (!*word || strchr(word, '\n'))
            gt_usage_error("a list of NVTX domains is written as in default,NCCL, not '%s'",
                           included ? included : excluded);
        gt_append(&domains, "%s\n", !is_escaped && !strcmp(word, "default") ? "" : word);
        free(word);
    }
}

static void read_exports(const char *list)
{
    for (; list; list = *list ? list + 1 : NULL) {
        char *word = take_word(&list, ',');
        if (strcmp(word, "none") != 0 && !gt_nsys_take_export(word))
            plan.exports |= INT64_C(1) << gt_option_choice("--export", word, export_types);
        free(word);
    }
}

void gt_plan_check(unsigned collectors)
{
    plan.is_steered = gt_option_is_on(start_later);
    plan.delay_ns = time_of("--delay", delay);
    plan.delay_ns = plan.is_steered ? 0 : plan.delay_ns;
    plan.duration_ns = time_of("--duration", duration);
    plan.kill_signal = signal_of(kill_with);
    plan.max_bytes = size_of(max_size);
    plan.has_stats = gt_option_is_on(stats);
    read_exports(exports);
    read_trigger(collectors);
    read_domains(collectors);
    gt_cuda_options_check(&plan);
    gt_host_options_check(&plan, collectors);
}

/* A job script's --tmpdir "$SCRATCH" may well be empty. */
const char *gt_plan_tmpdir(void)
{
    return tmpdir && *tmpdir ? tmpdir : NULL;
}

void gt_plan_export(void)
{
    char numbers[GT_COUNT(plan.numbers) * 24];
    for (size_t i = 0, used = 0; i < GT_COUNT(plan.numbers); i++)
        used += (size_t)snprintf(numbers + used, sizeof numbers - used, "%lld ",
                                 (long long)plan.numbers[i]);
    setenv(GT_ENV_PLAN, numbers, 1);
    gt_variable_set_or_clear(GT_ENV_RANGE, plan.trigger == GT_COLLECT_NVTX ? range_name : NULL);
    gt_variable_set_or_clear(GT_ENV_RANGE_DOMAIN, range_domain);
    gt_variable_set_or_clear(GT_ENV_DOMAINS, domains);
    gt_variable_set_or_clear(GT_ENV_TMPDIR, gt_plan_tmpdir());
}

const gt_plan *gt_plan_chosen(void)
{
    return &plan;
}
