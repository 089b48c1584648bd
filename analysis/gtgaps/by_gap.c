#include "analysis/blame/blame.h"
#include "analysis/gtgaps/reports.h"
#include "util/text.h"

static const gt_heading headings[] = {
    {"rank", GT_NUMBER, false},      {"gpu", GT_NUMBER, false},      {"start_ns", GT_TIME, false},
    {"idle_ns", GT_TIME, false},     {"cause", GT_WORDS, false},     {"range", GT_WORDS, false},
    {"late_rank", GT_NUMBER, false}, {"before", GT_WORDS, false},    {"after", GT_WORDS, false},
    {"root_rank", GT_NUMBER, false}, {"root_range", GT_WORDS, false}};

typedef struct {
    int64_t shortness, rank, ordinal; /* the key, with the gap's start */
    gt_gap gap;
    gt_root root;
} placed_gap;

/* The gaps in a wait, and the roots of the waits, meet by this key. */
typedef struct {
    int64_t rank, arrival_ns;
    placed_gap placed;
} keyed_gap;

typedef struct {
    gt_sorter *sorter, *in_wait;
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
    placed_gap placed = {-gap->idle_ns, gaps->rank, gaps->ordinal, *gap, {.rank = -1}};
    if (gap->late_rank < 0)
        gt_sorter_add(gaps->sorter, &placed);
    else
        gt_sorter_add(gaps->in_wait, &(keyed_gap){gaps->rank, gap->arrival_ns, placed});
}

typedef struct {
    int64_t rank, arrival_ns;
    gt_root root;
} keyed_root;

static void collect_root(void *roots, int32_t rank, int64_t arrival_ns, const gt_root *root)
{
    gt_sorter_add(roots, &(keyed_root){rank, arrival_ns, *root});
}

static void add_roots(const gt_request *request, const collection *gaps)
{
    const keyed_gap *gap = gt_sorter_first(gaps->in_wait);
    if (!gap)
        return;
    gt_sorter *roots = gt_sorter_create(sizeof(keyed_root), 2, GT_SORTER_MEMORY);
    gt_sorter_free(
        gt_blame(&request->query, request->window, &(gt_root_visitor){collect_root, roots}));
    for (const keyed_root *root = gt_sorter_first(roots); gap;
         gap = gt_sorter_next(gaps->in_wait)) {
        while (root && (root->rank < gap->rank ||
                        (root->rank == gap->rank && root->arrival_ns < gap->arrival_ns)))
            root = gt_sorter_next(roots);
        placed_gap placed = gap->placed;
        if (root && root->rank == gap->rank && root->arrival_ns == gap->arrival_ns)
            placed.root = root->root;
        gt_sorter_add(gaps->sorter, &placed);
    }
    gt_sorter_free(roots);
}

static void collect_rank(const gt_request *request, const gt_rank_row *rank, collection *gaps)
{
    gt_window window = gt_rank_window(&request->query, rank, request->window);
    gt_gpus gpus = gt_rank_gpus(&request->query, rank);
    for (size_t i = 0; i < gpus.count; i++) {
        gaps->rank = rank->rank;
        gaps->ordinal = gpus.items[i].ordinal;
        gt_gpu_visitor visitor = {.gap = collect, .context = gaps};
        free(gt_measure_gpu(&request->query, rank, &gpus.items[i], &window, &visitor).causes.items);
    }
    free(gpus.items);
    free(window.items);
}

void gt_by_gap(const gt_request *request)
{
    const gt_query *query = &request->query;
    collection gaps = {.sorter = gt_sorter_create(sizeof(placed_gap), 4, GT_SORTER_MEMORY),
                       .in_wait = gt_sorter_create(sizeof(keyed_gap), 2, GT_SORTER_MEMORY),
                       .min_ns = request->min_ns};
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));)
        collect_rank(request, rank, &gaps);
    add_roots(request, &gaps);
    gt_sorter_free(gaps.in_wait);

    gt_printer *printer = gt_printer_begin(query->style, headings, GT_COUNT(headings));
    gt_printer_spare(printer, "root_range|gpu");
    int64_t shown = 0, shown_ns = 0;
    for (const placed_gap *row = gt_sorter_first(gaps.sorter); row && shown < request->top;
         row = gt_sorter_next(gaps.sorter), shown++) {
        const gt_gap *gap = &row->gap;
        shown_ns += gap->idle_ns;
        gt_printer_row(printer,
                       (gt_cell[]){gt_number(row->rank), gt_number(row->ordinal),
                                   gt_number(gap->start_ns), gt_number(gap->idle_ns),
                                   gt_words(gt_cause_names[gap->cause]),
                                   gt_words(gt_query_string(query, gap->range)),
                                   gt_number_if(gap->late_rank >= 0, gap->late_rank),
                                   gt_words(gt_query_string(query, gap->before)),
                                   gt_words(gt_query_string(query, gap->after)),
                                   gt_unless_negative(row->root.rank),
                                   gt_words(gt_query_string(query, row->root.deed.range))});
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
