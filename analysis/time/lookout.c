#include "analysis/time/lookout.h"

#include "analysis/time/roster.h"
#include "analysis/time/stack_uses.h"

struct gt_lookout {
    gt_stacks stacks;
    gt_stack_uses uses;
    gt_cursor samples, absences, constructs;
    const gt_sample_row *next_sample;
    const gt_descheduled_row *next_absence;
    const gt_host_call_row *next_construct;
    bool has_rows; /* of those three kinds */
    gt_roster roster;
    /* Reads ahead, for when each thread's last sample in the program's own code lapses. */
    gt_cursor scout;
    const gt_sample_row *next_scouted;
    int64_t *works_until_ns;
};

gt_lookout *gt_lookout_open(const gt_query *query, const gt_rank_row *rank, const gt_window *window)
{
    gt_lookout *lookout = gt_alloc(1, sizeof *lookout);
    lookout->stacks = gt_stacks_load(query, rank);
    lookout->uses = gt_stack_uses_create(&lookout->stacks);
    lookout->samples = gt_window_cursor(query, window, GT_SAMPLES, rank->samples);
    lookout->absences = gt_window_cursor(query, window, GT_DESCHEDULED, rank->descheduled);
    lookout->next_sample = gt_cursor_next(&lookout->samples);
    lookout->next_absence = gt_cursor_next(&lookout->absences);
    lookout->constructs = gt_window_cursor(query, window, GT_OPENMP, rank->openmp);
    lookout->next_construct = gt_cursor_next(&lookout->constructs);
    lookout->scout = gt_window_cursor(query, window, GT_SAMPLES, rank->samples);
    lookout->has_rows = rank->samples.count || rank->descheduled.count || rank->openmp.count;
    lookout->roster = gt_roster_create(query, rank);
    lookout->works_until_ns = gt_alloc(rank->threads.count, sizeof *lookout->works_until_ns);
    return lookout;
}

void gt_lookout_close(gt_lookout *lookout)
{
    if (!lookout)
        return;
    gt_cursor_close(&lookout->samples);
    gt_cursor_close(&lookout->absences);
    gt_cursor_close(&lookout->constructs);
    gt_cursor_close(&lookout->scout);
    gt_roster_free(&lookout->roster);
    gt_stacks_free(&lookout->stacks);
    free(lookout->uses.found);
    free(lookout->works_until_ns);
    free(lookout);
}

static gt_site own_site(const gt_stack_use *at)
{
    return at->is_in_program ? at->site : (gt_site){0};
}

static gt_site work_site(const gt_stack_use *at)
{
    return gt_is_at_work(at) ? at->site : (gt_site){0};
}

static gt_site openmp_site(const gt_stack_use *at)
{
    return (gt_site){.file = own_site(at).file, .line = own_site(at).line, .kind = GT_SITE_OPENMP};
}

gt_site gt_call_site(gt_lookout *lookout, const gt_call_row *call)
{
    return own_site(gt_use_of(&lookout->uses, call->stack));
}

static bool is_for_threads(const char *call)
{
    return strstr(call, "join") || strstr(call, "barrier") || strstr(call, "_cond_") ||
           strstr(call, "cnd_");
}

void gt_aim(gt_lookout *lookout, gt_watch *watch, uint32_t thread, gt_activity doing)
{
    const gt_call_row *call = doing.call;
    watch->thread = thread;
    watch->stand_in = doing.thread;
    watch->is_in_system = call && call->cause == GT_CAUSE_OS;
    watch->call_site = watch->is_in_system ? gt_call_site(lookout, call) : (gt_site){0};
    watch->awaits_threads = watch->is_in_system && call->os_kind == GT_OS_LOCK &&
                            is_for_threads(gt_query_string(lookout->stacks.query, call->name));
}

static int by_line(const void *left, const void *right)
{
    return GT_ORDER(gt_line_hash(((const gt_sighting *)left)->site),
                    gt_line_hash(((const gt_sighting *)right)->site));
}

static bool join(gt_sighting *sum, const gt_sighting *more)
{
    if (by_line(sum, more) != 0)
        return false;
    sum->ns += more->ns;
    sum->variance += more->variance;
    return true;
}

/* A thread may stay in its own code for hours. */
static void note(gt_watch *watch, gt_sighting sighting)
{
    enum { FEW = 64 };
    gt_sightings *seen = &watch->seen;
    if (sighting.ns <= 0 || (seen->count && join(&seen->items[seen->count - 1], &sighting)))
        return;
    gt_push(seen, sighting);
    if (seen->count < watch->tidy_at + FEW)
        return;
    gt_sort(seen, by_line);
    size_t kept = 1;
    for (size_t i = 1; i < seen->count; i++)
        if (!join(&seen->items[kept - 1], &seen->items[i]))
            seen->items[kept++] = seen->items[i];
    seen->count = kept;
    watch->tidy_at = 2 * kept;
}

static bool is_thread(const gt_lookout *lookout, uint32_t thread)
{
    return thread < lookout->roster.threads.count;
}

/* A worker that was taken to be parked is not, if it is seen at work in that time. */
static uint32_t find_subject(gt_lookout *lookout, const gt_watch *watch, gt_interval time)
{
    if (watch->thread == watch->stand_in || watch->is_in_system || !watch->host_ns ||
        !is_thread(lookout, watch->thread))
        return watch->stand_in;
    const gt_sample_row *sample = lookout->next_scouted;
    for (sample = sample ? sample : gt_cursor_next(&lookout->scout);
         sample && sample->time_ns < time.to_ns; sample = gt_cursor_next(&lookout->scout))
        if (gt_is_at_work(gt_use_of(&lookout->uses, sample->stack)))
            lookout->works_until_ns[sample->thread] = gt_sample_reach(sample);
    lookout->next_scouted = sample;
    return lookout->works_until_ns[watch->thread] > time.from_ns ? watch->thread : watch->stand_in;
}

static void note_sampled(gt_watch *watch, gt_site site, int64_t ns, int64_t period_ns)
{
    uint64_t function = gt_function_hash(site);
    double error_ns = function == watch->last_function ? 0 : (double)period_ns;
    watch->last_function = function;
    note(watch, (gt_sighting){site, ns, period_ns, error_ns * error_ns});
}

static gt_site site_of_worker(const gt_member *worker)
{
    gt_site site = worker->site;
    site.is_awaited = true;
    return site;
}

static void take_sample(gt_lookout *lookout, const gt_sample_row *sample, gt_interval time,
                        gt_watch *watches, size_t count)
{
    const gt_stack_use *at = gt_use_of(&lookout->uses, sample->stack);
    gt_roster *roster = &lookout->roster;
    gt_roster_add_sample(roster, sample, work_site(at), at->is_in_openmp);
    int64_t now_ns = sample->time_ns, period_ns = gt_sample_period(sample), unused_ns = GT_NEVER;
    /* A recorded wait is measured, and needs no samples. */
    if (now_ns < time.from_ns || !at->site.kind ||
        gt_openmp_wait_at(gt_member_of(roster, sample->thread), now_ns, &unused_ns).kind)
        return;
    for (gt_watch *watch = watches; watch < watches + count; watch++) {
        bool works =
            is_thread(lookout, watch->thread) && roster->members[watch->thread].work.to_ns > now_ns;
        if (!watch->host_ns || sample->thread != (works ? watch->thread : watch->stand_in) ||
            (at->is_in_poll && watch->host_ns < gt_length(time)))
            continue;
        const gt_member *worker =
            at->is_in_openmp ? gt_find_worker(roster, sample->thread, -GT_NEVER, now_ns, &unused_ns)
                             : NULL;
        /* A worker that is preempted may well be so by this thread's spinning. */
        gt_site site = worker             ? site_of_worker(worker)
                       : at->is_in_openmp ? openmp_site(at)
                                          : at->site;
        note_sampled(watch, site, period_ns, period_ns);
    }
}

/* What is known without samples of its own: that the thread waits, or is off its core. If it may
 * wait for others, `*since_ns` is when their work must have begun. A thread that is merely blocked
 * could be asleep beside one that is always busy. */
static gt_site find_wait(gt_lookout *lookout, const gt_watch *watch, int64_t now_ns,
                         int64_t *change_ns, int64_t *since_ns)
{
    *since_ns = -GT_NEVER;
    if (watch->awaits_threads)
        return watch->call_site;
    gt_member *member = &lookout->roster.members[watch->subject];
    gt_site site = gt_openmp_wait_at(member, now_ns, change_ns);
    if (site.kind)
        return site;
    site = gt_absence_at(member, now_ns, change_ns);
    if (!site.kind || !member->was_in_openmp)
        *since_ns = site.kind == GT_SITE_BLOCKED ? member->absence.start_ns : GT_NEVER;
    return site;
}

/* `part` of `time` has no rows within it. */
static void take_waits(gt_lookout *lookout, gt_interval part, gt_interval time, gt_watch *watch)
{
    if (!is_thread(lookout, watch->subject) || (!watch->host_ns && !watch->awaits_threads))
        return;
    int64_t whole_ns = watch->awaits_threads ? gt_length(time) : watch->host_ns;
    for (int64_t now_ns = part.from_ns, change_ns, since_ns; now_ns < part.to_ns;
         now_ns = change_ns) {
        change_ns = part.to_ns;
        gt_site site = find_wait(lookout, watch, now_ns, &change_ns, &since_ns);
        const gt_member *worker =
            since_ns == GT_NEVER
                ? NULL
                : gt_find_worker(&lookout->roster, watch->subject, since_ns, now_ns, &change_ns);
        int64_t ns = gt_scale(change_ns - time.from_ns, whole_ns, gt_length(time)) -
                     gt_scale(now_ns - time.from_ns, whole_ns, gt_length(time));
        if (worker && !watch->awaits_threads && gt_absence_at(worker, now_ns, &change_ns).kind) {
            note(watch, (gt_sighting){{.kind = GT_SITE_PREEMPTED}, .ns = ns});
        } else if (worker && ns > 0) {
            if (worker->sampled_ns == watch->last_sample_ns)
                watch->last_function = gt_function_hash(worker->site);
            watch->last_sample_ns = worker->sampled_ns;
            note_sampled(watch, site_of_worker(worker), ns, worker->period_ns);
        } else if (site.kind || watch->awaits_threads) {
            note(watch, (gt_sighting){site, .ns = ns});
        }
    }
}

void gt_look(gt_lookout *lookout, gt_interval time, gt_watch *watches, size_t count)
{
    bool has_more = lookout->has_rows;
    for (gt_watch *watch = watches; watch < watches + count; watch++) {
        has_more = has_more || watch->awaits_threads;
        watch->seen.count = watch->last_function = watch->tidy_at = 0;
        watch->subject = find_subject(lookout, watch, time);
        if (watch->is_in_system && !watch->awaits_threads)
            note(watch, (gt_sighting){watch->call_site, .ns = gt_length(time)});
    }
    for (int64_t now_ns = time.from_ns; has_more;) {
        const gt_sample_row *sample = lookout->next_sample;
        const gt_descheduled_row *absence = lookout->next_absence;
        const gt_host_call_row *construct = lookout->next_construct;
        int64_t next_ns = gt_min(
            gt_min(sample ? sample->time_ns : GT_NEVER, absence ? absence->start_ns : GT_NEVER),
            gt_min(construct ? construct->start_ns : GT_NEVER, time.to_ns));
        for (size_t i = 0; i < count && next_ns > now_ns; i++)
            take_waits(lookout, (gt_interval){now_ns, next_ns}, time, &watches[i]);
        now_ns = gt_max(now_ns, next_ns);
        if (next_ns == time.to_ns)
            return;
        if (construct && construct->start_ns == next_ns) {
            gt_site site = openmp_site(gt_use_of(&lookout->uses, construct->stack));
            gt_roster_add_construct(&lookout->roster, construct,
                                    construct->kind == GT_OPENMP_WAIT ? site : (gt_site){0});
            lookout->next_construct = gt_cursor_next(&lookout->constructs);
        } else if (absence && absence->start_ns == next_ns) {
            gt_roster_add_absence(&lookout->roster, absence);
            lookout->next_absence = gt_cursor_next(&lookout->absences);
        } else if (sample) {
            take_sample(lookout, sample, time, watches, count);
            lookout->next_sample = gt_cursor_next(&lookout->samples);
        }
    }
}
