/* --critical-path: the chain of work that set the run time, by rank and deed. */
#include "analysis/each_rank.h"
#include "analysis/gtanalyze/replay/replay.h"
#include "analysis/gtanalyze/request.h"
#include "analysis/time/deeds.h"
#include "analysis/time/lookout.h"

enum { ROWS_FOR_PEOPLE = 20 };

static const gt_heading headings[] = {{"rank", GT_NUMBER, false},
                                      {"range", GT_WORDS, false},
                                      {"state", GT_WORDS, false},
                                      {"detail", GT_WORDS, false},
                                      {"path_ns", GT_TIME, false}};

typedef struct {
    int32_t rank;
    gt_deed deed;
    int64_t path_ns;
} path_row;

typedef struct {
    gt_interval span;
    const gt_rank_row *rank;
    gt_deeds *deeds;
    gt_range_index *ranges;
    gt_map rows;
    gt_lookout *lookout; /* or NULL */
    gt_watch watch;
    gt_leaders sites; /* by row */
} tally;

static uint64_t key_of(gt_deed deed, int32_t rank)
{
    return gt_mix(gt_deed_hash(deed), (uint64_t)rank);
}

static void add(tally *to, gt_deed deed, int64_t ns)
{
    if (ns <= 0)
        return;
    path_row *row = gt_map_put(&to->rows, key_of(deed, to->rank->rank));
    *row = (path_row){to->rank->rank, deed, row->path_ns + ns};
}

static void add_sites(tally *to, gt_interval time, gt_deed deed)
{
    gt_look(to->lookout, time, &to->watch, 1);
    deed = to->watch.is_in_system ? deed : (gt_deed){deed.range, .state = GT_CAUSE_HOST};
    for (size_t i = 0; i < to->watch.seen.count; i++)
        gt_leaders_add(&to->sites, key_of(deed, to->rank->rank), 0, to->watch.seen.items[i]);
}

static void add_on_host(tally *to, const gt_leg *leg)
{
    int64_t now_ns = to->span.from_ns + leg->from_ns, end_ns = to->span.from_ns + leg->to_ns;
    int64_t known_ns = gt_clamp(to->rank->start_ns, now_ns, end_ns);
    add(to, (gt_deed){.state = GT_STATE_UNKNOWN}, known_ns - now_ns);
    for (now_ns = known_ns; now_ns < end_ns;) {
        int64_t change_ns = end_ns;
        gt_activity doing;
        gt_deed deed = gt_deed_at(to->deeds, leg->thread, now_ns, &change_ns, &doing);
        const gt_call_row *call = doing.call;
        int64_t inside_ns = call ? gt_time_in_call(call, now_ns, change_ns) : change_ns - now_ns;
        add(to, deed, inside_ns);
        add(to, (gt_deed){deed.range, .state = GT_CAUSE_HOST}, change_ns - now_ns - inside_ns);
        to->watch.host_ns = change_ns - now_ns - (deed.state == GT_CAUSE_HOST ? 0 : inside_ns);
        if (to->lookout) {
            gt_aim(to->lookout, &to->watch, leg->thread, doing);
            add_sites(to, (gt_interval){now_ns, change_ns}, deed);
        }
        now_ns = change_ns;
    }
}

static void add_on_gpu(tally *to, const gt_leg *leg)
{
    uint32_t range = gt_range_at(to->ranges, leg->thread, leg->launch_ns);
    unsigned state = leg->place == GT_LEG_ON_GPU ? GT_STATE_GPU_BUSY : GT_STATE_GPU_COMM;
    add(to, (gt_deed){range, GT_CAUSE_QUEUED, .detail = leg->name}, leg->start_ns - leg->from_ns);
    add(to, (gt_deed){range, state, .detail = leg->name}, leg->to_ns - leg->start_ns);
}

static int by_size(const void *left, const void *right)
{
    const path_row *a = left, *b = right;
    return a->path_ns != b->path_ns ? GT_ORDER(b->path_ns, a->path_ns)
           : a->rank != b->rank     ? GT_ORDER(a->rank, b->rank)
                                    : GT_ORDER(gt_deed_hash(a->deed), gt_deed_hash(b->deed));
}

typedef GT_VECTOR(path_row) path_rows;

typedef struct {
    const gt_query *query;
    gt_interval span;
    gt_path path;
    path_rows rows;
} survey;

static void add_up_rank(void *context, const gt_rank_row *rank, void *result)
{
    const survey *all = context;
    const gt_query *query = all->query;
    gt_reel legs = {.tape = &all->path.ranks[rank - query->ranks]};
    if (!gt_reel_has_more(&legs))
        return;
    gt_interval span = all->span;
    gt_window window = {&span, 1, 1};
    tally own = {span,
                 rank,
                 gt_deeds_open(query, rank, &window),
                 gt_range_index_open(query, rank),
                 GT_MAP_OF(path_row),
                 .lookout =
                     gt_rank_insight(query, rank) ? gt_lookout_open(query, rank, &window) : NULL};
    for (gt_leg leg; gt_next_leg(&legs, &leg);)
        (leg.place == GT_LEG_ON_HOST ? add_on_host : add_on_gpu)(&own, &leg);
    gt_range_index_close(own.ranges);
    gt_deeds_close(own.deeds);
    gt_lookout_close(own.lookout);
    size_t position = 0;
    for (path_row *row; (row = gt_map_next(&own.rows, &position));) {
        row->deed.site = gt_leader(&own.sites, key_of(row->deed, row->rank), row->path_ns).site;
        gt_push((path_rows *)result, *row);
    }
    gt_map_clear(&own.sites.sums);
    free(own.watch.seen.items);
    gt_map_clear(&own.rows);
}

static void take_rank(void *context, const gt_rank_row *rank, void *result)
{
    (void)rank;
    const path_rows *own = result;
    for (size_t i = 0; i < own->count; i++)
        gt_push(&((survey *)context)->rows, own->items[i]);
    free(own->items);
}

static path_rows add_up(const gt_query *query, gt_interval span)
{
    survey all = {query, span, .path = gt_critical_path(query, span)};
    gt_each_rank(query, &(gt_rank_job){"adding up the path", add_up_rank, take_rank, &all,
                                       .result_size = sizeof(path_rows)});
    gt_path_free(&all.path, query);
    gt_sort(&all.rows, by_size);
    return all.rows;
}

static void print_finding(const gt_query *query, gt_interval span, const path_rows *rows)
{
    if (!rows->count) {
        gt_print_finding("The critical path does not pass through any chosen rank.");
        return;
    }
    const path_row *top = &rows->items[0];
    int64_t on_rank_ns = 0;
    for (size_t i = 0; i < rows->count; i++)
        on_rank_ns += rows->items[i].rank == top->rank ? rows->items[i].path_ns : 0;
    char *deed = gt_describe_deed(query, top->deed);
    gt_print_finding("The critical path is %s long. Its largest part, %s, is %s on rank %d, which "
                     "has %s of the path in all.%s",
                     gt_label_time(gt_length(span)).text,
                     gt_label_percent(top->path_ns, gt_length(span)).text, deed, top->rank,
                     gt_label_percent(on_rank_ns, gt_length(span)).text,
                     rows->count > ROWS_FOR_PEOPLE ? " -f table gives the smaller parts too." : "");
    free(deed);
}

void gt_print_critical_path(const gt_request *request)
{
    const gt_query *query = &request->query;
    bool for_people = query->style == GT_AS_COLUMN;
    gt_need_dependencies(request);
    gt_interval span = gt_replay_span(query, request->window);
    path_rows rows = add_up(query, span);
    gt_printer *printer = gt_printer_begin(query->style, headings, GT_COUNT(headings));
    for (size_t i = 0; i < rows.count && (!for_people || i < ROWS_FOR_PEOPLE); i++) {
        const path_row *row = &rows.items[i];
        gt_site site = row->deed.site;
        char *place = gt_describe_detail(query, row->deed.detail, site);
        if (site.kind)
            gt_append(&place, " (%d%%)", site.percent);
        gt_printer_row(printer,
                       (gt_cell[]){gt_number(row->rank),
                                   gt_words(gt_query_string(query, row->deed.range)),
                                   gt_words(gt_state_name(row->deed.state)),
                                   gt_words(for_people && site.kind
                                                ? place
                                                : gt_query_string(query, row->deed.detail)),
                                   gt_number(row->path_ns)});
        free(place);
    }
    if (for_people)
        print_finding(query, span, &rows);
    gt_printer_end(printer);
    gt_tell_phase(request);
    gt_tell_replay_caveats(query, request->window);
    free(rows.items);
}
