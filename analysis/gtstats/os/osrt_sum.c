#include "analysis/gtstats/cuda/time_sums.h"

static const gt_heading headings[] = {GT_SUMMARY_HEADINGS("Num Calls"), {"Name", GT_WORDS, false}};

enum { ON_MAIN }; /* of a group's sums */

/* Helper threads that sleep all their lives head the table, and hold nobody up. */
static void find_largest(const gt_request *request, const gt_tally *tally)
{
    const gt_group *largest = NULL;
    int64_t on_main_ns = 0;
    for (size_t i = 0; tally->total > 0 && i < tally->groups.count; i++) {
        const gt_group *group = tally->groups.items[i];
        on_main_ns += group->sums[ON_MAIN];
        largest = !largest || group->sums[ON_MAIN] > largest->sums[ON_MAIN] ? group : largest;
    }
    if (!largest || !on_main_ns || on_main_ns == tally->total) {
        gt_find_largest_share(request, tally, "system calls");
        return;
    }
    char *name = gt_printable(largest->key.texts[0], GT_PAGE_WIDTH * 2 / 3);
    gt_add_finding(request,
                   "Of %s in system calls on main threads, %s goes to %s. The table also has %s on "
                   "other threads.",
                   gt_label_time(on_main_ns).text,
                   gt_label_percent(largest->sums[ON_MAIN], on_main_ns).text, name,
                   gt_label_time(tally->total - on_main_ns).text);
    free(name);
}

static void add_call(gt_batch *to, const gt_call_row *call)
{
    if (call->cause != GT_CAUSE_OS)
        return;
    gt_group *group =
        gt_tally_group(&to->tally, (gt_key){.texts = {gt_query_string(to->query, call->name)}});
    gt_tally_add_call(&to->tally, group, call);
    const gt_rank_thread_row *thread = gt_thread_at(to->parts, call->thread);
    if (thread && thread->tid == thread->pid)
        group->sums[ON_MAIN] = gt_add_bytes(group->sums[ON_MAIN], call->duration_ns);
}

static void run(const gt_request *request)
{
    gt_tally *tally = request->tally;
    gt_tally_finish(tally, gt_by_total);
    gt_list_time_sums(request, tally, false);
    find_largest(request, tally);
}

const gt_report gt_osrt_sum = {
    .name = "osrt_sum",
    .older_name = "osrtsum",
    .title = "time in I/O, sleeps, polls and locks",
    .help =
        "The time of all threads in each call to the system, from gtwrap -t osrt. Left out are\n"
        "calls shorter than --osrt-threshold, those made within MPI or CUDA, and those that\n"
        "never returned. In a row such as `usleep between MPI polls`, a run of such sleeps, of\n"
        "up to 100 ms, counts as one call.\n",
    .is_default = true,
    .subject = "system call",
    .collectors = GT_COLLECT_OSRT,
    GT_HEADINGS(headings),
    .gatherer = &(const gt_gatherer){.call = add_call},
    .run = run};
