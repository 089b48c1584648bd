#include "analysis/each_rank.h"

#include "util/parallel.h"
#include "util/progress.h"

typedef struct {
    const gt_rank_job *job;
    gt_ranks ranks;
    bool shows_progress;
} run;

/* Progress is counted in rows. Of the rank that this thread is at, these are still to come. */
static _Thread_local uint64_t rows_left;
static _Thread_local bool is_within_run;

static uint64_t rows_of(const gt_rank_row *rank)
{
    return rank->calls.count + rank->ranges.count + rank->work.count + rank->queue.count + 1;
}

void gt_count_rows_read(uint64_t rows)
{
    rows = rows < rows_left ? rows : rows_left;
    rows_left -= rows;
    gt_progress_add(rows);
}

static void work(void *context, size_t item, void *result)
{
    const run *all = context;
    const gt_rank_row *rank = all->ranks.items[item];
    bool was_within_run = is_within_run;
    is_within_run = true;
    if (all->shows_progress)
        rows_left = rows_of(rank);
    all->job->work(all->job->context, rank, result);
    if (all->shows_progress)
        gt_count_rows_read(rows_left);
    is_within_run = was_within_run;
}

static void take(void *context, size_t item, void *result)
{
    const run *all = context;
    if (all->job->take)
        all->job->take(all->job->context, all->ranks.items[item], result);
}

gt_ranks gt_chosen_ranks(const gt_query *query)
{
    gt_ranks ranks = {0};
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));)
        gt_push(&ranks, rank);
    return ranks;
}

void gt_each_rank(const gt_query *query, const gt_rank_job *job)
{
    run all = {job,
               gt_chosen_ranks(job->has_all_ranks ? &(gt_query){.ranks = query->ranks,
                                                                .rank_count = query->rank_count}
                                                  : query),
               job->what && !is_within_run};
    uint64_t rows = 0;
    for (size_t i = 0; i < all.ranks.count; i++)
        rows += rows_of(all.ranks.items[i]);
    if (all.shows_progress)
        gt_progress_begin(job->what, rows);
    gt_parallel_run(
        &(gt_parallel){all.ranks.count, work, take, &all, job->result_size, job->most_workers});
    if (all.shows_progress)
        gt_progress_end();
    free(all.ranks.items);
}

void gt_begin_reading(const gt_query *query, const char *what)
{
    rows_left = 0;
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));)
        rows_left += rows_of(rank);
    gt_progress_begin(what, rows_left);
}

void gt_end_reading(void)
{
    rows_left = 0;
    gt_progress_end();
}
