#include "analysis/gtstats/cuda/time_sums.h"
#include "analysis/time/threads.h"

static const gt_heading headings[] = {GT_SUMMARY_HEADINGS("Count"), {"Name", GT_WORDS, false}};

typedef struct {
    gt_host_call_row row;
    int64_t inner_ns; /* in the constructs directly within it */
    bool is_in_task;
} construct;

typedef GT_VECTOR(construct) nest;

typedef struct {
    const gt_query *query;
    gt_tally tally;
    gt_window window;
    int64_t wait_ns, task_ns; /* within tasks, and in the outermost tasks */
} summary;

static int64_t end_of(const gt_host_call_row *row)
{
    return row->start_ns + row->duration_ns;
}

/* A thread that waits runs other tasks meanwhile if it can, and that is not waiting. */
static void count(summary *sum, const construct *ended)
{
    const gt_host_call_row *row = &ended->row;
    if (!gt_event_counts(sum->query, &sum->window, row->start_ns, row->duration_ns))
        return;
    bool is_wait = row->kind == GT_OPENMP_WAIT;
    int64_t own_ns = gt_max(row->duration_ns - (is_wait ? ended->inner_ns : 0), 0);
    gt_key key = {.texts = {gt_query_string(sum->query, row->name)}};
    gt_tally_add(&sum->tally, gt_tally_group(&sum->tally, key), 0, own_ns);
    if (is_wait && ended->is_in_task)
        sum->wait_ns = gt_add_bytes(sum->wait_ns, own_ns);
    else if (row->kind == GT_OPENMP_TASK && !ended->is_in_task)
        sum->task_ns = gt_add_bytes(sum->task_ns, own_ns);
}

static void close_until(summary *sum, nest *open, int64_t time_ns)
{
    while (open->count && end_of(&open->items[open->count - 1].row) <= time_ns)
        count(sum, &open->items[--open->count]);
}

/* All its rows, since a wait counts whole and so needs the tasks that lie outside the window. */
static void add_rank(summary *sum, const gt_rank_row *rank)
{
    const gt_query *query = sum->query;
    gt_scan scan = gt_scan_begin(query, rank, GT_OPENMP, rank->openmp);
    sum->window = scan.window;
    gt_threads threads = gt_rank_threads(query, rank);
    nest *nests = gt_alloc(threads.count, sizeof *nests);
    gt_cursor rows = gt_cursor_over(query->timeline, GT_OPENMP, rank->openmp);
    for (const gt_host_call_row *row; (row = gt_cursor_next(&rows));) {
        nest *open = &nests[row->thread];
        close_until(sum, open, row->start_ns);
        construct next = {.row = *row};
        if (open->count) {
            construct *outer = &open->items[open->count - 1];
            outer->inner_ns += gt_min(end_of(row), end_of(&outer->row)) - row->start_ns;
            next.is_in_task = outer->is_in_task || outer->row.kind == GT_OPENMP_TASK;
        }
        gt_push(open, next);
    }
    for (size_t i = 0; i < threads.count; i++) {
        close_until(sum, &nests[i], INT64_MAX);
        free(nests[i].items);
    }
    free(nests);
    free(threads.mains);
    gt_scan_end(&scan);
}

static void run(const gt_request *request)
{
    summary sum = {.query = request->query};
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(sum.query, rank));)
        if (rank->openmp.count)
            add_rank(&sum, rank);
    gt_tally_finish(&sum.tally, gt_by_total);
    gt_list_time_sums(request, &sum.tally, false);
    if (sum.task_ns > 0 && sum.wait_ns >= 0)
        gt_add_finding(request, "Of their %s in parallel regions, the threads wait for %s.",
                       gt_label_time(sum.task_ns).text,
                       gt_label_percent(sum.wait_ns, sum.task_ns).text);
    gt_tally_free(&sum.tally);
}

const gt_report gt_openmp_sum = {
    .name = "openmp_sum",
    .title = "time in OpenMP's regions, tasks, loops and waits",
    .help =
        "The time of all threads in each kind of construct, from gtwrap -t openmp. A construct\n"
        "includes those within it, so `Time` is a share of the rows' sum and not of the run.\n"
        "Only a wait does not: the tasks that a thread ran meanwhile are taken off.\n",
    .is_default = true,
    .subject = "OpenMP construct",
    .collectors = GT_COLLECT_OPENMP,
    GT_HEADINGS(headings),
    .run = run};
