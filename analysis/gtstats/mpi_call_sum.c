#include "analysis/gtstats/call_totals.h"

static const gt_heading headings[] = {
    {"rank", GT_NUMBER, false},          {"call", GT_WORDS, false},
    {"comm", GT_WORDS, false},           {"memory", GT_WORDS, false},
    {"calls", GT_NUMBER, false},         {"bytes", GT_BYTES, false},
    {"mpi_ns", GT_TIME, true},           {"mpi_wait_ns", GT_TIME, false},
    {"mpi_unmatched_ns", GT_TIME, false}};

static const char *const memories[GT_MEMORY_COUNT] = {"", "host", "device", "managed", "mixed"};

void gt_mpi_call_sum(const gt_query *query)
{
    gt_printer *printer = gt_printer_begin(query->style, headings, GT_COUNT(headings));
    bool has_calls = false;
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));) {
        gt_call_totals totals = gt_add_up_calls(query, rank, GT_BY_COMM_AND_MEMORY);
        for (size_t i = 0; i < totals.count; i++) {
            const gt_call_total *sum = &totals.items[i];
            gt_printer_row(
                printer,
                (gt_cell[]){gt_number(rank->rank), gt_words(gt_query_string(query, sum->name)),
                            gt_words(gt_query_string(query, sum->comm)),
                            gt_words(memories[sum->memory]), gt_number((int64_t)sum->calls),
                            gt_number_if(sum->bytes >= 0, sum->bytes), gt_number(sum->mpi_ns),
                            gt_number_if(rank->mpi_state == GT_MPI_RECORDED, sum->wait_ns),
                            gt_number(sum->unmatched_ns)});
        }
        has_calls = has_calls || totals.count;
        free(totals.items);
    }
    if (!has_calls)
        gt_explain_no_calls(query);
    gt_printer_end(printer);
}
