#include "analysis/gtstats/reports.h"
#include "util/text.h"

static const gt_heading headings[] = {
    {"rank", GT_NUMBER, false},          {"call", GT_WORDS, false},  {"pattern", GT_WORDS, false},
    {"calls", GT_NUMBER, false},         {"mpi_ns", GT_TIME, false}, {"mpi_wait_ns", GT_TIME, true},
    {"mpi_unmatched_ns", GT_TIME, false}};

static const char *const patterns[GT_PATTERN_COUNT] = {"", "late_sender", "late_receiver",
                                                       "collective", "late_progress"};

typedef struct {
    uint32_t name;
    uint8_t pattern;
    uint64_t calls;
    int64_t mpi_ns, wait_ns, unmatched_ns;
} call_total;

typedef GT_VECTOR(call_total) total_list;

static int by_cost(const void *left, const void *right)
{
    const call_total *a = left, *b = right;
    return a->wait_ns != b->wait_ns ? GT_ORDER(b->wait_ns, a->wait_ns)
           : a->mpi_ns != b->mpi_ns ? GT_ORDER(b->mpi_ns, a->mpi_ns)
           : a->name != b->name     ? GT_ORDER(a->name, b->name)
                                    : GT_ORDER(a->pattern, b->pattern);
}

/* A call counts if any of it is in the window, with the time that is. */
static void add_call(gt_map *totals, const gt_window *window, const gt_call_row *call)
{
    int64_t end_ns = call->start_ns + call->duration_ns;
    call_total *sum = NULL;
    for (size_t i = gt_window_find(window, call->start_ns);
         i < window->count && window->items[i].from_ns < gt_max(end_ns, call->start_ns + 1); i++) {
        int64_t from_ns = gt_max(window->items[i].from_ns, call->start_ns),
                to_ns = gt_min(window->items[i].to_ns, end_ns);
        int64_t arrival_ns = gt_clamp(gt_wait_end(call), from_ns, to_ns);
        if (!sum) {
            sum = gt_map_put(totals, (uint64_t)call->name << 8 | call->pattern);
            sum->name = call->name;
            sum->pattern = call->pattern;
            sum->calls += call->count;
        }
        sum->mpi_ns += gt_time_in_call(call, from_ns, to_ns);
        sum->wait_ns += gt_time_in_call(call, from_ns, arrival_ns);
        if (call->cause == GT_CAUSE_MPI_UNMATCHED)
            sum->unmatched_ns += gt_time_in_call(call, arrival_ns, to_ns);
    }
}

static total_list add_up(const gt_query *query, const gt_rank_row *rank)
{
    gt_window window = gt_rank_window(query, rank, GT_WHOLE_RUN);
    gt_map totals = GT_MAP_OF(call_total);
    gt_cursor calls = gt_window_cursor(query, &window, GT_TIMELINE_CALLS, rank->calls);
    for (const gt_call_row *call; (call = gt_cursor_next(&calls));) {
        if (call->pattern >= GT_PATTERN_COUNT)
            gt_source_reject(query->timeline, "a call has a pattern that does not exist");
        if (gt_cause_is_mpi(call->cause))
            add_call(&totals, &window, call);
    }
    total_list list = {0};
    size_t position = 0;
    for (const call_total *sum; (sum = gt_map_next(&totals, &position));)
        gt_push(&list, *sum);
    gt_sort(&list, by_cost);
    gt_map_clear(&totals);
    free(window.items);
    return list;
}

void gt_mpi_wait_sum(const gt_query *query)
{
    gt_printer *printer = gt_printer_begin(query->style, headings, GT_COUNT(headings));
    call_total worst = {0};
    int worst_rank = 0;
    bool has_calls = false;
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));) {
        total_list totals = add_up(query, rank);
        for (size_t i = 0; i < totals.count; i++) {
            const call_total *sum = &totals.items[i];
            bool has_wait = rank->mpi_state == GT_MPI_RECORDED;
            gt_printer_row(
                printer,
                (gt_cell[]){gt_number(rank->rank), gt_words(gt_query_string(query, sum->name)),
                            gt_words(patterns[sum->pattern]), gt_number((int64_t)sum->calls),
                            gt_number(sum->mpi_ns), gt_number_if(has_wait, sum->wait_ns),
                            gt_number(sum->unmatched_ns)});
            has_calls = true;
            if (sum->wait_ns > worst.wait_ns) {
                worst = *sum;
                worst_rank = rank->rank;
            }
        }
        free(totals.items);
    }
    if (query->style == GT_AS_COLUMN && worst.wait_ns) {
        gt_print_finding("The largest total wait is rank %d's %s in %s (%s).", worst_rank,
                         gt_label_time(worst.wait_ns).text, gt_query_string(query, worst.name),
                         patterns[worst.pattern]);
    } else if (query->style == GT_AS_COLUMN && !has_calls) {
        gt_print_paragraph("No MPI call was recorded%s.",
                           query->is_narrowed ? " in this window" : "");
    }
    gt_printer_end(printer);
}
