#include "analysis/gtanalyze/ncu.h"

#include "analysis/each_rank.h"
#include "analysis/scan.h"
#include "analysis/time/deeds.h"
#include "util/sorter.h"

#include <inttypes.h>

/* Each falls back on the next. A launcher within a SLURM job leaves SLURM's variable stale. */
#define LAUNCHERS_RANK                                                                             \
    "${OMPI_COMM_WORLD_RANK-${PMI_RANK-${PMIX_RANK-${PALS_RANKID-$SLURM_PROCID}}}}"

typedef struct {
    uint32_t name, symbol;
    int64_t total_ns;
    const gt_rank_row *rank; /* where it costs most */
    int64_t rank_ns;
} kernel;

typedef struct {
    int64_t duration_ns, correlation, start_ns;
    int64_t gpu;
} launch;

typedef struct {
    const gt_query *query;
    gt_interval outer;
    gt_map kernels;
} search;

static void measure_rank(void *context, const gt_rank_row *rank, void *result)
{
    const gt_query *query = ((const search *)context)->query;
    gt_interval outer = ((const search *)context)->outer;
    gt_map own = GT_MAP_OF(kernel);
    gt_window window = gt_rank_window(query, rank, outer);
    gt_cursor rows = gt_window_cursor(query, &window, GT_TIMELINE_WORK, rank->work);
    for (const gt_work_row *work; (work = gt_cursor_next(&rows));) {
        if (work->kind != GT_GPU_KERNEL || work->is_comm || !work->symbol)
            continue;
        kernel *one = gt_map_put(&own, work->symbol);
        int64_t ns = gt_window_overlap(&window, work->start_ns, gt_work_end(work));
        *one = (kernel){work->name, work->symbol, .total_ns = gt_add_bytes(one->total_ns, ns)};
    }
    free(window.items);
    *(gt_map *)result = own;
}

static void add_rank(void *context, const gt_rank_row *rank, void *own)
{
    gt_map *all = &((search *)context)->kernels;
    size_t position = 0;
    for (const kernel *one; (one = gt_map_next(own, &position));) {
        kernel *sum = gt_map_put(all, one->symbol);
        if (one->total_ns > sum->rank_ns)
            *sum = (kernel){one->name, one->symbol, sum->total_ns, rank, one->total_ns};
        sum->total_ns = gt_add_bytes(sum->total_ns, one->total_ns);
    }
    gt_map_clear(own);
}

static kernel find_top_kernel(const gt_query *query, gt_interval outer)
{
    search all = {query, outer, GT_MAP_OF(kernel)};
    gt_each_rank(query, &(gt_rank_job){"finding the top kernel", measure_rank, add_rank, &all,
                                       .result_size = sizeof(gt_map)});
    kernel top = {0};
    size_t position = 0;
    for (const kernel *one; (one = gt_map_next(&all.kernels, &position));)
        if (one->total_ns > top.total_ns ||
            (one->total_ns == top.total_ns && one->symbol < top.symbol))
            top = *one;
    gt_map_clear(&all.kernels);
    return top;
}

static launch find_median(const gt_query *query, const kernel *top, gt_interval outer)
{
    gt_sorter *sorted = gt_sorter_create(sizeof(launch), 1, GT_SORTER_MEMORY);
    size_t count = 0;
    gt_window window = gt_rank_window(query, top->rank, outer);
    gt_cursor rows = gt_window_cursor(query, &window, GT_TIMELINE_WORK, top->rank->work);
    for (const gt_work_row *work; (work = gt_cursor_next(&rows));)
        if (work->kind == GT_GPU_KERNEL && work->symbol == top->symbol &&
            gt_window_touches(&window, work->start_ns, work->duration_ns)) {
            gt_sorter_add(sorted, &(launch){work->duration_ns, (int64_t)work->correlation,
                                            work->start_ns, work->gpu});
            count++;
        }
    const launch *at = gt_sorter_first(sorted);
    for (size_t i = 0; i < count / 2; i++)
        at = gt_sorter_next(sorted);
    launch median = at ? *at : (launch){0};
    gt_sorter_free(sorted);
    free(window.items);
    return median;
}

/* ncu counts within a process, and in order of launch. */
static int64_t count_before(const gt_query *query, const kernel *top, launch chosen)
{
    int64_t count = 0;
    gt_cursor rows = gt_cursor_over(query->timeline, GT_TIMELINE_WORK, top->rank->work);
    for (const gt_work_row *work; (work = gt_cursor_next(&rows));) {
        int64_t correlation = (int64_t)work->correlation;
        count += work->kind == GT_GPU_KERNEL && work->symbol == top->symbol &&
                 gt_same_process(work->correlation, (uint64_t)chosen.correlation) &&
                 (correlation < chosen.correlation ||
                  (correlation == chosen.correlation && work->start_ns < chosen.start_ns));
    }
    return count;
}

/* Another instance of its template, say. */
static bool has_namesake(const gt_query *query, const kernel *top, const char *name)
{
    bool found = false;
    gt_map seen = GT_MAP_OF(bool);
    gt_map_put(&seen, top->symbol);
    gt_cursor rows = gt_cursor_over(query->timeline, GT_TIMELINE_WORK, top->rank->work);
    for (const gt_work_row *work; (work = gt_cursor_next(&rows));) {
        if (work->kind != GT_GPU_KERNEL || gt_map_get(&seen, work->symbol))
            continue;
        gt_map_put(&seen, work->symbol);
        char *other = gt_copy_base_name(gt_query_string(query, work->name));
        found = found || strcmp(other, name) == 0;
        free(other);
    }
    gt_map_clear(&seen);
    return found;
}

static const char word_characters[] =
    "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_";

static bool is_identifier(const char *text)
{
    return *text && !text[strspn(text, word_characters)];
}

/* A symbol that was too long for the trace ends in dots. */
static char *as_expression(const char *symbol)
{
    size_t length = strlen(symbol);
    bool is_cut = length > 3 && strcmp(symbol + length - 3, "...") == 0;
    char *text = gt_strdup("regex:^");
    for (size_t i = 0; i < length - (is_cut ? 3 : 0); i++)
        gt_append(&text, strchr("\\^$.|?*+()[]{}", symbol[i]) ? "\\%c" : "%c", symbol[i]);
    gt_append(&text, "%s", is_cut ? "" : "$");
    return text;
}

typedef struct {
    char *text;
    int words;
} command;

/* Frees `value`. */
static void add_option(command *line, const char *option, char *value)
{
    char *word = gt_shell_word(value);
    gt_append(&line->text, " %s %s", option, word);
    line->words += 2;
    free(word);
    free(value);
}

static void add_name(command *line, const gt_query *query, const kernel *top)
{
    const char *symbol = gt_query_string(query, top->symbol);
    char *name = gt_copy_base_name(gt_query_string(query, top->name));
    if (!is_identifier(name) || has_namesake(query, top, name)) {
        free(name);
        name = is_identifier(symbol) ? gt_strdup(symbol) : as_expression(symbol);
        add_option(line, "--kernel-name-base", gt_strdup("mangled"));
    }
    add_option(line, "--kernel-name", name);
}

/* The writer quoted it, but leaves control characters as they are; and a trace may be anyone's. So
 * it is taken apart and quoted again. */
static void add_program(char **line, const char *recorded)
{
    char *word = gt_alloc(strlen(recorded) + 1, 1);
    for (const char *at = recorded; *at; at += *at == ' ') {
        char *to = word;
        for (bool is_quoted = false; *at && (is_quoted || *at != ' '); at++) {
            if (*at == '\'')
                is_quoted = !is_quoted;
            else if (*at == '\\' && !is_quoted && at[1])
                *to++ = *++at;
            else
                *to++ = *at;
        }
        *to = '\0';
        char *quoted = gt_shell_word(word);
        gt_append(line, " %s", quoted);
        free(quoted);
    }
    free(word);
}

static int ordinal_of(const gt_query *query, const gt_rank_row *rank, int64_t gpu)
{
    gt_rank_parts parts = gt_rank_parts_load(query, rank);
    int ordinal = gt_gpu_at(&parts, (uint32_t)gpu)->ordinal;
    gt_rank_parts_free(&parts);
    return ordinal;
}

char *gt_ncu_advice(const gt_query *query, gt_interval window)
{
    kernel top = find_top_kernel(query, window);
    if (!top.rank)
        return NULL;
    launch median = find_median(query, &top, window);
    const char *program = gt_query_string(query, top.rank->command);
    /* Then the ranks are its children, and only their GPUs tell them apart. */
    bool has_workers = strstr(program, "torchrun") || strstr(program, "torch.distributed.");
    command line = {gt_strdup("ncu"), 1};
    add_option(&line, "--set", gt_strdup("full"));
    add_option(&line, "--clock-control", gt_strdup("none"));
    if (has_workers)
        add_option(&line, "--devices", gt_format("%d", ordinal_of(query, top.rank, median.gpu)));
    add_name(&line, query, &top);
    add_option(&line, "--launch-skip", gt_format("%" PRId64, count_before(query, &top, median)));
    add_option(&line, "--launch-count", gt_strdup("1"));
    add_program(&line.text, *program ? program : "PROGRAM");
    bool has_mpi = top.rank->mpi_state != GT_MPI_NOT_RECORDED;
    if (has_workers || (query->rank_count == 1 && top.rank->rank == 0 && !has_mpi))
        return line.text;
    /* A rank that no launcher started is rank 0. */
    char *text = gt_format("sh -c 'r=%s; [ \"${r:-0}\" = %d ] || shift %d; exec \"$@\"' sh %s",
                           has_mpi ? LAUNCHERS_RANK : "${RANK-" LAUNCHERS_RANK "}", top.rank->rank,
                           line.words, line.text);
    free(line.text);
    return text;
}
