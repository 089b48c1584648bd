#include "analysis/each_rank.h"

#include "util/parallel.h"
#include "util/progress.h"

typedef struct {
    const gt_rank_job *job;
    GT_VECTOR(const gt_rank_row *) ranks;
} run;

static void work(void *context, size_t item, void *result)
{
    const run *all = context;
    all->job->work(all->job->context, all->ranks.items[item], result);
    gt_progress_add(1);
}

static void take(void *context, size_t item, void *result)
{
    const run *all = context;
    if (all->job->take)
        all->job->take(all->job->context, all->ranks.items[item], result);
}

void gt_each_rank(const gt_query *query, const gt_rank_job *job)
{
    run all = {.job = job};
    for (size_t i = 0; i < query->rank_count && job->has_all_ranks; i++)
        gt_push(&all.ranks, &query->ranks[i]);
    for (const gt_rank_row *rank = NULL;
         !job->has_all_ranks && (rank = gt_query_next_rank(query, rank));)
        gt_push(&all.ranks, rank);
    gt_progress_begin(job->what, all.ranks.count);
    gt_parallel_run(
        &(gt_parallel){all.ranks.count, work, take, &all, job->result_size, job->most_workers});
    gt_progress_end();
    free(all.ranks.items);
}
