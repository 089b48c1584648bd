/* --by blame: whom each rank waited for in the end, and what that rank was doing. */
#include "analysis/blame/culprit.h"
#include "analysis/caveats.h"
#include "analysis/each_rank.h"
#include "analysis/gtgaps/reports.h"
#include "analysis/time/dozing.h"
#include "util/progress.h"

enum { ROWS_FOR_PEOPLE = 20, NOTABLE_SHARE = 50 };
enum { SHORT_FOR_PEOPLE = 2 }; /* `detail` then says where, too */

static const gt_heading headings[] = {{"rank", GT_NUMBER, false},
                                      {"late_rank", GT_NUMBER, false},
                                      {"root_rank", GT_NUMBER, false},
                                      {"range", GT_WORDS, false},
                                      {"state", GT_WORDS, false},
                                      {"detail", GT_WORDS, false},
                                      {"mpi_wait_ns", GT_TIME, false},
                                      {"gpu_idle_ns", GT_TIME, false},
                                      {"gpu_comm_wait_ns", GT_TIME, false},
                                      {"file", GT_WORDS, false},
                                      {"line", GT_NUMBER, false}};

typedef GT_VECTOR(gt_blame_row) row_list;

static int by_columns(const void *left, const void *right)
{
    const gt_blame_row *a = left, *b = right;
    const gt_deed *one = &a->root.deed, *other = &b->root.deed;
    int order = GT_ORDER(a->rank, b->rank);
    order = order ? order : GT_ORDER(a->late_rank, b->late_rank);
    order = order ? order : GT_ORDER(a->root.rank, b->root.rank);
    order = order ? order : GT_ORDER(one->range, other->range);
    order = order ? order : GT_ORDER(one->state, other->state);
    order = order ? order : GT_ORDER(one->detail, other->detail);
    return order ? order : GT_ORDER(gt_line_hash(one->site), gt_line_hash(other->site));
}

static int by_size(const void *left, const void *right)
{
    const gt_blame_row *a = left, *b = right;
    int order = GT_ORDER(b->mpi_wait_ns + b->comm_wait_ns, a->mpi_wait_ns + a->comm_wait_ns);
    return order ? order : by_columns(a, b);
}

static void tidy(row_list *rows)
{
    gt_sort(rows, by_columns);
    size_t kept = 0;
    for (size_t i = 0; i < rows->count; i++) {
        const gt_blame_row *row = &rows->items[i];
        gt_blame_row *same = kept ? &rows->items[kept - 1] : NULL;
        if (same && by_columns(same, row) == 0) {
            same->mpi_wait_ns += row->mpi_wait_ns;
            same->idle_in_wait_ns += row->idle_in_wait_ns;
            same->comm_wait_ns += row->comm_wait_ns;
        } else if (row->mpi_wait_ns || row->idle_in_wait_ns || row->comm_wait_ns) {
            rows->items[kept++] = *row;
        }
    }
    rows->count = kept;
    gt_sort(rows, by_size);
}

static void print_rows(gt_printer *printer, const gt_query *query, row_list *rows)
{
    for (const gt_blame_row *row = rows->items; row < rows->items + rows->count; row++) {
        const gt_rank_row *rank = gt_query_find_rank(query, (int)row->rank);
        gt_deed deed = row->root.deed;
        char *detail = query->style == GT_AS_COLUMN && deed.site.kind
                           ? gt_describe_detail(query, deed.detail, deed.site)
                           : gt_detail_text(query, deed.detail, deed.site);
        gt_printer_row(
            printer,
            (gt_cell[]){gt_number(row->rank), gt_number(row->late_rank),
                        gt_unless_negative(row->root.rank),
                        gt_words(gt_query_string(query, deed.range)),
                        gt_words(gt_state_name(deed.state)), gt_words(detail),
                        gt_number_if(rank->mpi_state != GT_MPI_NOT_RECORDED, row->mpi_wait_ns),
                        gt_number_if(rank->work.count, row->idle_in_wait_ns + row->comm_wait_ns),
                        gt_number_if(rank->work.count, row->comm_wait_ns),
                        gt_file_cell(query, deed.site, false), gt_line_cell(deed.site)});
        free(detail);
    }
    rows->count = 0;
}

static void print_finding(const gt_request *request, const gt_blame_sums *sums)
{
    const gt_query *query = &request->query;
    gt_culprit culprit = gt_find_culprit(sums, query);
    int64_t window_ns = gt_min(request->window.to_ns, query->limits.to_ns) -
                        gt_max(request->window.from_ns, query->limits.from_ns);
    int64_t least_ns = query->range ? 0 : window_ns / NOTABLE_SHARE;
    gt_dozing dozing = gt_measure_dozing(query, request->window);
    char *text = NULL;
    if (dozing.ns > least_ns) {
        gt_print_finding("%s", text = gt_describe_dozing(&dozing));
        free(text);
    }
    gt_label all = gt_label_time(culprit.all.wait_ns);
    if (culprit.rank < 0) {
        gt_print_finding(culprit.all.wait_ns ? "Nothing that was recorded explains the waiting."
                                             : "No rank is known to have waited for another.");
    } else if (culprit.all.wait_ns < least_ns) {
        gt_print_finding("The waiting that is blamed is slight: %s over all ranks, in a window of "
                         "%s. The largest parts:",
                         all.text, gt_label_time(window_ns).text);
    } else {
        gt_print_finding("The ranks waited for %s in all. %s The largest parts:", all.text,
                         text = gt_describe_culprit(query, &culprit));
        free(text);
    }
}

typedef struct {
    const gt_query *query;
    const gt_blame_sums *sums;
    gt_printer *printer;
    row_list largest; /* for people */
} report;

static void keep_largest(row_list *rows)
{
    rows->count = rows->count < ROWS_FOR_PEOPLE ? rows->count : ROWS_FOR_PEOPLE;
}

static void list_rank(void *context, const gt_rank_row *rank, void *result)
{
    const report *all = context;
    row_list *own = result;
    gt_query one = *all->query;
    one.only = rank;
    gt_blame_rows rows = gt_blame_rows_of(all->sums, &one);
    for (const gt_blame_row *row; (row = gt_blame_next_row(&rows));)
        gt_push(own, *row);
    tidy(own);
}

static void take_rank(void *context, const gt_rank_row *rank, void *result)
{
    (void)rank;
    report *all = context;
    row_list *own = result;
    if (all->query->style != GT_AS_COLUMN) {
        gt_progress_end();
        print_rows(all->printer, all->query, own);
    }
    keep_largest(own);
    for (size_t i = 0; i < own->count; i++)
        gt_push(&all->largest, own->items[i]);
    gt_sort(&all->largest, by_size);
    keep_largest(&all->largest);
    free(own->items);
}

void gt_by_blame(const gt_request *request)
{
    const gt_query *query = &request->query;
    bool for_people = query->style == GT_AS_COLUMN;
    gt_blame *blame = gt_blame_open(query, &request->window, 1, true);
    report all = {query, .sums = gt_blame_add_up(blame, request->window)};
    all.printer = gt_printer_begin(query->style, headings,
                                   GT_COUNT(headings) - (for_people ? SHORT_FOR_PEOPLE : 0));
    gt_printer_spare(all.printer, "gpu_comm_wait_ns");
    gt_printer_optional(all.printer, "range|gpu_idle_ns|gpu_comm_wait_ns");
    gt_each_rank(query, &(gt_rank_job){"sorting the blame", list_rank, take_rank, &all,
                                       .result_size = sizeof(row_list)});
    print_rows(all.printer, query, &all.largest);
    if (for_people)
        print_finding(request, all.sums);
    gt_printer_end(all.printer);
    gt_blame_close(blame);
    gt_tell_caveats(query, request->window);
    free(all.largest.items);
}
