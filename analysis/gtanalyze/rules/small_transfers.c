#include "analysis/gtanalyze/rules/common.h"

enum { SIZE, RUN }; /* settings */

/* Small transfers of one kind that follow each other closely. */
typedef struct {
    gt_interval time;
    int64_t kind, count;
} run;

typedef struct {
    run copies, messages;
} runs;

static void extend(gt_view *view, run *open, int64_t kind, gt_interval time)
{
    bool goes_on = open->count && open->kind == kind &&
                   time.from_ns - open->time.to_ns < GT_LONGEST_ROUND_TRIP;
    *open = goes_on ? (run){{open->time.from_ns, gt_max(open->time.to_ns, time.to_ns)},
                            kind,
                            open->count + 1}
                    : (run){time, kind, 1};
    if (open->count < view->settings[RUN].value)
        return;
    gt_interval *last = view->marked.count ? &view->marked.items[view->marked.count - 1] : NULL;
    if (last && last->from_ns == open->time.from_ns)
        *last = open->time;
    else
        gt_push(&view->marked, open->time);
}

/* A copy's call is part of it, unless that was made long before, with other work in between. */
static void see_work(gt_view *view, const gt_work_row *work)
{
    run *open = &((runs *)view->memo)->copies;
    if (work->kind != GT_GPU_COPY || work->bytes >= (uint64_t)view->settings[SIZE].value) {
        open->count = 0;
        return;
    }
    gt_interval time = {work->start_ns, gt_work_end(work)};
    if (work->call_duration_ns >= 0 && work->call_start_ns >= 0 &&
        work->call_start_ns <= time.from_ns) {
        int64_t called_ns = gt_min(work->call_duration_ns, GT_NEVER / 2) + work->call_start_ns;
        bool is_prompt = time.from_ns - called_ns < GT_MS;
        time = (gt_interval){is_prompt || open->count ? work->call_start_ns : time.from_ns,
                             gt_max(time.to_ns, called_ns)};
    }
    extend(view, open, work->name, time);
}

static void see_call(gt_view *view, const gt_call_row *call)
{
    run *open = &((runs *)view->memo)->messages;
    bool sends = call->send_peer >= 0;
    int64_t bytes = sends ? call->send_bytes : call->recv_bytes;
    if (!gt_cause_is_mpi(call->cause))
        return;
    if (call->role != GT_ROLE_MESSAGE || sends == (call->recv_peer >= 0) || bytes < 0 ||
        bytes >= view->settings[SIZE].value)
        open->count = 0;
    else
        extend(view, open, sends ? call->send_peer : -1 - (int64_t)call->recv_peer,
               (gt_interval){call->start_ns, gt_call_end(call)});
}

static bool claims(gt_view *view, const gt_piece *piece, gt_claim *claim)
{
    if (piece->state == GT_GPU_IDLES && piece->cause == GT_CAUSE_MPI_TRANSFER) {
        claim->event_ns = piece->call->start_ns;
        claim->bytes = gt_max(piece->call->send_bytes, piece->call->recv_bytes);
    } else if (!gt_transfer_of(view, piece, claim)) {
        return false;
    }
    return gt_claim_marked(view, piece, claim);
}

static char *describe(const gt_query *query, const gt_evidence *evidence)
{
    (void)query;
    bool in_mpi = evidence->deed.state == GT_CAUSE_MPI_TRANSFER;
    char *copies = gt_count_copies(evidence, "transfer", in_mpi ? "messages" : "copies");
    char *text = gt_format("in %s, made one after another by %s.", copies, evidence->name);
    free(copies);
    return text;
}

const gt_rule gt_small_transfers_rule = {
    "small_transfers",
    "many small copies, or messages to one peer, follow each other",
    {[SIZE] = {"size", GT_BYTES, 16384, "the bytes from which one is not small"},
     [RUN] = {"run", GT_NUMBER, 4, "how many have to come in a row"}},
    "Pack them into one buffer and move that: each transfer has a fixed cost, whatever its size.",
    "gtstats -r cuda_gpu_mem_size_sum,mpi_msg_size_sum",
    sizeof(runs),
    .see_work = see_work,
    .see_call = see_call,
    .claims = claims,
    .describe = describe,
    .sees_mpi_alone = true};
