/* gtanalyze --hang: a row for each open call, and for each rank that is in none. */
#include "analysis/gtanalyze/hang.h"
#include "analysis/gtanalyze/hang/graph.h"
#include "analysis/time/deeds.h"

enum { ALL_ROWS_UP_TO = 32, MOST_GROUPS = 24 };

enum { RANK, CALL, WAITS_FOR, SINCE, DURATION, RANGE, COMM, STATE, NOTE, FOR_PEOPLE };
enum { NEEDS = FOR_PEOPLE, ROOT_RANK, THREAD, FUNCTION, SOURCE, LINE, BLOCKED, COLUMNS };

static const gt_heading headings[COLUMNS] = {
    {"rank", GT_NUMBER, false},    {"call", GT_WORDS, false},       {"waits_for", GT_WORDS, false},
    {"start_ns", GT_TIME, false},  {"duration_ns", GT_TIME, false}, {"range", GT_WORDS, false},
    {"comm", GT_WORDS, false},     {"state", GT_WORDS, false},      {"note", GT_WORDS, false},
    {"needs", GT_WORDS, false},    {"root_rank", GT_NUMBER, false}, {"thread", GT_NUMBER, false},
    {"function", GT_WORDS, false}, {"file", GT_WORDS, false},       {"line", GT_NUMBER, false},
    {"blocked_ns", GT_TIME, false}};

/* People get this for the last four. */
static const gt_heading where_heading = {"where", GT_WORDS, false};

typedef struct {
    gt_cell cells[COLUMNS];
    const gt_wait *wait; /* NULL for a rank in no call */
    gt_site site;
} line;

typedef GT_VECTOR(line) lines;

/* A wildcard names its own rank too, which says nothing unless that is all. The caller frees it. */
static char *others_in(const gt_query *query, const gt_wait *wait)
{
    const char *all = gt_query_string(query, wait->row.waits_for), *rest = all;
    int own = wait->row.rank;
    if (wait->row.needs_all || !gt_ranks_include(all, own, -1))
        return gt_strdup(all);
    gt_rank_list list = {0};
    for (gt_rank_span span; gt_ranks_next(&rest, &span);) {
        if (span.first < own)
            gt_rank_list_add(&list, span.first, (int)gt_min(span.last, own - 1));
        if (span.last > own)
            gt_rank_list_add(&list, (int)gt_max(span.first, own + 1), span.last);
    }
    char *text = gt_rank_list_take(&list);
    if (!*text)
        gt_append(&text, "%s", all);
    return text;
}

static line line_of_wait(const gt_wait_graph *graph, const gt_wait *wait)
{
    static const char *const states[GT_BLOCKED_STATES] = {
        "unknown", "unposted", "absent", "mismatch", "no_progress", "under_way", "unsure"};
    const gt_query *query = graph->query;
    const gt_blocked_row *row = &wait->row;
    const gt_waiter *end = wait->waiter->end;
    bool is_deadlocked = wait->waiter->is_stuck && end->kind == GT_CHAIN_DEADLOCK;
    return (line){{[RANK] = gt_number(row->rank),
                   [CALL] = gt_words(gt_query_string(query, row->name)),
                   [SINCE] = gt_number(row->start_ns),
                   [DURATION] = gt_number(row->duration_ns),
                   [RANGE] = gt_words(gt_query_string(query, wait->range)),
                   [COMM] = gt_words(gt_query_string(query, row->comm)),
                   [STATE] = gt_words(is_deadlocked ? "deadlock" : states[row->state]),
                   [NOTE] = gt_words(gt_query_string(query, row->note)),
                   [NEEDS] = gt_words(!wait->party     ? ""
                                      : row->needs_all ? "all"
                                                       : "any"),
                   [ROOT_RANK] = gt_number_if(end->kind == GT_CHAIN_ROOT && end != wait->waiter,
                                              end->rank->rank),
                   [THREAD] = gt_number(row->thread)},
                  wait,
                  wait->site};
}

static line line_outside(const gt_query *query, const gt_waiter *waiter)
{
    const gt_rank_row *rank = waiter->rank;
    bool has_mpi = gt_has_recorded_mpi(waiter);
    return (line){
        {[RANK] = gt_number(rank->rank),
         [SINCE] = gt_unless_negative(waiter->outside_ns),
         [DURATION] =
             gt_number_if(waiter->outside_ns >= 0, gt_max(rank->end_ns - waiter->outside_ns, 0)),
         [RANGE] = gt_words(gt_query_string(query, waiter->range)),
         [STATE] = gt_words(has_mpi ? "outside_mpi" : "unknown"),
         [NOTE] = gt_words(gt_query_string(query, has_mpi ? rank->ended : rank->mpi_note)),
         [BLOCKED] = gt_unless_negative(waiter->blocked_ns)},
        NULL,
        waiter->site};
}

static lines list_lines(const gt_wait_graph *graph)
{
    lines all = {0};
    for (size_t i = 0; i < graph->query->rank_count; i++) {
        const gt_waiter *waiter = &graph->waiters[i];
        if (!gt_query_has_rank(graph->query, waiter->rank->rank))
            continue;
        if (!waiter->wait_count)
            gt_push(&all, line_outside(graph->query, waiter));
        for (size_t w = 0; w < waiter->wait_count; w++)
            gt_push(&all, line_of_wait(graph, &waiter->waits[w]));
    }
    return all;
}

/* The caller frees it. */
static char *describe_where(const gt_query *query, const line *row)
{
    return gt_describe_detail(
        query, 0, row->cells[BLOCKED].is_known ? (gt_site){.kind = GT_SITE_BLOCKED} : row->site);
}

static void print_lines(const gt_query *query, const lines *all)
{
    bool for_people = query->style == GT_AS_COLUMN;
    gt_heading shown[COLUMNS];
    memcpy(shown, headings, sizeof shown);
    shown[FOR_PEOPLE] = for_people ? where_heading : headings[FOR_PEOPLE];
    gt_printer *printer =
        gt_printer_begin(query->style, shown, for_people ? FOR_PEOPLE + 1 : COLUMNS);
    gt_printer_optional(printer, "where");
    gt_printer_spare(printer, "note|comm|start_ns");
    for (size_t i = 0; i < all->count; i++) {
        line row = all->items[i];
        char *waits_for = row.wait ? others_in(query, row.wait) : NULL;
        row.cells[WAITS_FOR] = gt_words(waits_for);
        char *place = for_people ? describe_where(query, &row) : gt_site_name(query, row.site);
        row.cells[for_people ? FOR_PEOPLE : FUNCTION] = gt_words(place);
        row.cells[SOURCE] = gt_file_cell(query, row.site, false);
        row.cells[LINE] = gt_line_cell(row.site);
        gt_printer_row(printer, row.cells);
        free(place);
        free(waits_for);
    }
    gt_printer_end(printer);
}

/* Lines that differ only in rank, times, partners and note. */
typedef struct {
    line first;
    size_t count;
    gt_rank_list ranks;
    GT_VECTOR(gt_rank_span) awaited;
    gt_map parties; /* whose ranks are among those */
} group;

static int by_first(const void *a, const void *b)
{
    return GT_ORDER(((const gt_rank_span *)a)->first, ((const gt_rank_span *)b)->first);
}

/* The few that differ from the rest matter most. */
static int by_size(const void *left, const void *right)
{
    const group *a = left, *b = right;
    return a->count != b->count
               ? GT_ORDER(a->count, b->count)
               : GT_ORDER(a->first.cells[RANK].number, b->first.cells[RANK].number);
}

static void join(const gt_query *query, group *into, const line *row)
{
    int rank = (int)row->cells[RANK].number;
    into->count++;
    gt_rank_list_add(&into->ranks, rank, rank);
    if (row->cells[DURATION].number > into->first.cells[DURATION].number)
        into->first.cells[DURATION] = row->cells[DURATION];
    if (!row->wait || gt_map_get(&into->parties, row->wait->row.waits_for))
        return;
    gt_map_put(&into->parties, row->wait->row.waits_for);
    const char *rest = gt_query_string(query, row->wait->row.waits_for);
    for (gt_rank_span span; gt_ranks_next(&rest, &span);)
        gt_push(&into->awaited, span);
}

static void print_group(const gt_query *query, gt_printer *printer, group *rows, bool is_shown)
{
    gt_rank_list list = {0};
    gt_sort(&rows->awaited, by_first);
    for (size_t i = 0; i < rows->awaited.count; i++)
        if (!i || rows->awaited.items[i].last > list.last)
            gt_rank_list_add(&list, rows->awaited.items[i].first, rows->awaited.items[i].last);
    char *ranks = gt_rank_list_take(&rows->ranks), *awaited = gt_rank_list_take(&list);
    const gt_cell *cells = rows->first.cells;
    char *place = describe_where(query, &rows->first);
    if (is_shown)
        gt_printer_row(printer,
                       (gt_cell[]){gt_words(ranks), cells[CALL], gt_words(awaited), cells[DURATION],
                                   cells[RANGE], cells[COMM], cells[STATE], gt_words(place)});
    free(place);
    free(ranks);
    free(awaited);
    free(rows->awaited.items);
    gt_map_clear(&rows->parties);
}

static void print_groups(const gt_query *query, const lines *all)
{
    GT_VECTOR(group) groups = {0};
    gt_map places = GT_MAP_OF(size_t);
    gt_reserve(&groups, 1);
    for (size_t i = 0; i < all->count; i++) {
        const gt_cell *cells = all->items[i].cells;
        gt_site site = all->items[i].site;
        uint64_t key = cells[BLOCKED].is_known ? 0
                       : all->items[i].wait    ? gt_line_hash(site)
                                               : gt_function_hash(site);
        /* A timeline holds each text once. */
        for (size_t c = CALL; c <= STATE; c++)
            key = gt_mix(key, cells[c].is_known ? (uintptr_t)cells[c].text : 0);
        size_t *place = gt_map_put(&places, key);
        if (!*place) {
            gt_push(&groups, (group){all->items[i], .parties = GT_MAP_OF(char)});
            *place = groups.count;
        }
        join(query, &groups.items[*place - 1], &all->items[i]);
    }
    gt_sort(&groups, by_size);
    const gt_heading brief[] = {{"ranks", GT_WORDS, false},
                                headings[CALL],
                                headings[WAITS_FOR],
                                {"longest_ns", GT_TIME, false},
                                headings[RANGE],
                                headings[COMM],
                                headings[STATE],
                                where_heading};
    gt_printer *printer = gt_printer_begin(query->style, brief, GT_COUNT(brief));
    gt_printer_optional(printer, "where");
    for (size_t i = 0; i < groups.count; i++)
        print_group(query, printer, &groups.items[i], i + 1 < MOST_GROUPS || i + 1 == groups.count);
    gt_printer_end(printer);
    if (groups.count > MOST_GROUPS)
        gt_print_paragraph("These are %d of %zu groups.", MOST_GROUPS, groups.count);
    gt_print_paragraph("-f table or -f csv gives each rank its own row.");
    gt_map_clear(&places);
    free(groups.items);
}

static bool has_ended_normally(const gt_query *query)
{
    for (size_t i = 0; i < query->rank_count; i++)
        if (strcmp(gt_query_string(query, query->ranks[i].ended), "exit 0") != 0)
            return false;
    return true;
}

static void print_normal_end(const gt_query *query)
{
    int64_t size = gt_facts_number(gt_source_facts(query->timeline), "size", -1);
    if (query->style != GT_AS_COLUMN)
        print_lines(query, &(lines){0});
    else if (size > (int64_t)query->rank_count)
        gt_print_paragraph("The recorded ranks ended normally; of the others nothing is known.");
    else
        gt_print_paragraph("The job ended normally: every rank exited with status 0.");
}

void gt_print_hang(const gt_query *query)
{
    if (has_ended_normally(query)) {
        print_normal_end(query);
        return;
    }
    gt_wait_graph graph = gt_wait_graph_read(query);
    gt_follow_waits(&graph);
    lines all = list_lines(&graph);
    if (query->style == GT_AS_COLUMN)
        gt_print_hang_findings(&graph);
    if (query->style == GT_AS_COLUMN && all.count > ALL_ROWS_UP_TO)
        print_groups(query, &all);
    else
        print_lines(query, &all);
    free(all.items);
    gt_wait_graph_free(&graph);
}
