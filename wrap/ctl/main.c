/* gtctl: starts and stops the capture of a running job, through its output folder. */
#include "trace/ring.h"
#include "util/options.h"
#include "util/streams.h"
#include "util/text.h"
#include "wrap/ctl/job.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

typedef enum { START, STOP, STATUS } verb;

typedef enum { CAPTURING, STOPPED, OUTSIDE_RANGE, PAUSED, FINISHED, SILENT } state;
static const char *const state_names[] = {"capturing", "stopped",  "outside_range",
                                          "paused",    "finished", "no_answer"};

typedef struct {
    const char *job;
    state state;
    int rank;
} line;

static const char *job, *timeout;

static const gt_option options[] = {
    {"job", 0, "ID", "only this job or job step, if several run in the folder", .value = &job},
    {"timeout", 0, "TIME",
     "how long to wait for the ranks, and for their answers "
     "(default 15s)",
     .value = &timeout},
    {0}};

static const gt_command command = {
    .name = "gtctl",
    .usage = "[OPTIONS] start|stop|status FOLDER",
    .summary = "Steers a job that runs under gtwrap --start-later and writes its traces to FOLDER, "
               "on all its nodes, and prints how the ranks then stand.",
    .examples = "gtctl start run; sleep 30; gtctl stop run\n"
                "gtctl status run --job 8812\n",
    .operands = GT_WORD_LIST("start|stop|status", "FOLDER"),
    .tables = {options}};

/* One that has ended meanwhile has no file left, which await_answers notices. */
static bool send_order(const gt_listener *listener, verb asked, uint64_t token)
{
    char *path = gt_format("%s" GT_CTL_ORDER, listener->stem);
    bool is_sent = asked == STATUS ? gt_order_repeat(path, token)
                                   : gt_order_write(path, (gt_order){asked == START, token});
    is_sent = is_sent || errno == ENOENT || gt_fail("cannot write %s: %s", path, strerror(errno));
    free(path);
    return is_sent;
}

/* Another gtctl may have come after us, and then its answer will do. */
static void await_answers(gt_listeners *listeners, uint64_t token, int64_t deadline_ns)
{
    for (bool is_waiting = true; is_waiting && gt_now(CLOCK_MONOTONIC) < deadline_ns;) {
        usleep((useconds_t)gt_clamp((int64_t)listeners->count * 1000, 20000, 1000000));
        is_waiting = false;
        for (size_t i = 0; i < listeners->count; i++) {
            gt_listener *one = &listeners->items[i];
            uint64_t before = one->token;
            if (before == token)
                continue;
            bool has_ended = !gt_listener_update(one);
            for (size_t r = 0; has_ended && r < one->ranks.count; r++)
                one->ranks.items[r].reasons = GT_OFF_OVER;
            if (has_ended || (one->token != before && one->token > token))
                one->token = token;
            is_waiting = is_waiting || one->token != token;
        }
    }
}

static size_t count_missing(const gt_listeners *listeners)
{
    int64_t found = 0, size = 0;
    for (size_t i = 0; i < listeners->count; i++)
        for (size_t r = 0; r < listeners->items[i].ranks.count; r++, found++)
            size = gt_max(size, listeners->items[i].ranks.items[r].size);
    return (size_t)gt_max(size - found, 0);
}

/* A start may be given right after the launch, so it is repeated until all ranks are there. */
static bool give_order(gt_listeners *listeners, char *folder, verb asked, uint64_t token,
                       int64_t deadline_ns)
{
    for (;;) {
        bool may_repeat = asked == START && gt_now(CLOCK_MONOTONIC) < deadline_ns - GT_SECOND;
        bool is_to_come = may_repeat && access(folder, F_OK) != 0 && errno == ENOENT;
        if (!is_to_come && !gt_listeners_find(listeners, folder, job))
            return false;
        bool fine = true;
        for (size_t i = 0; i < listeners->count; i++)
            fine = send_order(&listeners->items[i], asked, token) && fine;
        if (!fine || !may_repeat || (listeners->count && !count_missing(listeners)))
            return fine;
        usleep((useconds_t)gt_clamp((int64_t)listeners->count * 1000, 100000, 500000));
        gt_listeners_free(listeners);
    }
}

static state state_of(unsigned reasons)
{
    return reasons & GT_OFF_OVER     ? FINISHED
           : reasons & GT_OFF_HELD   ? STOPPED
           : reasons & GT_OFF_RANGE  ? OUTSIDE_RANGE
           : reasons & GT_OFF_PAUSED ? PAUSED
                                     : CAPTURING;
}

static int by_group(const line *a, const line *b)
{
    int order = strcmp(a->job, b->job);
    return order ? order : GT_ORDER(a->state, b->state);
}

static int by_group_and_rank(const void *left, const void *right)
{
    const line *a = left, *b = right;
    return by_group(a, b) ? by_group(a, b) : GT_ORDER(a->rank, b->rank);
}

static void print_group(const line *lines, size_t count)
{
    gt_rank_list list = {0};
    for (size_t i = 0; i < count; i++)
        if (!i || lines[i].rank != lines[i - 1].rank)
            gt_rank_list_add(&list, lines[i].rank, lines[i].rank);
    char *ranks = gt_rank_list_take(&list), *name = gt_printable(lines->job, 200);
    printf("%s: ranks %s%s%s\n", state_names[lines->state], ranks, *name ? " of job " : "", name);
    free(name);
    free(ranks);
}

/* False, after one line, if some rank is not as it was asked to be. */
static bool report(const gt_listeners *listeners, verb asked, uint64_t token)
{
    GT_VECTOR(line) lines = {0};
    size_t silent = 0, finished = 0;
    for (size_t i = 0; i < listeners->count; i++) {
        const gt_listener *one = &listeners->items[i];
        for (size_t r = 0; r < one->ranks.count; r++) {
            gt_rank_state rank = one->ranks.items[r];
            state found = one->token == token ? state_of(rank.reasons) : SILENT;
            gt_push(&lines, (line){*one->launch ? one->launch : one->job, found, rank.rank});
            silent += found == SILENT;
            finished += found == FINISHED;
        }
    }
    gt_sort(&lines, by_group_and_rank);
    for (size_t first = 0, end = 0; first < lines.count; first = end) {
        while (end < lines.count && by_group(&lines.items[first], &lines.items[end]) == 0)
            end++;
        print_group(lines.items + first, end - first);
    }
    free(lines.items);
    gt_flush_output();
    if (count_missing(listeners))
        gt_say("found only %zu of %zu ranks; the others have not started, or run without gtwrap",
               lines.count, lines.count + count_missing(listeners));
    if (silent)
        return gt_fail("%zu of %zu ranks did not answer: their job was killed or is suspended, or "
                       "the folder is not shared with their nodes",
                       silent, lines.count);
    return asked != START || finished < lines.count ||
           gt_fail("the capture has finished, and cannot be started again");
}

int main(int argc, char **argv)
{
    static const char *const verbs[] = {"start", "stop", "status", NULL};
    gt_message_init(command.name);
    gt_streams_prepare();
    if (gt_options_parse(&command, argc, argv) != 2)
        gt_usage_error("give start, stop or status and the job's folder, as in gtctl start run");
    verb asked = gt_option_choice("gtctl", argv[0], verbs);
    int64_t patience_ns = 3 * GT_CTL_SLOWEST_POLL;
    if (timeout && (!gt_parse_time(timeout, &patience_ns) || patience_ns > GT_NEVER))
        gt_usage_error("--timeout takes a time such as 30s, not '%s'", timeout);

    gt_listeners listeners = {0};
    uint64_t token = (uint64_t)gt_now(CLOCK_REALTIME);
    bool fine =
        give_order(&listeners, argv[1], asked, token, gt_now(CLOCK_MONOTONIC) + patience_ns);
    if (listeners.count) {
        await_answers(&listeners, token, gt_now(CLOCK_MONOTONIC) + patience_ns);
        fine = report(&listeners, asked, token) && fine;
    } else if (fine) {
        fine = gt_fail("no job%s%s is running under gtwrap --start-later with its traces in %s",
                       job ? " " : "", job ? job : "", argv[1]);
    }
    gt_listeners_free(&listeners);
    return fine ? GT_EXIT_OK : GT_EXIT_FAULT;
}
