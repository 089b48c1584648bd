#include "analysis/gtstats/coverage.h"

static const gt_heading headings[] = {
    {"rank", GT_NUMBER, false},      {"pid", GT_NUMBER, false},
    {"tid", GT_NUMBER, false},       {"thread_name", GT_WORDS, false},
    {"preempted_ns", GT_TIME, true}, {"preemptions", GT_NUMBER, false},
    {"blocked_ns", GT_TIME, false},  {"blocks", GT_NUMBER, false}};

typedef struct {
    int64_t preempted_ns, preemptions, blocked_ns, blocks;
} absences;

typedef struct {
    int32_t rank, tid;
    int64_t ns, window_ns;
    bool has_rows;
} worst_thread;

static absences *add_up(const gt_rank_parts *parts, const gt_rank_row *rank,
                        const gt_window *window)
{
    absences *sums = gt_alloc(parts->threads.count, sizeof *sums);
    gt_cursor rows = gt_window_cursor(parts->query, window, GT_DESCHEDULED, rank->descheduled);
    for (const gt_descheduled_row *row; (row = gt_cursor_next(&rows));) {
        if (!gt_thread_at(parts, row->thread) ||
            !gt_window_touches(window, row->start_ns, row->duration_ns))
            continue;
        absences *sum = &sums[row->thread];
        *(row->is_preempted ? &sum->preempted_ns : &sum->blocked_ns) +=
            gt_window_overlap(window, row->start_ns, row->start_ns + row->duration_ns);
        ++*(row->is_preempted ? &sum->preemptions : &sum->blocks);
    }
    return sums;
}

static void add_rank(const gt_request *request, const gt_rank_row *rank, worst_thread *worst)
{
    const gt_query *query = request->query;
    gt_rank_parts parts = gt_rank_parts_load(query, rank);
    gt_window window = gt_rank_window(query, rank, GT_WHOLE_RUN);
    absences *sums = add_up(&parts, rank, &window);
    for (size_t i = 0; i < parts.threads.count; i++) {
        const gt_rank_thread_row *thread = &parts.threads.items[i];
        const absences *sum = &sums[i];
        if (!sum->preemptions && !sum->blocks)
            continue;
        uint32_t name = thread->name ? thread->name : thread->os_name;
        gt_add_row(request,
                   (gt_cell[]){gt_number(rank->rank), gt_number(thread->pid),
                               gt_number(thread->tid), gt_words(gt_query_string(query, name)),
                               gt_number(sum->preempted_ns), gt_number(sum->preemptions),
                               gt_number(sum->blocked_ns), gt_number(sum->blocks)});
        if (sum->preempted_ns >= worst->ns)
            *worst = (worst_thread){rank->rank, thread->tid, sum->preempted_ns,
                                    gt_window_length(&window), true};
    }
    free(sums);
    free(window.items);
    gt_rank_parts_free(&parts);
}

static void run(const gt_request *request)
{
    worst_thread worst = {0};
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(request->query, rank));)
        if (rank->descheduled.count)
            add_rank(request, rank, &worst);
    if (worst.has_rows)
        gt_mention_missing_records(request);
    if (worst.ns)
        gt_add_finding(
            request,
            "Thread %d of rank %d was preempted longest: for %s, which is %s of the time, "
            "it could have run but had no core.",
            worst.tid, worst.rank, gt_label_time(worst.ns).text,
            gt_label_percent(worst.ns, worst.window_ns).text);
}

const gt_report gt_cpu_sched_sum = {
    .name = "cpu_sched_sum",
    .title = "Time off the core, by thread",
    .help = "A row for each thread that left its core: preempted while it could have run on, or "
            "blocked\n"
            "in a sleep, a lock or I/O. Only the time within the window counts.\n",
    .ranks = GT_PER_RANK,
    .subject = "context switch",
    .collectors = GT_COLLECT_SWITCHES,
    GT_HEADINGS(headings),
    .spare = "pid",
    .run = run};
