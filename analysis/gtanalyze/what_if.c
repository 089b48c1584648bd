/* --what-if: the run time if a range, a kernel or the network took more or less time. */
#include "analysis/caveats.h"
#include "analysis/each_rank.h"
#include "analysis/gtanalyze/replay/replay.h"
#include "analysis/gtanalyze/request.h"
#include "util/base_name.h"

#include <string.h>

#define LARGEST_FACTOR 1e6

static const gt_heading headings[] = {{"scenario", GT_WORDS, false},
                                      {"measured_ns", GT_TIME, false},
                                      {"predicted_ns", GT_TIME, false},
                                      {"saved_ns", GT_TIME, false}};

/* Names may hold both commas and equals signs, so a change ends at the first factor that is last,
 * or before a comma outside brackets. Returns the name, which the caller frees, and moves on. */
static char *next_change(const char **text, double *factor)
{
    int depth = 0;
    for (const char *sign = *text; *sign; sign++) {
        depth += (strchr("<([", *sign) != NULL) - (strchr(">)]", *sign) != NULL);
        if (*sign != '=')
            continue;
        char *end = NULL;
        *factor = strtod(sign + 1, &end);
        if (sign == *text || end == sign + 1 || (*end && (*end != ',' || !end[1] || depth > 0)))
            continue;
        if (!(*factor >= 0 && *factor <= LARGEST_FACTOR))
            gt_usage_error("--what-if takes factors from 0 to a million, not '%.*s'",
                           (int)(end - sign - 1), sign + 1);
        char *name = gt_format("%.*s", (int)(sign - *text), *text);
        *text = end + (*end == ',');
        return name;
    }
    gt_usage_error("--what-if takes NAME=FACTOR, as in checkpoint=0 or network=0.5, not '%s'",
                   *text);
}

void gt_check_scenario(const char *text)
{
    double factor = 0;
    int count = 0;
    do
        free(next_change(&text, &factor));
    while (++count <= GT_MOST_CHANGES && *text);
    if (count > GT_MOST_CHANGES)
        gt_usage_error("--what-if takes at most %d changes at once", GT_MOST_CHANGES);
}

static bool is_called(const char *full, const char *name)
{
    gt_text_part base = gt_base_name(full);
    size_t length = strlen(name);
    return strcmp(full, name) == 0 ||
           (base.end - base.start == length && strncmp(full + base.start, name, length) == 0);
}

typedef struct {
    const gt_query *query;
    const char *name;
    gt_map found, seen;
} kernel_search;

typedef struct {
    uint32_t name, symbol;
} kernel;

static void list_kernels(void *context, const gt_rank_row *rank, void *result)
{
    gt_map *own = result;
    own->value_size = sizeof(kernel);
    gt_cursor rows =
        gt_cursor_over(((kernel_search *)context)->query->timeline, GT_TIMELINE_WORK, rank->work);
    for (const gt_work_row *work; (work = gt_cursor_next(&rows));)
        if (!gt_map_get(own, work->name))
            *(kernel *)gt_map_put(own, work->name) = (kernel){work->name, work->symbol};
}

static void match_kernels(void *context, const gt_rank_row *rank, void *own)
{
    (void)rank;
    kernel_search *all = context;
    size_t position = 0;
    for (const kernel *one; (one = gt_map_next(own, &position));) {
        bool *is_seen = gt_map_put(&all->seen, one->name);
        if (!*is_seen && (is_called(gt_query_string(all->query, one->name), all->name) ||
                          strcmp(gt_query_string(all->query, one->symbol), all->name) == 0))
            gt_map_put(&all->found, one->name);
        *is_seen = true;
    }
    gt_map_clear(own);
}

typedef struct {
    kernel_search search;
    GT_VECTOR(char *) names;
} name_list;

static void name_kernels(void *context, const gt_rank_row *rank, void *own)
{
    (void)rank;
    name_list *all = context;
    size_t position = 0;
    for (const kernel *one; (one = gt_map_next(own, &position));) {
        if (gt_map_get(&all->search.seen, one->name))
            continue;
        gt_map_put(&all->search.seen, one->name);
        const char *full = gt_query_string(all->search.query, one->name);
        gt_text_part base = gt_base_name(full);
        gt_push(&all->names, gt_format("%.*s", (int)(base.end - base.start), full + base.start));
    }
    gt_map_clear(own);
}

static gt_suggestion nearest_name(const gt_query *query, const char *name)
{
    name_list all = {.search = {.query = query, .seen = GT_MAP_OF(bool)}};
    gt_push(&all.names, gt_strdup("network"));
    gt_each_rank(query, &(gt_rank_job){"looking for the kernel", list_kernels, name_kernels, &all,
                                       sizeof(gt_map), .has_all_ranks = true});
    gt_push(&all.names, NULL);
    gt_suggestion nearest =
        gt_query_nearest_range(query, name, (const char *const *)all.names.items);
    while (all.names.count)
        free(all.names.items[--all.names.count]);
    free(all.names.items);
    gt_map_clear(&all.search.seen);
    return nearest;
}

static gt_map find_kernels(const gt_query *query, const char *name)
{
    kernel_search all = {query, name, GT_MAP_OF(bool), GT_MAP_OF(bool)};
    gt_each_rank(query, &(gt_rank_job){"looking for the kernel", list_kernels, match_kernels, &all,
                                       sizeof(gt_map), .has_all_ranks = true});
    gt_map_clear(&all.seen);
    return all.found;
}

static bool look_up(const gt_query *query, const char *name, gt_change *change)
{
    change->range = gt_query_find_range(query, name);
    if (!change->range)
        change->kernels = find_kernels(query, name);
    return change->range || change->kernels.count;
}

static void check_ranks(const gt_query *query, const char *ranks)
{
    for (size_t i = 0; i < query->rank_count; i++)
        if (gt_ranks_include(ranks, query->ranks[i].rank, -1))
            return;
    gt_die("none of the ranks %s was recorded; gtstats -r capture_sum lists those that were",
           ranks);
}

/* The changes refer to `names`. */
typedef struct {
    gt_scenario scenario;
    GT_VECTOR(char *) names;
} reading;

static reading read_scenario(const gt_query *query, const char *text)
{
    reading read = {GT_AS_MEASURED, {0}};
    while (*text) {
        gt_change change = {0};
        char *name = next_change(&text, &change.factor), *at = strrchr(name, '@');
        gt_push(&read.names, name);
        if (strcmp(name, "network") == 0) {
            read.scenario.mpi_factor = read.scenario.nccl_factor = change.factor;
            continue;
        }
        bool is_found = look_up(query, name, &change);
        if (!is_found && at && gt_ranks_are_valid(at + 1) && !gt_ranks_are_local(at + 1)) {
            *at = '\0';
            check_ranks(query, change.ranks = at + 1);
            is_found = look_up(query, name, &change);
        }
        if (!is_found)
            gt_die("no NVTX range or kernel is named '%s'%s; gtstats -r nvtx_sum,cuda_gpu_kern_sum "
                   "lists those that there are",
                   name, nearest_name(query, name).text);
        gt_push(&read.scenario.changes, change);
    }
    return read;
}

static void free_reading(reading *read)
{
    for (size_t i = 0; i < read->scenario.changes.count; i++)
        gt_map_clear(&read->scenario.changes.items[i].kernels);
    for (size_t i = 0; i < read->names.count; i++)
        free(read->names.items[i]);
    free(read->scenario.changes.items);
    free(read->names.items);
}

typedef struct {
    const gt_query *query;
    const gt_scenario *scenario;
    gt_interval window, span;
} span_search;

static void find_changed_span(void *context, const gt_rank_row *rank, void *result)
{
    const span_search *all = context;
    gt_interval *own = result;
    *own = all->window;
    for (size_t c = 0; c < all->scenario->changes.count; c++) {
        const gt_change *change = &all->scenario->changes.items[c];
        if (!change->range || !gt_ranks_include(change->ranks, rank->rank, -1))
            continue;
        gt_window times = gt_range_window(all->query, rank, change->range,
                                          (gt_interval){rank->start_ns, rank->end_ns});
        if (times.count)
            *own = gt_hull(
                *own, (gt_interval){times.items[0].from_ns, times.items[times.count - 1].to_ns});
        free(times.items);
    }
}

static void widen_span(void *context, const gt_rank_row *rank, void *result)
{
    (void)rank;
    span_search *all = context;
    all->span = gt_hull(all->span, *(gt_interval *)result);
}

/* A range before the first GPU operation or after the last takes time too. */
static gt_interval span_of(const gt_request *request, const gt_scenario *scenario)
{
    span_search all = {&request->query, scenario, request->window, request->window};
    gt_each_rank(all.query, &(gt_rank_job){"looking for the range", find_changed_span, widen_span,
                                           &all, sizeof(gt_interval), .has_all_ranks = true});
    return gt_replay_span(all.query, all.span);
}

static void print_finding(const char *text, int64_t measured_ns, int64_t predicted_ns)
{
    int64_t saved_ns = measured_ns - predicted_ns;
    char *name = gt_printable(text, GT_PAGE_WIDTH);
    if (llabs(saved_ns) <= measured_ns / 200)
        gt_print_paragraph(
            "With %s, the run would take as long as it did: the rest of the job does "
            "not wait for that, or waits for something else as long.",
            name);
    else
        gt_print_paragraph("With %s, the run would take about %s instead of %s, which is %s %s.",
                           name, gt_label_time(predicted_ns).text, gt_label_time(measured_ns).text,
                           gt_label_percent(llabs(saved_ns), measured_ns).text,
                           saved_ns > 0 ? "less" : "more");
    free(name);
}

static bool is_felt(const gt_scenario *scenario)
{
    for (size_t c = 0; c < scenario->changes.count; c++)
        if (scenario->changes.items[c].range && !scenario->changes.items[c].is_felt)
            return false;
    return true;
}

static bool is_on_gpu(const gt_scenario *scenario)
{
    for (size_t c = 0; c < scenario->changes.count; c++)
        if (scenario->changes.items[c].is_on_gpu)
            return true;
    return false;
}

void gt_print_what_if(const gt_request *request, char *const *scenarios, size_t count)
{
    const gt_query *query = &request->query;
    gt_need_dependencies(request);
    reading *all = gt_alloc(count, sizeof *all);
    for (size_t i = 0; i < count; i++)
        all[i] = read_scenario(query, scenarios[i]);
    size_t known = 0;
    bool changes_gpu_work = false;
    gt_printer *printer = gt_printer_begin(query->style, headings, GT_COUNT(headings));
    for (size_t i = 0; i < count; i++) {
        gt_interval span = span_of(request, &all[i].scenario);
        int64_t predicted_ns = gt_replay(query, span, &all[i].scenario);
        bool is_known = is_felt(&all[i].scenario);
        known += is_known;
        changes_gpu_work = changes_gpu_work || is_on_gpu(&all[i].scenario);
        gt_printer_row(printer,
                       (gt_cell[]){gt_words(scenarios[i]), gt_number(gt_length(span)),
                                   gt_number_if(is_known, predicted_ns),
                                   gt_number_if(is_known, gt_length(span) - predicted_ns)});
        if (query->style == GT_AS_COLUMN && is_known)
            print_finding(scenarios[i], gt_length(span), predicted_ns);
        free_reading(&all[i]);
    }
    if (query->style == GT_AS_COLUMN && known)
        putchar('\n');
    gt_printer_end(printer);
    if (known < count)
        gt_tell_caveat(
            query,
            "there is no prediction for a range that those ranks do not have, or only on threads "
            "that neither call MPI nor launch work: what waits for such a thread is not recorded");
    if (changes_gpu_work && gt_job_shares_gpus(query))
        gt_tell_caveat(query, "ranks share a GPU, and the replay keeps their waits for each "
                              "other's turn as they were, so a change to GPU work may do more");
    gt_tell_phase(request);
    gt_tell_replay_caveats(query, request->window);
    free(all);
}
