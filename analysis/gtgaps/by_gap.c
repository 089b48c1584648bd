/* --by gap: single gaps, longest first. */
#include "analysis/blame/gaps.h"
#include "analysis/gtgaps/reports.h"
#include "util/progress.h"
#include "util/text.h"

static const gt_heading headings[] = {
    {"rank", GT_NUMBER, false},      {"gpu", GT_NUMBER, false},
    {"start_ns", GT_TIME, false},    {"idle_ns", GT_TIME, false},
    {"cause", GT_WORDS, false},      {"range", GT_WORDS, false},
    {"late_rank", GT_NUMBER, false}, {"before", GT_WORDS, false},
    {"after", GT_WORDS, false},      {"root_rank", GT_NUMBER, false},
    {"root_range", GT_WORDS, false}, {"detail", GT_WORDS, false},
    {"file", GT_WORDS, false},       {"line", GT_NUMBER, false},
    {"detail_ns", GT_TIME, false}};

enum { SHORT_FOR_PEOPLE = 3 }; /* `detail` then says where, too */
enum { ROWS_BETWEEN_TICKS = 4096 };

void gt_by_gap(const gt_request *request)
{
    const gt_query *query = &request->query;
    gt_gap_list gaps =
        gt_list_gaps(query, request->window, request->min_ns, GT_LONGEST_FIRST, request->top);
    bool for_people = query->style == GT_AS_COLUMN;
    gt_printer *printer = gt_printer_begin(
        query->style, headings, GT_COUNT(headings) - (for_people ? SHORT_FOR_PEOPLE : 0));
    gt_printer_spare(printer, "root_range|gpu|before");
    int64_t shown = 0, shown_ns = 0;
    if (gt_prints_to_file())
        gt_progress_begin("writing the gaps", (uint64_t)gt_min(gaps.count, request->top));
    for (const gt_placed_gap *row = gt_sorter_first(gaps.rows); row && shown < request->top;
         row = gt_sorter_next(gaps.rows), shown++) {
        const gt_gap *gap = &row->gap;
        shown_ns += gap->idle_ns;
        const gt_lead *lead = &gap->lead;
        char *detail =
            (for_people ? gt_describe_detail : gt_detail_text)(query, lead->detail, lead->site);
        gt_printer_row(printer,
                       (gt_cell[]){gt_number(row->rank), gt_number(row->ordinal),
                                   gt_number(gap->start_ns), gt_number(gap->idle_ns),
                                   gt_words(gt_cause_names[gap->cause]),
                                   gt_words(gt_query_string(query, gap->range)),
                                   gt_number_if(gap->late_rank >= 0, gap->late_rank),
                                   gt_words(gt_query_string(query, gap->before)),
                                   gt_words(gt_query_string(query, gap->after)),
                                   gt_unless_negative(row->root.rank),
                                   gt_words(gt_query_string(query, row->root.deed.range)),
                                   gt_words(detail), gt_file_cell(query, lead->site, false),
                                   gt_line_cell(lead->site), gt_number_if(lead->ns, lead->ns)});
        free(detail);
        if ((shown + 1) % ROWS_BETWEEN_TICKS == 0)
            gt_progress_add(ROWS_BETWEEN_TICKS);
    }
    gt_progress_end();
    if (for_people && shown) {
        gt_print_finding("The longest %lld of %lld gaps hold %s of their %s.", (long long)shown,
                         (long long)gaps.count, gt_label_percent(shown_ns, gaps.idle_ns).text,
                         gt_label_time(gaps.idle_ns).text);
    } else if (for_people && gt_job_has_gpu_data(query)) {
        gt_print_paragraph("No such gap was found.");
    }
    gt_explain_no_gpu(query);
    gt_printer_end(printer);
    gt_sorter_free(gaps.rows);
}
