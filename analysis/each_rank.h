/* Does some work for each chosen rank on all cores, and shows its progress on a terminal. */
#ifndef GT_ANALYSIS_EACH_RANK_H
#define GT_ANALYSIS_EACH_RANK_H

#include "analysis/query.h"

/* As gt_parallel. Work may read the timeline, and must neither print nor tell caveats. */
typedef struct {
    const char *what; /* reads like "measuring idle time"; NULL to show no progress */
    void (*work)(void *context, const gt_rank_row *rank, void *result);
    void (*take)(void *context, const gt_rank_row *rank, void *result);
    void *context;
    size_t result_size, most_workers;
    bool has_all_ranks; /* whatever --ranks says */
} gt_rank_job;

void gt_each_rank(const gt_query *query, const gt_rank_job *job);

/* The caller frees `items`. */
typedef GT_VECTOR(const gt_rank_row *) gt_ranks;
gt_ranks gt_chosen_ranks(const gt_query *query);

/* The same progress, for a thread that goes through the chosen ranks by itself. */
void gt_begin_reading(const gt_query *query, const char *what);
void gt_end_reading(void);

/* For gt_cursor_on_fill, so that progress moves within a rank too. */
void gt_count_rows_read(uint64_t rows);

#endif
