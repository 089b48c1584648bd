#include "analysis/gtstats/reports.h"
#include "util/text.h"

static const gt_heading headings[] = {{"rank", GT_NUMBER, false},    {"host", GT_WORDS, false},
                                      {"offset_ns", GT_TIME, false}, {"drift_ppm", GT_PPM, false},
                                      {"error_ns", GT_TIME, true},   {"method", GT_WORDS, false}};

static const char *const methods[] = {"same_host", "messages", "realtime"};

void gt_clock_sync(const gt_query *query)
{
    gt_printer *printer = gt_printer_begin(query->style, headings, GT_COUNT(headings));
    int64_t worst_ns = 0, unbounded = 0;
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));) {
        if (rank->sync_method >= GT_COUNT(methods) ||
            !(rank->drift_ppm > -1e15 && rank->drift_ppm < 1e15))
            gt_source_reject(query->timeline, "a rank's clock makes no sense");
        worst_ns = gt_max(worst_ns, rank->error_ns);
        unbounded += rank->error_ns < 0;
        gt_printer_row(printer, (gt_cell[]){gt_number(rank->rank),
                                            gt_words(gt_query_string(query, rank->host)),
                                            gt_number(rank->offset_ns),
                                            {.is_known = true, .real = rank->drift_ppm},
                                            gt_number_if(rank->error_ns >= 0, rank->error_ns),
                                            gt_words(methods[rank->sync_method])});
    }
    if (query->style == GT_AS_COLUMN) {
        if (unbounded)
            gt_print_finding("The traffic does not bound the clock of %lld of these ranks, so its "
                             "error is unknown.",
                             (long long)unbounded);
        else if (worst_ns)
            gt_print_finding("Once corrected, every clock is within %s of rank %d's.",
                             gt_label_time(worst_ns).text, query->ranks[0].rank);
        else
            gt_print_finding("These ranks share one clock.");
    }
    gt_printer_end(printer);
}
