#include "analysis/gtgaps/summary.h"

#include <string.h>

gt_summary gt_summarise(const gt_query *query, gt_interval outer)
{
    gt_summary summary = {.awaited = GT_MAP_OF(gt_awaited)};
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));) {
        gt_window window = gt_rank_window(query, rank, outer);
        gt_gpus gpus = gt_rank_gpus(query, rank);
        gt_line line = {.rank = rank,
                        .has_gpu = gpus.count > 0,
                        .is_first_of_rank = true,
                        .window_ns = gt_window_length(&window),
                        .mpi_time = gt_measure_mpi(query, rank, &window, &summary.awaited)};
        if (!line.has_gpu)
            gt_push(&summary.lines, line);
        for (size_t i = 0; i < gpus.count; i++) {
            line.is_first_of_rank = i == 0;
            line.gpu = gpus.items[i];
            line.gpu_time = gt_measure_gpu(query, rank, &line.gpu, &window, NULL);
            gt_push(&summary.lines, line);
        }
        free(gpus.items);
        free(window.items);
    }
    return summary;
}

void gt_summary_free(gt_summary *summary)
{
    for (size_t i = 0; i < summary->lines.count; i++)
        free(summary->lines.items[i].gpu_time.causes.items);
    free(summary->lines.items);
    gt_map_clear(&summary->awaited);
}

static void add_remark(char **note, const char *lead, const char *text)
{
    char *longer = gt_format("%s%s%s%s", *note, **note ? "; " : "", lead, text);
    free(*note);
    *note = longer;
}

char *gt_rank_note(const gt_query *query, const gt_rank_row *rank)
{
    char *note = gt_strdup("");
    const char *ended = gt_query_string(query, rank->ended);
    if (rank->gpu_note)
        add_remark(&note, "no GPU data: ", gt_query_string(query, rank->gpu_note));
    if (rank->mpi_note)
        add_remark(&note, "no MPI data: ", gt_query_string(query, rank->mpi_note));
    if (rank->mpi_state == GT_MPI_NO_PARTNERS)
        add_remark(&note, "", "no MPI partner was recorded, so the wait is unknown");
    if (rank->error_ns < 0)
        add_remark(&note, "", "the clock's error is unknown");
    if (rank->lost) {
        char *count = gt_format("%llu", (unsigned long long)rank->lost);
        add_remark(&note, count, rank->lost == 1 ? " record was lost" : " records were lost");
        free(count);
    }
    if (strncmp(ended, "signal", 6) == 0)
        add_remark(&note, "ended by ", ended);
    else if (!gt_rank_has_ended(query, rank))
        add_remark(&note, "the trace is ",
                   strcmp(ended, "running") == 0 ? "still being written" : ended);
    return note;
}
