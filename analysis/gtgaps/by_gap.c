#include "analysis/gtgaps/reports.h"
#include "util/sorter.h"
#include "util/text.h"

static const gt_heading headings[] = {
    {"rank", GT_NUMBER, false},      {"gpu", GT_NUMBER, false},   {"start_ns", GT_TIME, false},
    {"idle_ns", GT_TIME, false},     {"cause", GT_WORDS, false},  {"range", GT_WORDS, false},
    {"late_rank", GT_NUMBER, false}, {"before", GT_WORDS, false}, {"after", GT_WORDS, false}};

typedef struct {
    int64_t shortness; /* the key; equal gaps stay in order of rank, GPU and time */
    int32_t rank, ordinal;
    gt_gap gap;
} placed_gap;

typedef struct {
    gt_sorter *sorter;
    int64_t min_ns, count, idle_ns;
    int32_t rank, ordinal;
} collection;

static void collect(void *context, const gt_gap *gap)
{
    collection *gaps = context;
    if (gap->idle_ns < gaps->min_ns)
        return;
    gaps->count++;
    gaps->idle_ns += gap->idle_ns;
    gt_sorter_add(gaps->sorter, &(placed_gap){-gap->idle_ns, gaps->rank, gaps->ordinal, *gap});
}

static void collect_rank(const gt_request *request, const gt_rank_row *rank, collection *gaps)
{
    gt_window window = gt_rank_window(&request->query, rank, request->window);
    gt_gpus gpus = gt_rank_gpus(&request->query, rank);
    for (size_t i = 0; i < gpus.count; i++) {
        gaps->rank = rank->rank;
        gaps->ordinal = gpus.items[i].ordinal;
        gt_gap_visitor visitor = {collect, gaps};
        free(gt_measure_gpu(&request->query, rank, &gpus.items[i], &window, &visitor).causes.items);
    }
    free(gpus.items);
    free(window.items);
}

void gt_by_gap(const gt_request *request)
{
    const gt_query *query = &request->query;
    collection gaps = {.sorter = gt_sorter_create(sizeof(placed_gap), 1, GT_SORTER_MEMORY),
                       .min_ns = request->min_ns};
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));)
        collect_rank(request, rank, &gaps);

    gt_printer *printer = gt_printer_begin(query->style, headings, GT_COUNT(headings));
    int64_t shown = 0, shown_ns = 0;
    for (const placed_gap *row = gt_sorter_first(gaps.sorter); row && shown < request->top;
         row = gt_sorter_next(gaps.sorter), shown++) {
        const gt_gap *gap = &row->gap;
        shown_ns += gap->idle_ns;
        gt_printer_row(printer, (gt_cell[]){gt_number(row->rank), gt_number(row->ordinal),
                                            gt_number(gap->start_ns), gt_number(gap->idle_ns),
                                            gt_words(gt_cause_names[gap->cause]),
                                            gt_words(gt_query_string(query, gap->range)),
                                            gt_number_if(gap->late_rank >= 0, gap->late_rank),
                                            gt_words(gt_query_string(query, gap->before)),
                                            gt_words(gt_query_string(query, gap->after))});
    }
    if (query->style == GT_AS_COLUMN && shown) {
        gt_print_finding("The longest %lld of %lld gaps hold %s of their %s.", (long long)shown,
                         (long long)gaps.count, gt_label_percent(shown_ns, gaps.idle_ns).text,
                         gt_label_time(gaps.idle_ns).text);
    } else if (query->style == GT_AS_COLUMN && gt_job_has_gpu_data(query)) {
        gt_print_paragraph("No such gap was found.");
    }
    gt_explain_no_gpu(query);
    gt_printer_end(printer);
    gt_sorter_free(gaps.sorter);
}
