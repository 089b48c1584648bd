#include "analysis/query.h"

#include "analysis/each_rank.h"
#include "analysis/window.h"
#include "merge/merge.h"
#include "util/parallel.h"
#include "util/rank_words.h"
#include "util/text.h"

#include <malloc.h>
#include <string.h>

static const char *format = "column", *ranks, *from, *to, *range, *job_id;

const gt_option gt_query_options[] = {
    {"format", 'f', "FORMAT",
     "column (the default, for people), table, csv, tsv, json, hdoc or htable", .value = &format,
     .offers = gt_style_names},
    {"ranks", 0, "LIST", "only these ranks, as in 0,4-7", .value = &ranks, .is_list = true},
    {"from", 0, "TIME", "only from this time after the job's start, as in 2.5s or 300ms",
     .value = &from},
    {"to", 0, "TIME", "only up to this time", .value = &to},
    {"range", 0, "NAME", "only while a rank has this NVTX range open (name or domain:name)",
     .value = &range},
    GT_JOB_OPTION(&job_id),
    {0}};

static void parse_ranks(gt_query *query)
{
    if (!gt_ranks_are_valid(ranks) || gt_ranks_are_local(ranks))
        gt_usage_error("--ranks takes a list such as 0,4-7, not '%s'", ranks);
    const char *rest = ranks;
    for (gt_rank_span span; gt_ranks_next(&rest, &span);)
        gt_push(&query->chosen, span);
}

static int64_t parse_time(const char *option, const char *text, int64_t if_absent)
{
    int64_t ns = if_absent;
    if (text && !gt_parse_time(text, &ns))
        gt_usage_error("%s takes a time such as 2.5s or 300ms, not '%s'", option, text);
    return ns;
}

static bool is_range_name(const gt_query *query, uint32_t number)
{
    gt_cursor rows = gt_cursor_all(query->timeline, GT_TIMELINE_RANGES);
    const gt_range_row *row = NULL;
    while ((row = gt_cursor_next(&rows)))
        if (gt_range_is_named(row, number))
            break;
    gt_cursor_close(&rows);
    return row != NULL;
}

/* A timeline holds each text once. nvtx_sum writes `:name` for the default domain. */
uint32_t gt_query_find_range(const gt_query *query, const char *name)
{
    for (int skipped = 0; skipped <= (*name == ':'); skipped++)
        for (uint32_t number = 1; number < gt_source_rows(query->timeline, GT_STRINGS); number++)
            if (strcmp(gt_query_string(query, number), name + skipped) == 0 &&
                is_range_name(query, number))
                return number;
    return 0;
}

gt_suggestion gt_query_nearest_range(const gt_query *query, const char *name,
                                     const char *const *others)
{
    GT_VECTOR(const char *) names = {0};
    gt_map seen = GT_MAP_OF(bool);
    gt_cursor rows = gt_cursor_all(query->timeline, GT_TIMELINE_RANGES);
    for (const gt_range_row *row; (row = gt_cursor_next(&rows));) {
        if (row->style == GT_RANGE_MARK || gt_map_get(&seen, row->label))
            continue;
        gt_map_put(&seen, row->label);
        gt_push(&names, gt_query_string(query, row->name));
        gt_push(&names, gt_query_string(query, row->label));
    }
    gt_cursor_close(&rows);
    gt_map_clear(&seen);
    for (; others && *others; others++)
        gt_push(&names, *others);
    gt_push(&names, NULL);
    gt_suggestion suggestion = gt_did_you_mean(name + (*name == ':'), names.items);
    free(names.items);
    return suggestion;
}

uint32_t gt_query_need_range(const gt_query *query, const char *name)
{
    uint32_t number = gt_query_find_range(query, name);
    if (!number)
        gt_die("no NVTX range is named '%s'%s; gtstats -r nvtx_sum lists those that there are",
               name, gt_query_nearest_range(query, name, NULL).text);
    return number;
}

static void check_ranks(const gt_query *query)
{
    for (size_t i = 0; i < query->rank_count; i++) {
        const gt_rank_row *rank = &query->ranks[i];
        if ((i && rank->rank <= rank[-1].rank) || rank->end_ns < rank->start_ns ||
            rank->gpu_end_ns < rank->gpu_start_ns)
            gt_source_reject(query->timeline,
                             "its ranks are out of order, or end before they start");
    }
    if (!query->rank_count)
        gt_source_reject(query->timeline, "it has no ranks");
    if (!gt_query_next_rank(query, NULL))
        gt_die("none of the ranks %s was recorded; gtstats -r capture_sum lists those that were",
               ranks);
}

/* Sums over ranks and GPUs are nanoseconds in 64 bits. */
static void check_total_time(const gt_query *query)
{
    double total_ns = 0;
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));) {
        int64_t ns = gt_min(rank->end_ns, query->limits.to_ns) -
                     gt_max(rank->start_ns, query->limits.from_ns);
        total_ns += (double)gt_max(ns, 0) * (double)gt_max((int64_t)rank->gpus.count, 1);
    }
    if (total_ns > (double)GT_NEVER)
        gt_die("the ranks' times add up to over 146 years, which is more than a report can hold; "
               "choose a part with --ranks, --from or --to");
}

/* So that no report, in any format, hides a loss. */
static void mention_losses(const gt_query *query)
{
    gt_rank_list list = {0};
    unsigned long long lost = 0;
    for (size_t i = 0; i < query->rank_count; i++) {
        lost += query->ranks[i].lost;
        if (query->ranks[i].lost)
            gt_rank_list_add(&list, query->ranks[i].rank, query->ranks[i].rank);
    }
    char *text = gt_rank_list_name(&list, 200);
    if (lost)
        gt_say("%llu %s lost (%s); that time is unknown", lost,
               lost == 1 ? "record was" : "records were", text);
    free(text);
}

static int by_host(const void *left, const void *right)
{
    const gt_rank_row *a = *(const gt_rank_row *const *)left,
                      *b = *(const gt_rank_row *const *)right;
    return a->host != b->host ? GT_ORDER(a->host, b->host) : GT_ORDER(a->rank, b->rank);
}

static void sort_by_host(gt_query *query)
{
    query->by_host = gt_alloc(query->rank_count, sizeof(gt_rank_row *));
    for (size_t i = 0; i < query->rank_count; i++)
        query->by_host[i] = &query->ranks[i];
    qsort(query->by_host, query->rank_count, sizeof(gt_rank_row *), by_host);
}

/* Memory is to go by the job and not by the machine, and a thread takes about 10 MB. A report
 * sweeps over a rank several times, so each thread also gets room for the blocks of a short one. */
static void plan_memory(const gt_query *query)
{
    enum { ROWS_A_THREAD = 1 << 20, LEAST_THREADS = 16 };
    enum { CACHE_A_THREAD = 12 << 20, CACHE_A_ROW = 2, LEAST_CACHE = 48 << 20 };
    int64_t rows = (int64_t)(gt_source_rows(query->timeline, GT_TIMELINE_CALLS) +
                             gt_source_rows(query->timeline, GT_TIMELINE_RANGES) +
                             gt_source_rows(query->timeline, GT_TIMELINE_WORK));
    gt_parallel_limit((size_t)gt_max(rows / ROWS_A_THREAD, LEAST_THREADS));
    int64_t wanted =
        CACHE_A_THREAD * gt_min((int64_t)gt_parallel_workers(), (int64_t)query->rank_count);
    gt_source_set_cache(query->timeline,
                        (size_t)gt_min(wanted, gt_max(rows * CACHE_A_ROW, LEAST_CACHE)));
    /* Left to itself, malloc would come to keep up to 64 MB in each thread's heap. */
    mallopt(M_MMAP_THRESHOLD, 4 << 20);
    mallopt(M_TRIM_THRESHOLD, 4 << 20);
}

void gt_query_open(gt_query *query, char *const *paths, int count)
{
    *query = (gt_query){.style = gt_option_choice("--format", format, gt_style_names),
                        .limits = {parse_time("--from", from, 0), parse_time("--to", to, GT_NEVER)},
                        .is_narrowed = from || to || range};
    if (ranks)
        parse_ranks(query);
    if (query->limits.to_ns <= query->limits.from_ns)
        gt_usage_error("--to must be later than --from");
    if (!count)
        gt_usage_error("no input given; name a timeline, trace files or their folder");
    query->timeline = gt_timeline_open(&(gt_selection){paths, (size_t)count, job_id});
    if (!query->timeline)
        exit(GT_EXIT_FAULT);
    gt_cursor_on_fill(gt_count_rows_read);
    query->ranks = gt_source_load(query->timeline, GT_TIMELINE_RANKS, &query->rank_count);
    check_ranks(query);
    check_total_time(query);
    plan_memory(query);
    sort_by_host(query);
    query->job_window = gt_find_job_window(query);
    query->range = range ? gt_query_need_range(query, range) : 0;
    mention_losses(query);
}

void gt_query_close(gt_query *query)
{
    gt_source_close(query->timeline);
    free(query->ranks);
    free(query->by_host);
    free(query->chosen.items);
}

static void add_word(char **text, const char *lead, const char *word)
{
    char *quoted = gt_shell_word(word);
    gt_append(text, "%s%s%s", **text ? " " : "", lead, quoted);
    free(quoted);
}

static char *as_words(char *const *paths, int count, bool with_choice)
{
    enum { MOST_PATHS = 4 };
    char *text = gt_strdup("");
    for (const gt_option *option = GT_QUERY_OPTIONS_BUT_FORMAT; option->name; option++) {
        char *flag = gt_format("--%s ", option->name);
        bool is_choice = option->value == &ranks || option->value == &from || option->value == &to;
        if (*option->value && (with_choice || !is_choice))
            add_word(&text, flag, *option->value);
        free(flag);
    }
    for (int i = 0; i < count && count <= MOST_PATHS; i++)
        add_word(&text, *paths[i] == '-' ? "./" : "", paths[i]);
    if (count > MOST_PATHS)
        add_word(&text, "", "TRACE...");
    return text;
}

char *gt_query_as_words(char *const *paths, int count)
{
    return as_words(paths, count, true);
}

char *gt_inputs_as_words(char *const *paths, int count)
{
    return as_words(paths, count, false);
}

bool gt_query_has_rank(const gt_query *query, int rank)
{
    if (query->only)
        return rank == query->only->rank;
    for (size_t i = 0; i < query->chosen.count; i++)
        if (query->chosen.items[i].first <= rank && rank <= query->chosen.items[i].last)
            return true;
    return !query->chosen.count;
}

const gt_rank_row *gt_query_next_rank(const gt_query *query, const gt_rank_row *rank)
{
    if (query->only)
        return rank ? NULL : query->only;
    for (rank = rank ? rank + 1 : query->ranks; rank < query->ranks + query->rank_count; rank++)
        if (gt_query_has_rank(query, rank->rank))
            return rank;
    return NULL;
}

static int by_rank(const void *rank, const void *row)
{
    return GT_ORDER(*(const int *)rank, ((const gt_rank_row *)row)->rank);
}

const gt_rank_row *gt_query_find_rank(const gt_query *query, int rank)
{
    if ((size_t)rank < query->rank_count && query->ranks[rank].rank == rank)
        return &query->ranks[rank];
    return bsearch(&rank, query->ranks, query->rank_count, sizeof *query->ranks, by_rank);
}

const gt_rank_row *const *gt_ranks_of_host(const gt_query *query, uint32_t host, size_t *count)
{
    size_t first = 0;
    for (size_t end = query->rank_count; first < end;) {
        size_t middle = (first + end) / 2;
        if (query->by_host[middle]->host < host)
            first = middle + 1;
        else
            end = middle;
    }
    for (*count = 0;
         first + *count < query->rank_count && query->by_host[first + *count]->host == host;)
        ++*count;
    return query->by_host + first;
}

bool gt_rank_requested(const gt_query *query, const gt_rank_row *rank, unsigned collector)
{
    return strstr(gt_query_string(query, rank->requested), gt_collector_name(collector));
}

bool gt_rank_collected(const gt_query *query, const gt_rank_row *rank, unsigned collector)
{
    return strstr(gt_query_string(query, rank->collectors), gt_collector_name(collector));
}

unsigned gt_rank_insight(const gt_query *query, const gt_rank_row *rank)
{
    static const unsigned collectors[] = {GT_COLLECT_OSRT, GT_COLLECT_OPENMP, GT_COLLECT_SAMPLES,
                                          GT_COLLECT_SWITCHES};
    unsigned found = 0;
    for (size_t i = 0; i < GT_COUNT(collectors); i++)
        found |= gt_rank_collected(query, rank, collectors[i]) ? collectors[i] : 0;
    return found;
}

static char *find_note(const gt_query *query, const gt_rank_row *rank, const char *name)
{
    size_t length = strlen(name);
    for (const char *line = gt_query_string(query, rank->notes); *line; line += *line == '\n') {
        size_t end = strcspn(line, "\n");
        if (strncmp(line, name, length) == 0 && strncmp(line + length, ": ", 2) == 0)
            return gt_format("%.*s", (int)(end - length - 2), line + length + 2);
        line += end;
    }
    return NULL;
}

char *gt_collector_note(const gt_query *query, const gt_rank_row *rank, unsigned collector)
{
    return find_note(query, rank, gt_collector_name(collector));
}

char *gt_symbols_note(const gt_query *query, const gt_rank_row *rank)
{
    return find_note(query, rank, "symbols");
}

bool gt_rank_has_ended(const gt_query *query, const gt_rank_row *rank)
{
    return gt_rank_has_exited(query, rank) ||
           gt_begins_with(gt_query_string(query, rank->ended), "signal");
}

bool gt_job_has_exited(const gt_query *query)
{
    for (size_t i = 0; i < query->rank_count; i++)
        if (!gt_rank_has_exited(query, &query->ranks[i]))
            return false;
    return true;
}
