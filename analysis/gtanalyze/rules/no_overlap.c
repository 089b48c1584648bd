#include "analysis/gtanalyze/rules/common.h"

/* No more can be hidden than there is computing to hide it behind. */
static bool claims(gt_view *view, const gt_piece *piece, gt_claim *claim)
{
    int64_t *hidden_ns = view->memo;
    if (piece->state == GT_GPU_IDLES ? piece->cause != GT_CAUSE_MPI_TRANSFER
        : piece->state == GT_GPU_COPIES
            ? !gt_crosses_to_host(piece->work)
            : piece->state != GT_GPU_COMMUNICATES || piece->work->wait_ns < 0)
        return false;
    claim->ns = gt_min(claim->ns, view->computed_ns - *hidden_ns);
    *hidden_ns += gt_max(claim->ns, 0);
    return claim->ns > 0;
}

static char *describe(const gt_query *query, const gt_evidence *evidence)
{
    return gt_format("in moving data, mainly in %s, with no %s beside it. That is not waiting: "
                     "both sides were ready.",
                     evidence->name, gt_job_has_gpu_data(query) ? "kernel" : "computing");
}

const gt_rule gt_no_overlap_rule = {
    "no_overlap",
    "communication and computing take turns",
    .advice = "Start the transfer early (MPI_Isend, MPI_Iallreduce, a second stream), and compute "
              "what does not depend on it meanwhile.",
    .command = "gtanalyze --what-if network=0",
    .memo_size = sizeof(int64_t),
    .claims = claims,
    .describe = describe,
    .sees_mpi_alone = true};
