#include "analysis/gtstats/coverage.h"
#include "analysis/gtstats/host/samples.h"
#include "analysis/time/deeds.h"

enum { ROWS_FOR_PEOPLE = 25, FEW_RANKS = 4 };

static const gt_heading headings[] = {
    {"rank", GT_NUMBER, false},     {"function", GT_WORDS, false}, {"file", GT_WORDS, false},
    {"line", GT_NUMBER, false},     {"samples", GT_NUMBER, false}, {"self_pct", GT_NUMBER, false},
    {"total_pct", GT_NUMBER, false}};

typedef struct {
    int32_t rank;
    gt_site site;
    gt_sampled self;
    int64_t total_ns, rank_ns;
    uint32_t last_stack; /* that has counted in `total_ns` */
} function;

typedef GT_VECTOR(function) functions;

/* The lines of a function's own samples, and those from which it called others. */
static uint64_t group_of(gt_site site, bool is_caller)
{
    return gt_mix(gt_function_hash(site), is_caller);
}

static void add_stack(gt_map *sums, gt_leaders *lines, const gt_profile *profile,
                      const gt_site *sites, uint32_t stack)
{
    gt_sampled own = profile->by_stack[stack];
    uint32_t at = stack;
    do {
        function *sum = gt_map_put(sums, gt_function_hash(sites[at]));
        sum->site = sites[at];
        if (at == stack)
            sum->self = (gt_sampled){sum->self.count + own.count, sum->self.ns + own.ns};
        if (!at || sum->last_stack != stack) {
            sum->last_stack = stack;
            sum->total_ns += own.ns;
            gt_leaders_add(lines, group_of(sites[at], at != stack), 0,
                           (gt_sighting){sites[at], .ns = own.ns});
        }
    } while (at && (at = gt_frame_at(&profile->stacks, at)->caller));
}

static int by_samples(const void *left, const void *right)
{
    const function *a = left, *b = right;
    return a->self.ns != b->self.ns       ? GT_ORDER(b->self.ns, a->self.ns)
           : a->total_ns != b->total_ns   ? GT_ORDER(b->total_ns, a->total_ns)
           : a->rank != b->rank           ? GT_ORDER(a->rank, b->rank)
           : a->site.name != b->site.name ? GT_ORDER(a->site.name, b->site.name)
           : a->site.file != b->site.file ? GT_ORDER(a->site.file, b->site.file)
                                          : GT_ORDER(a->site.module, b->site.module);
}

static functions values_of(gt_map *sums)
{
    functions list = {0};
    size_t position = 0;
    for (const function *sum; (sum = gt_map_next(sums, &position));)
        gt_push(&list, *sum);
    gt_map_clear(sums);
    gt_sort(&list, by_samples);
    return list;
}

static functions add_up(const gt_query *query, const gt_rank_row *rank, gt_flaws *flaws)
{
    gt_profile profile = gt_profile_load(query, rank, false, flaws);
    gt_site *sites = gt_alloc(profile.stacks.rows.count + 1, sizeof *sites);
    gt_map sums = GT_MAP_OF(function);
    gt_leaders lines = {0};
    for (uint32_t stack = 0; stack <= profile.stacks.rows.count; stack++) {
        sites[stack] = gt_site_of(query, gt_frame_at(&profile.stacks, stack));
        if (profile.by_stack[stack].count)
            add_stack(&sums, &lines, &profile, sites, stack);
    }
    functions list = values_of(&sums);
    for (size_t i = 0; i < list.count; i++) {
        function *one = &list.items[i];
        one->rank = rank->rank;
        one->rank_ns = profile.all.ns;
        one->site = gt_best_lead(&lines, group_of(one->site, !one->self.count), 1).site;
    }
    gt_map_clear(&lines.sums);
    free(sites);
    gt_profile_free(&profile);
    return list;
}

static void add_rows(const gt_request *request, const functions *list, int64_t most)
{
    for (size_t i = 0; i < list->count && (int64_t)i < most; i++) {
        const function *one = &list->items[i];
        char *name = gt_site_name(request->query, one->site);
        gt_add_row(request,
                   (gt_cell[]){gt_number(one->rank), gt_words(*name ? name : GT_MODULE_UNKNOWN),
                               gt_file_cell(request->query, one->site, request->is_for_people),
                               gt_line_cell(one->site), gt_number(one->self.count),
                               gt_percent(one->self.ns, one->rank_ns),
                               gt_percent(one->total_ns, one->rank_ns)});
        free(name);
    }
}

/* What people get of all ranks. */
typedef struct {
    bool is_big;
    gt_map rows;
    gt_leaders top;
    int64_t samples, ns;
} digest;

static void add_to_digest(digest *all, const function *one)
{
    function *kept = gt_map_put(
        &all->rows, gt_mix(gt_function_hash(one->site), all->is_big ? 0 : (uint64_t)one->rank));
    if (!kept->total_ns || by_samples(one, kept) < 0)
        *kept = *one;
    gt_leaders_add(&all->top, 0, 0, (gt_sighting){one->site, .ns = one->self.ns});
    all->samples += one->self.count;
    all->ns += one->self.ns;
}

static void add_digest(const gt_request *request, digest *all)
{
    functions list = values_of(&all->rows);
    int64_t most = request->arguments & GT_ARG_ROWS ? request->rows : ROWS_FOR_PEOPLE;
    add_rows(request, &list, most);
    gt_lead top = gt_best_lead(&all->top, 0, all->ns);
    char *text = gt_format("There are %lld samples, for %s of CPU time", (long long)all->samples,
                           gt_label_time(all->ns).text);
    char *name = gt_describe_detail(request->query, 0, top.site);
    if (top.site.kind)
        gt_append(&text, "; %d%% of that is in %s", top.site.percent, name);
    gt_add_finding(request, "%s.%s%s", text,
                   all->is_big ? " Each function is shown on the rank that has most of it." : "",
                   all->is_big || (int64_t)list.count > most ? " -f table gives all rows." : "");
    free(name);
    free(text);
    free(list.items);
    gt_map_clear(&all->top.sums);
}

static void run(const gt_request *request)
{
    const gt_query *query = request->query;
    size_t ranks = 0;
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));)
        ranks += rank->samples.count > 0;
    digest all = {ranks > FEW_RANKS, .rows = GT_MAP_OF(function)};
    gt_flaws flaws = {0};
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));) {
        if (!rank->samples.count)
            continue;
        functions list = add_up(query, rank, &flaws);
        for (size_t i = 0; i < list.count && request->wants_finding; i++)
            add_to_digest(&all, &list.items[i]);
        if (!request->wants_finding)
            add_rows(request, &list, request->rows);
        free(list.items);
    }
    if (request->wants_finding)
        add_digest(request, &all);
    if (flaws.total)
        gt_mention_missing_records(request);
    gt_flaws_tell(&flaws, request, "samples");
}

const gt_report gt_cpu_sample_sum = {.name = "cpu_sample_sum",
                                     .title = "CPU samples by function",
                                     .help = "A row for each rank and function, over all threads. "
                                             "samples and self_pct are for the time in\n"
                                             "the function itself, and total_pct adds what it "
                                             "called; both are shares of the rank's CPU\n"
                                             "time. line is its busiest, or if it only calls "
                                             "others, its busiest call. :rows is for each\n"
                                             "rank; people get the job's busiest.\n",
                                     .arguments = GT_ARG_ROWS,
                                     .default_rows = INT64_MAX,
                                     .is_default = true,
                                     .ranks = GT_PER_RANK,
                                     .subject = "CPU sample",
                                     .collectors = GT_COLLECT_SAMPLES,
                                     GT_HEADINGS(headings),
                                     .run = run};
