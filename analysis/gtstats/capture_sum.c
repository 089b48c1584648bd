#include "analysis/gtstats/reports.h"

#include <string.h>

static const gt_heading headings[] = {
    {"rank", GT_NUMBER, false},      {"host", GT_WORDS, false},     {"pid", GT_NUMBER, false},
    {"ended", GT_WORDS, false},      {"events", GT_NUMBER, false},  {"lost", GT_NUMBER, true},
    {"collectors", GT_WORDS, false}, {"open_call", GT_WORDS, false}};

void gt_capture_sum(const gt_query *query)
{
    gt_printer *printer = gt_printer_begin(query->style, headings, GT_COUNT(headings));
    unsigned long long ranks = 0, normal = 0, events = 0, lost = 0;
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank)); ranks++) {
        const char *ended = gt_query_string(query, rank->ended);
        normal += strcmp(ended, "exit 0") == 0;
        events += rank->events;
        lost += rank->lost;
        gt_printer_row(printer,
                       (gt_cell[]){gt_number(rank->rank),
                                   gt_words(gt_query_string(query, rank->host)),
                                   gt_number(rank->pid), gt_words(ended),
                                   gt_number((int64_t)rank->events), gt_number((int64_t)rank->lost),
                                   gt_words(gt_query_string(query, rank->collectors)),
                                   gt_words(gt_query_string(query, rank->open_call))});
    }
    if (query->style == GT_AS_COLUMN) {
        gt_print_finding(
            "Events recorded: %llu; lost: %llu. Ranks that ended normally: %llu of %llu.", events,
            lost, normal, ranks);
    }
    gt_printer_end(printer);
}
