#include "analysis/gtstats/coverage.h"
#include "analysis/gtstats/cuda/names.h"
#include "analysis/gtstats/report.h"
#include "analysis/gtstats/tally.h"

#include <math.h>
#include <string.h>

static const gt_heading headings[] = {
    {"kind", GT_WORDS, false},        {"name", GT_WORDS, false},
    {"imbalance_ns", GT_TIME, true},  {"min_ns", GT_TIME, false},
    {"mean_ns", GT_TIME, false},      {"max_ns", GT_TIME, false},
    {"min_rank", GT_NUMBER, false},   {"max_rank", GT_NUMBER, false},
    {"rank_count", GT_NUMBER, false}, {"left_out_count", GT_NUMBER, false}};

typedef enum { KERNEL, RANGE, MPI_CALL, KINDS } kind;

static const struct {
    const char *word, *noun;
    unsigned collector;
} kinds[KINDS] = {{"kernel", "kernel", GT_COLLECT_CUDA},
                  {"range", "range", GT_COLLECT_NVTX},
                  {"mpi", "MPI call", GT_COLLECT_MPI}};

/* One name's time over the ranks, which come one after another. */
typedef struct {
    kind kind;
    const char *name;
    size_t done;     /* ranks that are in the figures below */
    int64_t next_ns; /* the total so far of the one after those */
    int64_t min_ns, mean_ns, max_ns;
    int32_t min_rank, max_rank;
    long double sum_ns;
} balance;

typedef struct {
    const gt_request *request;
    gt_tally names; /* a group's number is its place in `balances` */
    gt_namer namer;
    GT_VECTOR(balance) balances;
    GT_VECTOR(int32_t) compared[KINDS];
    int64_t left_out[KINDS];
} comparison;

/* Closes the ranks before `place`. All but the first of them never ran it. */
static void advance(balance *of, const int32_t *ranks, size_t place)
{
    for (size_t at = of->done; at < place && at < of->done + 2; at++, of->next_ns = 0) {
        if (!at || of->next_ns < of->min_ns) {
            of->min_ns = of->next_ns;
            of->min_rank = ranks[at];
        }
        if (!at || of->next_ns > of->max_ns) {
            of->max_ns = of->next_ns;
            of->max_rank = ranks[at];
        }
        of->sum_ns += of->next_ns;
    }
    of->done = place;
}

static void add_time(comparison *state, kind of, const char *name, int64_t time_ns)
{
    size_t number = gt_tally_group(&state->names, (gt_key){{name}, {of}})->number;
    if (number == state->balances.count)
        gt_push(&state->balances, (balance){.kind = of, .name = name});
    balance *entry = &state->balances.items[number];
    advance(entry, state->compared[of].items, state->compared[of].count - 1);
    entry->next_ns += time_ns;
}

/* Only what lies in the window counts: an event that it cuts on one rank and just misses on another
 * would look like an imbalance. */
static int64_t time_within(const gt_scan *scan, const gt_call_row *span)
{
    int64_t end_ns = span->start_ns + span->duration_ns, time_ns = 0;
    if (!scan->is_narrowed)
        return gt_time_in_call(span, span->start_ns, end_ns);
    const gt_window *window = &scan->window;
    for (size_t i = gt_window_find(window, span->start_ns);
         i < window->count && window->items[i].from_ns < end_ns; i++)
        time_ns += gt_time_in_call(span, gt_max(window->items[i].from_ns, span->start_ns),
                                   gt_min(window->items[i].to_ns, end_ns));
    return time_ns;
}

static int64_t span_within(const gt_scan *scan, int64_t start_ns, int64_t duration_ns)
{
    return time_within(scan, &(gt_call_row){.start_ns = start_ns, .duration_ns = duration_ns});
}

static void add_kernels(comparison *state, const gt_rank_row *rank)
{
    gt_scan scan = gt_scan_begin(state->request->query, rank, GT_TIMELINE_WORK, rank->work);
    for (const gt_work_row *work; (work = gt_scan_next(&scan));)
        if (work->kind == GT_GPU_KERNEL)
            add_time(state, KERNEL, gt_kernel_name(&state->namer, work),
                     span_within(&scan, work->start_ns, work->duration_ns));
        else if (work->kind == GT_GPU_GRAPH)
            gt_add_caveat(state->request, "rank_balance lacks the kernels within graphs; it takes "
                                          "gtwrap --cuda-graph-trace node");
}

/* A range within another of its name, as in a recursion, adds no time. */
static void add_ranges(comparison *state, const gt_rank_row *rank)
{
    const gt_query *query = state->request->query;
    gt_map ends = GT_MAP_OF(int64_t); /* by thread and name */
    gt_scan scan = gt_scan_begin(query, rank, GT_TIMELINE_RANGES, rank->ranges);
    for (const gt_range_row *range; (range = gt_scan_next(&scan));) {
        if (range->style == GT_RANGE_MARK)
            continue;
        int64_t *end_ns = gt_map_put(&ends, (uint64_t)range->thread << 32 | range->label);
        int64_t from_ns = gt_max(*end_ns, range->start_ns);
        *end_ns = gt_max(from_ns, range->start_ns + range->duration_ns);
        add_time(state, RANGE, gt_query_string(query, range->label),
                 span_within(&scan, from_ns, *end_ns - from_ns));
    }
    gt_map_clear(&ends);
}

static void add_mpi_calls(comparison *state, const gt_rank_row *rank)
{
    const gt_query *query = state->request->query;
    gt_scan scan = gt_scan_begin(query, rank, GT_TIMELINE_CALLS, rank->calls);
    for (const gt_call_row *call; (call = gt_scan_next(&scan));)
        if (gt_cause_is_mpi(call->cause))
            add_time(state, MPI_CALL, gt_query_string(query, call->name), time_within(&scan, call));
}

/* Why those ranks lack records of this kind, or NULL. --range finds its window by NVTX. */
static char *why_missing(const gt_query *query, kind of)
{
    gt_report needs = {.collectors = kinds[of].collector | (query->range ? GT_COLLECT_NVTX : 0)};
    return gt_missing_records(query, &needs, false);
}

static void add_rank(comparison *state, const gt_rank_row *rank, bool is_left_out)
{
    static void (*const add[KINDS])(comparison *, const gt_rank_row *) = {add_kernels, add_ranges,
                                                                          add_mpi_calls};
    gt_query alone = *state->request->query;
    alone.only = rank;
    for (kind of = 0; of < KINDS; of++) {
        char *reason = why_missing(&alone, of);
        if (reason || is_left_out) {
            state->left_out[of]++;
        } else {
            gt_push(&state->compared[of], rank->rank);
            add[of](state, rank);
        }
        free(reason);
    }
}

/* Ranks that all had their capture limited are taken to have captured the same part of the job. */
static void add_ranks(comparison *state)
{
    const gt_query *query = state->request->query;
    bool all_paused = true;
    for (const gt_rank_row *rank = NULL; all_paused && (rank = gt_query_next_rank(query, rank));)
        all_paused = gt_capture_was_off(query, rank);
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));) {
        bool is_left_out = !all_paused && gt_capture_was_off(query, rank);
        if (is_left_out || all_paused)
            gt_add_caveat(state->request, "rank_balance %s",
                          all_paused ? "compares what each rank did while its capture was on"
                                     : "leaves out the ranks whose capture was off for a time");
        add_rank(state, rank, is_left_out);
    }
}

/* Of a rank that did not exit, whose GPU records may stop before the rest. */
static int64_t end_of_records(const gt_query *query, const gt_rank_row *rank)
{
    int64_t end_ns = rank->end_ns;
    gt_cursor rows = gt_cursor_over(query->timeline, GT_TIMELINE_UNKNOWN, rank->unknown);
    for (const gt_unknown_row *row; (row = gt_cursor_next(&rows));)
        end_ns = row->is_capture_off ? end_ns : gt_min(end_ns, row->start_ns);
    gt_cursor_close(&rows);
    return end_ns;
}

static void explain_left_out(const comparison *state)
{
    const gt_query *query = state->request->query;
    for (kind of = 0; of < KINDS; of++) {
        char *reason = why_missing(query, of);
        if (reason)
            gt_add_caveat(state->request, "rank_balance leaves out the %ss of %s", kinds[of].noun,
                          reason);
        free(reason);
    }
    int64_t end_ns = GT_NEVER;
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));)
        if (!gt_rank_has_exited(query, rank))
            end_ns = gt_min(end_ns, end_of_records(query, rank));
    if (end_ns < query->limits.to_ns)
        gt_add_caveat(state->request, "to compare the ranks that did not exit, add --to %lldus",
                      (long long)(end_ns / GT_US));
}

static int by_imbalance(const void *left, const void *right)
{
    const balance *a = left, *b = right;
    int order = GT_ORDER(b->max_ns - b->mean_ns, a->max_ns - a->mean_ns);
    order = order ? order : GT_ORDER(b->max_ns, a->max_ns);
    order = order ? order : GT_ORDER(a->kind, b->kind);
    return order ? order : strcmp(a->name, b->name);
}

/* Uneven time in MPI is mostly the waiting that uneven work causes, so work is named first. */
static void add_finding(const comparison *state)
{
    const balance *worst = state->balances.items;
    for (size_t i = state->balances.count; i-- > 0;) {
        const balance *entry = &state->balances.items[i];
        worst = entry->kind != MPI_CALL && entry->max_ns > entry->mean_ns ? entry : worst;
    }
    size_t ranks = state->compared[worst->kind].count;
    if (worst->max_ns == worst->mean_ns) {
        gt_add_finding(state->request, ranks > 1 ? "The ranks are in balance."
                                                 : "There is only one rank to compare.");
        return;
    }
    char *name = gt_printable(worst->name, 60);
    gt_add_finding(state->request,
                   "The most uneven %s is %s: rank %d spent %s in it, against a mean of %s over "
                   "%zu ranks and %s on rank %d.%s",
                   kinds[worst->kind].noun, name, worst->max_rank,
                   gt_label_time(worst->max_ns).text, gt_label_time(worst->mean_ns).text, ranks,
                   gt_label_time(worst->min_ns).text, worst->min_rank,
                   worst->kind == MPI_CALL ? " The rank with the least time in a call is often the "
                                             "one that the others wait for."
                                           : "");
    free(name);
}

static void run(const gt_request *request)
{
    comparison state = {.request = request, .namer = {.request = request}};
    add_ranks(&state);
    explain_left_out(&state);
    for (size_t i = 0; i < state.balances.count; i++) {
        balance *entry = &state.balances.items[i];
        advance(entry, state.compared[entry->kind].items, state.compared[entry->kind].count);
        entry->mean_ns = llroundl(entry->sum_ns / entry->done);
    }
    gt_sort(&state.balances, by_imbalance);
    for (size_t i = 0; i < state.balances.count; i++) {
        const balance *entry = &state.balances.items[i];
        gt_add_row(request, (gt_cell[]){gt_words(kinds[entry->kind].word), gt_words(entry->name),
                                        gt_number(entry->max_ns - entry->mean_ns),
                                        gt_number(entry->min_ns), gt_number(entry->mean_ns),
                                        gt_number(entry->max_ns), gt_number(entry->min_rank),
                                        gt_number(entry->max_rank), gt_number((int64_t)entry->done),
                                        gt_number(state.left_out[entry->kind])});
    }
    if (state.balances.count)
        add_finding(&state);
    for (kind of = 0; of < KINDS; of++)
        free(state.compared[of].items);
    free(state.balances.items);
    gt_namer_free(&state.namer);
    gt_tally_free(&state.names);
}

const gt_report gt_rank_balance = {
    .name = "rank_balance",
    .title = "kernels, ranges and MPI calls across ranks",
    .help =
        "For each kernel, NVTX range and MPI call: the least, mean and most time that a rank "
        "spent\n"
        "in it, and which rank (of equals, the lowest). The largest imbalance_ns, max_ns less\n"
        "mean_ns, comes first. A rank that never ran it counts as 0. A rank whose records of that\n"
        "kind are missing or incomplete is not compared, but counted in left_out_count.\n"
        "With a window, only the time within it counts.\n",
    .arguments = GT_ARG_BASE | GT_ARG_MANGLED,
    .ranks = GT_ACROSS_RANKS,
    .subject = "kernel, NVTX range or MPI call",
    GT_HEADINGS(headings),
    .spare = "left_out_count|rank_count",
    .run = run};
