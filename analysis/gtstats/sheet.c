#include "analysis/gtstats/sheet.h"

#include "analysis/each_rank.h"
#include "analysis/escape.h"
#include "analysis/gtstats/branch.h"
#include "analysis/gtstats/coverage.h"
#include "analysis/gtstats/gather.h"
#include "util/progress.h"

#include <string.h>

enum { ROWS_BETWEEN_TICKS = 4096 };

typedef struct {
    gt_sheet sheet; /* first, so that a request leads here */
    const gt_task *task;
    gt_request request;
    gt_tally tally;
    gt_printer *printer; /* NULL until the first row, since an empty table may be left out */
    bool by_rank;
    size_t own_rank; /* with --by-rank, the report's column that moves to the front, if any */
    GT_VECTOR(gt_heading) headings;
    gt_cell *cells;
    uint64_t rows;
} table;

/* Several reports often lack the same thing. */
static gt_pool said;

static void say_once(const char *line)
{
    size_t before = said.starts.count;
    if (gt_pool_intern(&said, line, strlen(line)) == before)
        gt_say("%s", line);
}

/* Its printer shows nothing before the last row. */
static bool is_held_back(const gt_task *task)
{
    return (task->style == GT_AS_COLUMN || task->style == GT_AS_TABLE) && !gt_task_is_folded(task);
}

static void begin_table(table *of, gt_style style)
{
    const gt_report *report = of->sheet.report;
    of->own_rank = SIZE_MAX;
    if (of->by_rank)
        gt_push(&of->headings, (gt_heading){"Rank", GT_NUMBER, false});
    for (size_t c = 0; c < report->heading_count; c++)
        if (of->by_rank && strcmp(report->headings[c].name, "Rank") == 0)
            of->own_rank = c;
        else
            gt_push(&of->headings, report->headings[c]);
    of->cells = gt_alloc(of->headings.count, sizeof *of->cells);
    of->printer = gt_printer_begin(style, of->headings.items, of->headings.count);
    gt_printer_spare(of->printer, report->spare ? report->spare : "StdDev|Min");
}

static void begin_rows(table *of)
{
    const gt_report *report = of->sheet.report;
    if (of->sheet.hides_progress)
        gt_end_reading();
    else if (report->is_long && !of->by_rank)
        gt_progress_begin("writing the rows", 0);
    begin_table(of, is_held_back(of->task) ? of->task->style : gt_output_begin(of->task));
}

static void print_folded(const table *of, const gt_request *request, const gt_cell *cells)
{
    if (of->by_rank)
        printf("rank %d;", request->query->only->rank);
    gt_put_escaped(stdout, cells[0].text, GT_IN_LINE);
    printf(" %lld\n", (long long)cells[1].number);
}

static void print_row(const gt_request *request, const gt_cell *cells)
{
    table *of = (table *)request->sheet;
    if (!of->printer)
        begin_rows(of);
    if (++of->rows % ROWS_BETWEEN_TICKS == 0)
        gt_progress_add(0);
    if (gt_task_is_folded(of->task)) {
        print_folded(of, request, cells);
        return;
    }
    if (of->by_rank) {
        of->cells[0] = gt_number(request->query->only->rank);
        for (size_t from = 0, to = 1; to < of->headings.count; from++)
            if (from != of->own_rank)
                of->cells[to++] = cells[from];
    }
    gt_printer_row(of->printer, of->by_rank ? of->cells : cells);
}

static void run_on_rank(const gt_request *request, const gt_rank_row *rank)
{
    const gt_report *report = request->sheet->report;
    gt_query alone = *request->query;
    gt_tally tally = {0};
    gt_request own = *request;
    alone.only = rank;
    own.query = &alone;
    own.tally = &tally;
    if (report->gatherer)
        gt_gather(&alone, &(gt_order){report->gatherer, &own, &tally}, 1);
    report->run(&own);
    gt_tally_free(&tally);
}

static void run_report(table *of)
{
    const gt_report *report = of->sheet.report;
    const gt_query *query = of->request.query;
    if (of->by_rank && !report->is_long) {
        gt_report_each_rank(&of->request, run_on_rank);
        return;
    }
    if (report->gatherer)
        gt_progress_begin(report->name, 0);
    else
        gt_begin_reading(query, report->name);
    if (!of->by_rank)
        report->run(&of->request);
    for (const gt_rank_row *rank = NULL; of->by_rank && (rank = gt_query_next_rank(query, rank));)
        run_on_rank(&of->request, rank);
    gt_end_reading();
}

static void explain_empty_table(const table *of, const gt_query *query)
{
    const gt_sheet *sheet = &of->sheet;
    const gt_report *report = sheet->report;
    const char *where = query->is_narrowed ? " in this window" : "";
    /* A comparison leaves out incomplete ranks, whatever they recorded, and has said so. */
    bool is_explained = report->ranks == GT_ACROSS_RANKS && sheet->caveats.starts.count;
    char *missing = is_explained ? NULL : gt_missing_records(query, report, true);
    char *text =
        missing ? gt_format("No %s was recorded%s (%s).", report->subject, where, missing)
        : sheet->caveats.starts.count
            ? gt_format("No %s can be listed%s.", report->subject, where)
            : gt_format("There was no %s%s; one would have been recorded.", report->subject, where);
    bool for_people = of->task->style == GT_AS_COLUMN && !report->is_folded;
    if (for_people)
        gt_print_paragraph("%s", text);
    if (!for_people || of->task->path)
        gt_say("%s: %s", report->name, text);
    free(text);
    free(missing);
}

static void print_report(table *of, bool is_quiet)
{
    const gt_task *task = of->task;
    const gt_query *query = of->request.query;
    gt_sheet *sheet = &of->sheet;
    gt_units_use(task->units);
    run_report(of);
    bool has_rows = of->printer, is_printed = has_rows || !task->is_optional;
    if (has_rows && is_held_back(task))
        gt_output_begin(task);
    if (has_rows && sheet->report->ranks != GT_PER_RANK)
        gt_mention_missing_records(&of->request);
    for (uint32_t i = 0; i < sheet->caveats.starts.count; i++)
        say_once(gt_pool_text(&sheet->caveats, i));
    if (has_rows) {
        for (size_t i = 0; i < sheet->findings.count; i++)
            gt_print_finding("%s", sheet->findings.items[i]);
    } else if (is_printed) {
        begin_table(of, gt_output_begin(task));
        explain_empty_table(of, query);
    }
    if (is_printed) {
        gt_printer_end(of->printer);
        gt_output_end(task);
    }
    if (is_printed && task->path && !is_quiet)
        gt_say("wrote %s", task->path);
    gt_tally_free(&of->tally);
    gt_sheet_free(sheet);
    free(of->headings.items);
    free(of->cells);
}

static void set_up(table *of, const gt_query *query, const gt_task *task, bool by_rank)
{
    const gt_report *report = task->choice.report;
    of->task = task;
    of->by_rank = by_rank && report->ranks == GT_OVER_RANKS;
    of->sheet =
        (gt_sheet){report, .print = print_row,
                   .hides_progress = !is_held_back(task) && !task->path && !gt_prints_to_file()};
    of->request = (gt_request){.query = query,
                               .arguments = task->choice.arguments,
                               .rows = task->choice.rows,
                               .wants_finding = task->style == GT_AS_COLUMN && !of->by_rank,
                               .sheet = &of->sheet,
                               .is_for_people = task->style == GT_AS_COLUMN,
                               .tally = &of->tally};
}

void gt_print_reports(const gt_query *query, const gt_task *tasks, size_t count, bool by_rank,
                      bool is_quiet)
{
    table *tables = gt_alloc(count, sizeof *tables);
    GT_VECTOR(gt_order) orders = {0};
    for (table *of = tables; of < tables + count; of++) {
        set_up(of, query, &tasks[of - tables], by_rank);
        if (of->sheet.report->gatherer && !of->by_rank)
            gt_push(&orders, (gt_order){of->sheet.report->gatherer, &of->request, &of->tally});
    }
    gt_gather(query, orders.items, orders.count);
    for (size_t i = 0; i < count; i++)
        print_report(&tables[i], is_quiet);
    free(orders.items);
    free(tables);
}
