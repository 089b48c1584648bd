#include "analysis/time/without_gpu.h"

#include "analysis/time/host.h"

static gt_piece piece_from(gt_host *host, int64_t now_ns, int64_t end_ns)
{
    gt_activity doing = gt_host_in_mpi_at(host, now_ns, &end_ns);
    const gt_call_row *call = doing.call;
    if (!call || call->cause == GT_CAUSE_OS || call->pause_ns > 0)
        return (gt_piece){now_ns, end_ns, GT_GPU_IDLES, .cause = GT_CAUSE_HOST,
                          .range = doing.range};
    bool is_waiting = now_ns < gt_wait_end(call);
    return (gt_piece){now_ns,       is_waiting ? gt_min(end_ns, gt_wait_end(call)) : end_ns,
                      GT_GPU_IDLES, .cause = is_waiting ? GT_CAUSE_MPI_WAIT : call->cause,
                      .call = call, .range = doing.range};
}

void gt_visit_without_gpu(const gt_query *query, const gt_rank_row *rank, const gt_window *window,
                          void (*visit)(void *context, const gt_piece *piece), void *context)
{
    gt_host *host = gt_host_open(query, rank, window);
    for (size_t part = 0; part < window->count; part++) {
        gt_interval rest = window->items[part];
        while (rest.from_ns < rest.to_ns) {
            gt_piece piece = piece_from(host, rest.from_ns, rest.to_ns);
            visit(context, &piece);
            rest.from_ns = piece.to_ns;
        }
    }
    gt_host_close(host);
}
