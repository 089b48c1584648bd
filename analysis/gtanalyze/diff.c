/* --diff: what got slower or faster between two runs. */
#include "analysis/caveats.h"
#include "analysis/each_rank.h"
#include "analysis/gtanalyze/request.h"
#include "analysis/time/deeds.h"
#include "util/intern.h"

#include <string.h>

enum { ROWS_FOR_PEOPLE = 20 };

typedef enum { RUN, KERNEL, RANGE, CAUSE, KINDS } kind;
static const char *const kind_names[KINDS] = {"run", "kernel", "range", "cause"};

static const gt_heading headings[] = {{"kind", GT_WORDS, false},     {"name", GT_WORDS, false},
                                      {"a_ns", GT_TIME, false},      {"b_ns", GT_TIME, false},
                                      {"change_ns", GT_TIME, false}, {"a_max_ns", GT_TIME, false},
                                      {"b_max_ns", GT_TIME, false}};

/* In each of the two runs: the mean of the ranks, and the largest. */
typedef struct {
    kind kind;
    uint32_t name;
    int64_t mean_ns[2], most_ns[2];
} diff_row;

typedef struct {
    gt_pool names;
    GT_VECTOR(diff_row) rows;
    gt_map places;
    int64_t ranks[2][KINDS]; /* that could have had this kind */
    bool on_gpu;             /* both runs, so the causes are those of idle time */
    int run;
    const gt_query *query; /* of that run */
} comparison;

static void add(comparison *both, kind of, const char *text, int64_t ns)
{
    uint32_t name = gt_pool_intern(&both->names, text, strlen(text));
    size_t *place = gt_map_put(&both->places, (uint64_t)name * KINDS + of);
    if (!*place) {
        gt_push(&both->rows, (diff_row){of, .name = name});
        *place = both->rows.count;
    }
    diff_row *row = &both->rows.items[*place - 1];
    row->mean_ns[both->run] += ns;
    row->most_ns[both->run] = gt_max(row->most_ns[both->run], ns);
}

typedef struct {
    uint32_t name;
    int64_t ns;
} total;

static gt_map measure_spans(const gt_query *query, const gt_rank_row *rank, const gt_window *window,
                            kind of)
{
    gt_map totals = GT_MAP_OF(total);
    gt_cursor rows = of == KERNEL
                         ? gt_window_cursor(query, window, GT_TIMELINE_WORK, rank->work)
                         : gt_window_cursor(query, window, GT_TIMELINE_RANGES, rank->ranges);
    for (const gt_span *span; (span = gt_cursor_next(&rows));) {
        uint32_t name =
            of == KERNEL ? ((const gt_work_row *)span)->name : ((const gt_range_row *)span)->label;
        total *sum = gt_map_put(&totals, name);
        *sum = (total){name, sum->ns + gt_window_overlap(window, span->start_ns,
                                                         span->start_ns + span->duration_ns)};
    }
    return totals;
}

/* The result is a map for each kind, of which those that the rank cannot have are all zero. */
static void measure_rank(void *context, const gt_rank_row *rank, void *result)
{
    const gt_query *query = ((const comparison *)context)->query;
    gt_map *totals = result;
    gt_window window = gt_rank_window(query, rank, GT_WHOLE_RUN);
    if (rank->work.count)
        totals[KERNEL] = measure_spans(query, rank, &window, KERNEL);
    if (rank->ranges.count || gt_rank_requested(query, rank, GT_COLLECT_NVTX))
        totals[RANGE] = measure_spans(query, rank, &window, RANGE);
    free(window.items);
}

static void add_rank(void *context, const gt_rank_row *rank, void *result)
{
    (void)rank;
    comparison *both = context;
    gt_map *totals = result;
    for (kind of = 0; of < KINDS; of++) {
        size_t position = 0;
        for (const total *sum; (sum = gt_map_next(&totals[of], &position));)
            if (sum->ns)
                add(both, of, gt_query_string(both->query, sum->name), sum->ns);
        both->ranks[both->run][of] += totals[of].value_size > 0;
        gt_map_clear(&totals[of]);
    }
}

static void add_causes(comparison *both, const gt_line *line)
{
    int64_t ns[GT_STATE_COUNT] = {0};
    const gt_mpi_time *mpi = &line->mpi_time;
    if (both->on_gpu ? !line->has_gpu
                     : !line->is_first_of_rank || line->rank->mpi_state == GT_MPI_NOT_RECORDED)
        return;
    if (both->on_gpu) {
        for (size_t i = 0; i < line->gpu_time.causes.count; i++)
            ns[gt_shown_cause(line->gpu_time.causes.items[i].cause)] +=
                line->gpu_time.causes.items[i].idle_ns;
        ns[GT_STATE_GPU_COMM_WAIT] = line->gpu_time.comm_wait_ns;
        ns[GT_STATE_UNKNOWN] = line->gpu_time.unknown_ns;
    } else {
        ns[GT_CAUSE_MPI_WAIT] = mpi->wait_ns;
        ns[GT_CAUSE_MPI_UNMATCHED] = mpi->unmatched_ns;
        ns[GT_CAUSE_MPI_TRANSFER] = mpi->total_ns - mpi->wait_ns - mpi->unmatched_ns;
        ns[GT_STATE_UNKNOWN] = mpi->unrecorded_ns;
        ns[GT_CAUSE_HOST] = line->window_ns - mpi->total_ns - mpi->unrecorded_ns;
    }
    for (unsigned state = 0; state < GT_STATE_COUNT; state++)
        if (ns[state])
            add(both, CAUSE, gt_state_name(state), ns[state]);
    both->ranks[both->run][CAUSE]++;
}

static void add_run(comparison *both, const gt_request *request)
{
    const gt_query *query = &request->query;
    add(both, RUN, "window", gt_run_time(request));
    both->ranks[both->run][RUN] = 1;
    both->query = query;
    gt_each_rank(query, &(gt_rank_job){"adding up kernels and ranges", measure_rank, add_rank, both,
                                       .result_size = KINDS * sizeof(gt_map)});
    gt_summary summary = gt_summarise(query, request->window, GT_LEADS_OF_NONE);
    for (size_t i = 0; i < summary.lines.count; i++)
        add_causes(both, &summary.lines.items[i]);
    gt_summary_free(&summary);
    for (diff_row *row = both->rows.items; row < both->rows.items + both->rows.count; row++)
        row->mean_ns[both->run] /= gt_max(both->ranks[both->run][row->kind], 1);
    both->run++;
}

/* One slow rank among thousands hardly moves the mean. */
static int64_t change_of(const diff_row *row)
{
    int64_t mean_ns = row->mean_ns[1] - row->mean_ns[0],
            most_ns = row->most_ns[1] - row->most_ns[0];
    return llabs(most_ns) > llabs(mean_ns) ? most_ns : mean_ns;
}

static int by_change(const void *left, const void *right)
{
    const diff_row *a = left, *b = right;
    int order = GT_ORDER(b->kind == RUN, a->kind == RUN);
    order = order ? order : GT_ORDER(llabs(change_of(b)), llabs(change_of(a)));
    return order                ? order
           : a->kind != b->kind ? GT_ORDER(a->kind, b->kind)
                                : GT_ORDER(a->name, b->name);
}

static bool is_comparable(const comparison *both, const diff_row *row)
{
    return both->ranks[0][row->kind] && both->ranks[1][row->kind];
}

static void print_finding(const comparison *both)
{
    const diff_row *run = &both->rows.items[0], *end = run + both->rows.count;
    int64_t change_ns = change_of(run);
    char *text = gt_format("B took %s and A %s: ", gt_label_time(run->mean_ns[1]).text,
                           gt_label_time(run->mean_ns[0]).text);
    if (llabs(change_ns) <= run->mean_ns[0] / 100)
        gt_append(&text, "about the same.");
    else if (change_ns > run->mean_ns[0])
        gt_append(&text, "%.1f times as long.",
                  (double)run->mean_ns[1] / (double)gt_max(run->mean_ns[0], 1));
    else
        gt_append(&text, "%s %s.", gt_label_percent(llabs(change_ns), run->mean_ns[0]).text,
                  change_ns > 0 ? "more" : "less");
    for (kind of = KERNEL; of < KINDS; of++) {
        const diff_row *row = run;
        while (row < end && row->kind != of)
            row++;
        if (row == end || !is_comparable(both, row) ||
            llabs(change_of(row)) <= run->mean_ns[0] / 100)
            continue;
        char *name = gt_printable(gt_pool_text(&both->names, row->name), 40);
        gt_append(&text, " The %s that changed most is '%s', with up to %s %s on a rank.",
                  kind_names[of], name, gt_label_time(llabs(change_of(row))).text,
                  change_of(row) > 0 ? "more" : "less");
        free(name);
    }
    gt_print_finding("%s", text);
    free(text);
}

static void tell_differences(const gt_request *before, const gt_request *after)
{
    const gt_query *a = &before->query, *b = &after->query;
    if (a->rank_count != b->rank_count)
        gt_tell_caveat(b, "A has %zu recorded ranks and B %zu; times are for one rank",
                       a->rank_count, b->rank_count);
    if (gt_job_has_gpu_data(a) != gt_job_has_gpu_data(b))
        gt_tell_caveat(b, "only one run has GPU data, so their windows are not alike");
    gt_caveats_are_about("in A, ");
    gt_tell_phase(before);
    gt_tell_caveats(a, before->window);
    gt_caveats_are_about("in B, ");
    gt_tell_phase(after);
    gt_tell_caveats(b, after->window);
}

void gt_print_diff(const gt_request *before, const gt_request *after)
{
    gt_style style = after->query.style;
    comparison both = {.places = GT_MAP_OF(size_t),
                       .on_gpu = gt_job_has_gpu_data(&before->query) &&
                                 gt_job_has_gpu_data(&after->query)};
    add_run(&both, before);
    add_run(&both, after);
    gt_sort(&both.rows, by_change);
    gt_printer *printer = gt_printer_begin(style, headings, GT_COUNT(headings));
    for (size_t i = 0; i < both.rows.count && (style != GT_AS_COLUMN || i < ROWS_FOR_PEOPLE); i++) {
        const diff_row *row = &both.rows.items[i];
        bool in_a = both.ranks[0][row->kind], in_b = both.ranks[1][row->kind];
        gt_printer_row(
            printer,
            (gt_cell[]){gt_words(kind_names[row->kind]),
                        gt_words(gt_pool_text(&both.names, row->name)),
                        gt_number_if(in_a, row->mean_ns[0]), gt_number_if(in_b, row->mean_ns[1]),
                        gt_number_if(in_a && in_b, row->mean_ns[1] - row->mean_ns[0]),
                        gt_number_if(in_a, row->most_ns[0]), gt_number_if(in_b, row->most_ns[1])});
    }
    if (style == GT_AS_COLUMN &&
        (!gt_job_has_exited(&before->query) || !gt_job_has_exited(&after->query)))
        gt_print_finding("Not both runs finished, so they may not have done the same work.");
    if (style == GT_AS_COLUMN)
        print_finding(&both);
    gt_printer_end(printer);
    tell_differences(before, after);
    gt_pool_clear(&both.names);
    gt_map_clear(&both.places);
    free(both.rows.items);
}
