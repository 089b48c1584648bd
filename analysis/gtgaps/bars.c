#include "analysis/gtgaps/bars.h"

#include "analysis/parts.h"
#include "util/text.h"

#include <stdio.h>

enum { BAR_WIDTH = 30, ALL_LINES_UP_TO = 32, OUTLIERS = 8 };

/* What the bar and the figures leave of the page. */
enum { RANK_AND_HOST_WIDTH = 18 };

typedef struct {
    const gt_query *query;
    bool has_gpu;
    int rank_width, host_width;
    bool drew[GT_PARTS];
} canvas;

/* The boundaries are rounded rather than the lengths, so every bar is equally long. */
static void draw_bar(canvas *on, const gt_line *line)
{
    gt_split split = gt_split_line(line, on->has_gpu);
    /* As in the figure beside the bar. */
    split.ns[GT_PART_BUSY] += split.ns[GT_PART_COMM_WAIT];
    split.ns[GT_PART_COMM_WAIT] = 0;
    int64_t sum_ns = 0, drawn = 0, window_ns = line->window_ns;
    for (gt_part part = 0; part < GT_PARTS && window_ns; part++) {
        sum_ns += split.ns[part];
        int64_t boundary = (gt_scale(sum_ns, 2 * (int64_t)BAR_WIDTH, window_ns) + 1) / 2;
        gt_print_part(part, boundary - drawn);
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
    if (on->has_gpu)
        printf(line->has_gpu ? "%3d  " : "  -  ", line->gpu.ordinal);
    draw_bar(on, line);
    if (on->has_gpu) {
        printf("  %8s %8s %12s %9s\n", time_if(line->has_gpu, gpu->busy_ns).text,
               time_if(line->has_gpu, gpu->idle_ns).text,
               time_if(line->has_gpu && has_wait, gpu->idle_in_wait_ns).text,
               time_if(has_wait, mpi->wait_ns).text);
    } else {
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
    for (gt_part part = 0; part < GT_PARTS; part++)
        if (on->drew[part] || !gt_part_is_rare(part))
            gt_print_key(part, on->has_gpu);
    putchar('\n');
}

void gt_print_bars(const gt_query *query, const gt_summary *summary, bool has_gpu)
{
    canvas on = {query, has_gpu, .rank_width = 4, .host_width = 4};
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
