/* Wording that several of the reports share. */
#include "analysis/gtgaps/reports.h"
#include "util/text.h"

void gt_explain_no_gpu(const gt_query *query)
{
    for (const gt_rank_row *rank = NULL; (rank = gt_query_next_rank(query, rank));)
        if (rank->work.count)
            return;
    const char *reason = gt_query_string(query, gt_query_next_rank(query, NULL)->gpu_note);
    if (query->style == GT_AS_COLUMN)
        gt_print_paragraph("There is no GPU data: %s.", reason);
    else
        gt_say("there is no GPU data: %s", reason);
}

char *gt_describe_cause(const gt_query *query, gt_cause cause, uint32_t range)
{
    static const char *const phrases[GT_CAUSE_COUNT] = {
        [GT_CAUSE_MPI_WAIT] = "MPI wait",
        [GT_CAUSE_MPI_TRANSFER] = "MPI transfer",
        [GT_CAUSE_MPI_UNMATCHED] = "MPI with unrecorded partners",
        [GT_CAUSE_CUDA_LAUNCH] = "kernel launch calls",
        [GT_CAUSE_CUDA_SYNC] = "CUDA synchronisation",
        [GT_CAUSE_CUDA_COPY] = "CUDA copy calls",
        [GT_CAUSE_CUDA_ALLOC] = "CUDA allocation",
        [GT_CAUSE_CUDA_OTHER] = "other CUDA calls",
        [GT_CAUSE_PROFILER] = "the profiler",
        [GT_CAUSE_HOST] = "host code",
        [GT_CAUSE_QUEUED] = "queued work that had not started",
        [GT_CAUSE_GPU_SHARED] = "another rank's turn on the GPU"};
    char *name = gt_printable(gt_query_string(query, range), 40);
    char *text = gt_format(range ? "%s in range '%s'" : "%s%s", phrases[cause], name);
    free(name);
    return text;
}
