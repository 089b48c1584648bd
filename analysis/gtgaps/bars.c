#include "analysis/gtgaps/bars.h"

#include "util/text.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { BAR_WIDTH = 30, PARTS = 4, ALL_LINES_UP_TO = 32, OUTLIERS = 8 };

/* What the bar and the figures leave of the page. */
enum { RANK_AND_HOST_WIDTH = 18 };

/* Told apart by shape as well as colour. */
static const struct {
    const char *plain, *block, *colour;
    const char *with_gpu, *without_gpu;
} parts[PARTS] = {
    {"#", "\u2588", "\033[34m", "GPU busy", "outside MPI"},
    {"=", "\u2592", "\033[33m", "idle in MPI wait", "MPI wait"},
    {".", "\u00b7", "\033[2m", "other idle", "MPI transfer"},
    {"?", "?", "\033[35m", "unknown", "unmatched or lost"},
};

typedef struct {
    const gt_query *query;
    bool has_gpu, in_colour, in_blocks;
    int rank_width, host_width;
    bool drew[PARTS];
} canvas;

static bool locale_is_utf8(void)
{
    static const char *const names[] = {"LC_ALL", "LC_CTYPE", "LANG"};
    for (size_t i = 0; i < GT_COUNT(names); i++) {
        const char *value = getenv(names[i]);
        if (value && *value)
            return strcasestr(value, "utf-8") || strcasestr(value, "utf8");
    }
    return false;
}

static bool wants_colour(void)
{
    const char *refused = getenv("NO_COLOR"), *terminal = getenv("TERM");
    return isatty(STDOUT_FILENO) && !(refused && *refused) &&
           !(terminal && strcmp(terminal, "dumb") == 0);
}

static void draw(const canvas *on, size_t part, int64_t cells)
{
    fputs(on->in_colour && cells ? parts[part].colour : "", stdout);
    for (int64_t i = 0; i < cells; i++)
        fputs(on->in_blocks ? parts[part].block : parts[part].plain, stdout);
    fputs(on->in_colour && cells ? "\033[0m" : "", stdout);
}

/* The boundaries are rounded rather than the lengths, so every bar is equally long. */
static void draw_bar(canvas *on, const int64_t shares[PARTS], int64_t window_ns)
{
    int64_t sum_ns = 0, drawn = 0;
    for (size_t part = 0; part < PARTS && window_ns; part++) {
        sum_ns += shares[part];
        int64_t boundary = (gt_scale(sum_ns, 2 * (int64_t)BAR_WIDTH, window_ns) + 1) / 2;
        draw(on, part, boundary - drawn);
        on->drew[part] = on->drew[part] || boundary > drawn;
        drawn = boundary;
    }
    printf("%*s", (int)(BAR_WIDTH - drawn), "");
}

static gt_label time_if(bool is_known, int64_t ns)
{
    return is_known ? gt_label_time(ns) : (gt_label){"-"};
}

static void print_line(canvas *on, const gt_line *line)
{
    const gt_gpu_time *gpu = &line->gpu_time;
    const gt_mpi_time *mpi = &line->mpi_time;
    bool has_mpi = line->rank->mpi_state != GT_MPI_NOT_RECORDED,
         has_wait = line->rank->mpi_state == GT_MPI_RECORDED;
    char *host = gt_printable(gt_query_string(on->query, line->rank->host), (size_t)on->host_width);
    printf("%*d  %s%*s  ", on->rank_width, line->rank->rank, host,
           on->host_width - (int)gt_text_width(host), "");
    free(host);
    if (on->has_gpu) {
        printf(line->has_gpu ? "%3d  " : "  -  ", line->gpu.ordinal);
        draw_bar(on,
                 (int64_t[]){gpu->busy_ns, gpu->idle_in_wait_ns,
                             gpu->idle_ns - gpu->idle_in_wait_ns, gpu->unknown_ns},
                 line->has_gpu ? line->window_ns : 0);
        printf("  %8s %8s %12s %9s\n", time_if(line->has_gpu, gpu->busy_ns).text,
               time_if(line->has_gpu, gpu->idle_ns).text,
               time_if(line->has_gpu && has_wait, gpu->idle_in_wait_ns).text,
               time_if(has_wait, mpi->wait_ns).text);
    } else {
        draw_bar(on,
                 (int64_t[]){line->window_ns - mpi->total_ns - mpi->unrecorded_ns, mpi->wait_ns,
                             mpi->total_ns - mpi->wait_ns - mpi->unmatched_ns,
                             mpi->unmatched_ns + mpi->unrecorded_ns},
                 has_mpi ? line->window_ns : 0);
        printf("  %8s %8s %12s %9s\n", "-", "-", time_if(has_mpi, mpi->total_ns).text,
               time_if(has_wait, mpi->wait_ns).text);
    }
}

typedef struct {
    int64_t weight;
    size_t line;
} ranking;

static int by_weight(const void *left, const void *right)
{
    const ranking *a = left, *b = right;
    return a->weight != b->weight ? GT_ORDER(b->weight, a->weight) : GT_ORDER(a->line, b->line);
}

/* Those that wait least matter as much as those that wait most: they are waited for. */
static void print_outliers(canvas *on, const gt_summary *summary)
{
    size_t count = summary->lines.count;
    bool by_wait = false;
    for (size_t i = 0; i < count; i++)
        by_wait = by_wait || summary->lines.items[i].mpi_time.wait_ns;
    ranking *order = gt_alloc(count, sizeof *order);
    for (size_t i = 0; i < count; i++) {
        const gt_line *line = &summary->lines.items[i];
        order[i] = (ranking){by_wait ? line->mpi_time.wait_ns : line->gpu_time.idle_ns, i};
    }
    qsort(order, count, sizeof *order, by_weight);
    for (size_t i = 0; i < count; i++) {
        if (i == OUTLIERS)
            printf("%*s  %zu more in between, in order of %s; -f table gives all\n", on->rank_width,
                   "...", count - 2 * (size_t)OUTLIERS, by_wait ? "MPI wait" : "idle time");
        if (i < OUTLIERS || i >= count - OUTLIERS)
            print_line(on, &summary->lines.items[order[i].line]);
    }
    free(order);
}

static void print_legend(const canvas *on)
{
    printf("%*s", on->rank_width, "");
    for (size_t part = 0; part < PARTS; part++)
        if (part + 1 < PARTS || on->drew[part]) {
            fputs("  ", stdout);
            draw(on, part, 1);
            printf(" %s", on->has_gpu ? parts[part].with_gpu : parts[part].without_gpu);
        }
    putchar('\n');
}

void gt_print_bars(const gt_query *query, const gt_summary *summary, bool has_gpu)
{
    canvas on = {query,           has_gpu,        wants_colour(), locale_is_utf8(),
                 .rank_width = 4, .host_width = 4};
    for (size_t i = 0; i < summary->lines.count; i++) {
        const gt_rank_row *rank = summary->lines.items[i].rank;
        char *host = gt_printable(gt_query_string(query, rank->host), RANK_AND_HOST_WIDTH);
        on.host_width = (int)gt_max(on.host_width, (int64_t)gt_text_width(host));
        on.rank_width = (int)gt_max(on.rank_width, snprintf(NULL, 0, "%d", rank->rank));
        free(host);
    }
    on.host_width = (int)gt_min(on.host_width, RANK_AND_HOST_WIDTH - on.rank_width);
    printf("%*s  %-*s  %s%*s  %8s %8s %12s %9s\n", on.rank_width, "rank", on.host_width, "host",
           has_gpu ? "gpu  " : "", BAR_WIDTH, "", "GPU busy", "GPU idle",
           has_gpu ? "idle in wait" : "in MPI", "MPI wait");
    if (summary->lines.count > ALL_LINES_UP_TO)
        print_outliers(&on, summary);
    else
        for (size_t i = 0; i < summary->lines.count; i++)
            print_line(&on, &summary->lines.items[i]);
    print_legend(&on);
}
