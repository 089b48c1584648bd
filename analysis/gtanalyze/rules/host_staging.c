#include "analysis/gtanalyze/rules/common.h"

enum { SIZE };        /* settings */
enum { RECENT = 64 }; /* enough for a halo's faces, edges and corners */

/* A copy to or from the host, or an MPI call that receives. */
typedef struct {
    gt_interval time;
    int64_t bytes;
    bool is_to_host;
} transfer;

/* Those that have not found their other half yet. */
typedef struct {
    transfer items[RECENT];
    size_t next;
} recent;

typedef struct {
    recent copied, received;
    bool is_in_flight; /* a staged message was posted */
} progress;

static void see_work(gt_view *view, const gt_work_row *work)
{
    if (view->rank->mpi_state != GT_MPI_NOT_RECORDED && gt_crosses_to_host(work) &&
        work->bytes >= (uint64_t)view->settings[SIZE].value)
        *(transfer *)gt_map_put(&view->map, work->correlation) =
            (transfer){{work->start_ns, gt_work_end(work)},
                       (int64_t)(work->bytes & INT64_MAX),
                       gt_is_readback(work)};
}

static void remember(recent *list, transfer one)
{
    list->items[list->next++ % RECENT] = one;
}

/* Marks the latest of that size. */
static bool pair_up(gt_view *view, recent *list, int64_t bytes)
{
    for (size_t age = 1; age <= RECENT && bytes > 0; age++) {
        transfer *other = &list->items[(list->next + RECENT - age) % RECENT];
        if (other->bytes == bytes) {
            gt_push(&view->marked, other->time);
            other->bytes = 0;
            return true;
        }
    }
    return false;
}

static void see_copy(gt_view *view, const gt_call_row *call, transfer copy)
{
    progress *seen = view->memo;
    gt_interval own = {call->start_ns, gt_call_end(call)};
    /* A call that returns before its copy runs leaves the host free in between. */
    if (copy.time.from_ns < own.to_ns)
        copy.time = (gt_interval){own.from_ns, gt_max(own.to_ns, copy.time.to_ns)};
    if (copy.is_to_host)
        remember(&seen->copied, copy);
    else if (pair_up(view, &seen->received, copy.bytes))
        gt_push(&view->marked, copy.time);
}

static void see_mpi(gt_view *view, const gt_call_row *call)
{
    progress *seen = view->memo;
    gt_interval time = {call->start_ns, gt_call_end(call)};
    bool is_sent = pair_up(view, &seen->copied, call->send_bytes) ||
                   (call->role == GT_ROLE_COLLECTIVE && pair_up(view, &seen->copied, call->bytes));
    bool completes = call->role == GT_ROLE_REQUEST;
    if (is_sent || (completes && seen->is_in_flight))
        gt_push(&view->marked, time);
    if (!completes)
        seen->is_in_flight = (is_sent || seen->is_in_flight) &&
                             gt_begins_with(gt_query_string(view->query, call->name), "MPI_I");
    bool is_in_place = call->role == GT_ROLE_COLLECTIVE && is_sent;
    int64_t bytes = is_in_place ? call->bytes : call->recv_bytes;
    if (bytes >= view->settings[SIZE].value)
        remember(&seen->received, (transfer){time, bytes, true});
}

static void see_call(gt_view *view, const gt_call_row *call)
{
    const transfer *copy = gt_is_cuda_call(call) ? gt_map_get(&view->map, call->correlation) : NULL;
    if (copy)
        see_copy(view, call, *copy);
    else if (view->map.count && gt_cause_is_mpi(call->cause) && call->memory != GT_MEMORY_DEVICE &&
             call->memory != GT_MEMORY_MANAGED)
        see_mpi(view, call);
}

/* Only the copies are counted. */
static bool claims(gt_view *view, const gt_piece *piece, gt_claim *claim)
{
    bool transfers = piece->state == GT_GPU_IDLES && piece->cause == GT_CAUSE_MPI_TRANSFER;
    if (!transfers && !gt_transfer_of(view, piece, claim))
        return false;
    claim->event_ns = transfers ? GT_UNKNOWN : claim->event_ns;
    return gt_claim_marked(view, piece, claim);
}

static char *describe(const gt_query *query, const gt_evidence *evidence)
{
    (void)query;
    char *copies = gt_count_copies(evidence, "copy", "copies");
    char *text = gt_format("in passing GPU data through the host for MPI: %s, and the messages "
                           "between them.",
                           copies);
    free(copies);
    return text;
}

const gt_rule gt_host_staging_rule = {
    "host_staging",
    "GPU data is copied to the host, sent, and copied back",
    {[SIZE] = {"size", GT_BYTES, 1024, "the fewest bytes that count"}},
    "Hand the GPU's buffers to a CUDA-aware MPI or to NCCL. Failing that, use pinned memory and "
    "overlap the exchange with kernels.",
    "gtstats -r mpi_call_sum,cuda_gpu_mem_time_sum",
    sizeof(progress),
    sizeof(transfer),
    .see_work = see_work,
    .see_call = see_call,
    .claims = claims,
    .describe = describe};
